"""Pictures of completion times, and of how many jobs wait."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter
from numpy.typing import NDArray

from decima.evaluation.plots.fonts import with_fonts_for
from decima.evaluation.plots.style import (
    SMALL_PT,
    as_label,
    in_print_style,
    line_styles,
    log_ticks,
    new_figure,
    tidy,
    with_legend,
)
from decima.evaluation.results.jobs_file import JobTimes
from decima.evaluation.results.schedules import Results
from decima.evaluation.statistics import runs_by_row
from decima.support.text import seconds

_MOST_CDF_POINTS = 400
_MOST_STEPS = 500
_TIME_BINS = 200


@in_print_style
def completion_cdf(results: Results) -> Figure:
    """The distribution of completion times. A group of seeds has one line, of all its runs' jobs."""
    figure, rows = new_figure(2.3), runs_by_row(results.times, results.groups)
    axes, styles = figure.subplots(), line_styles(rows)
    for scheme, runs in rows.items():
        episodes = [jobs for run in runs for jobs in results.times[run].values()]
        jct_s = np.sort(np.concatenate([jobs.completion_ms - jobs.arrival_ms for jobs in episodes])) / 1000
        ranks = np.unique(np.linspace(0, len(jct_s) - 1, _MOST_CDF_POINTS).astype(int))
        # The clock ticks in milliseconds, and a log axis has no 0.
        times = np.maximum(jct_s[np.append(0, ranks)], 0.001)
        label = f"{as_label(scheme)} (mean {seconds(jct_s.mean())} s)"
        shares = np.append(0, ranks + 1) / len(jct_s)
        # Dashes would get lost in the corners of many tiny steps.
        steps = "steps-post" if len(ranks) <= _MOST_STEPS // 10 else "default"
        axes.plot(times, shares, drawstyle=steps, label=label, markevery=0.25, **styles[scheme])
    axes.set(
        xscale="log", ylim=(0, 1.01), xlabel="Job completion time (s)", ylabel="Jobs done within that time"
    )
    axes.set_title(f"{len(jct_s) // len(runs):,} jobs on {results.executors:,} executors")
    log_ticks(axes.xaxis)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return with_legend(figure, results.times)


@in_print_style
def jobs_in_system(times: Mapping[str, JobTimes], episode: int) -> Figure:
    """How many jobs are present over time. Each scheme has a panel, as lines would cross at every turn."""
    figure, styles = new_figure(0.7 + 0.6 * len(times)), line_styles(times)
    panels = figure.subplots(len(times), sharex=True, sharey=True, squeeze=False)[:, 0]
    start_ms = min(jobs.arrival_ms[0] for jobs in times.values())
    end_ms = max(start_ms + 1, *(jobs.completion_ms.max() for jobs in times.values()))
    title, peaks = f"Jobs in the system in episode {episode}", []
    is_long = 2 * len(next(iter(times.values())).arrival_ms) > _MOST_STEPS
    for axes, (scheme, jobs) in zip(panels, times.items(), strict=True):
        moments, present = _present(jobs)
        if is_long:
            edges = np.linspace(start_ms, end_ms, _TIME_BINS + 1)
            job_ms = np.interp(edges, moments, np.append(0, np.cumsum(present[:-1] * np.diff(moments))))
            moments, present = edges, np.append(np.diff(job_ms) / np.diff(edges), 0)
        axes.fill_between(moments / 1000, present, step="post", color=styles[scheme]["color"], linewidth=0)
        axes.set_title(as_label(scheme), loc="left", fontsize=SMALL_PT, pad=2)
        peaks.append(present.max())
        tidy(axes)
    notes = [f"mean over {seconds((end_ms - start_ms) / _TIME_BINS / 1000)} s"] if is_long else []
    if max(peaks) > max(10, 5 * min(peaks)):  # One swamped scheme would flatten the others.
        axes.set_yscale("symlog", linthresh=10)
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        notes.append("log scale above 10")
    else:
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.set(xlabel="Time (s)", ylim=(0, None))
    figure.suptitle("\n".join(filter(None, [title, "; ".join(notes)])))
    return with_fonts_for(times, figure)


def _present(times: JobTimes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every arrival and completion in order, and the jobs in the system after each."""
    moments = np.concatenate(times)
    order = np.argsort(moments, kind="stable")
    return moments[order], np.cumsum(np.where(order < len(times.arrival_ms), 1, -1))
