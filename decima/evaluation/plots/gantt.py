"""The executor Gantt chart."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from decima.evaluation.plots.fonts import with_fonts_for
from decima.evaluation.plots.style import SMALL_PT, as_label, in_print_style, new_figure
from decima.evaluation.results.jobs_file import JobTimes
from decima.support.text import seconds
from spark_env.cluster.settings import ExecutorClass
from spark_env.jit import Records
from spark_env.simulator.gantt import draw_executors, job_colours

_MOST_JOBS = 40


@in_print_style
def gantt_chart(
    spans: Mapping[str, Records],
    times: Mapping[str, JobTimes],
    executors: int,
    classes: Sequence[ExecutorClass],
    episode: int,
    window_s: tuple[float, ...] = (),
) -> Figure:
    """What each executor ran, a panel a scheme. By default it ends at the 40th streamed job."""
    first_s, last_s = window_s or _default_window_s(times)
    figure = new_figure(0.8 + 0.95 * len(spans))
    panels = figure.subplots(len(spans), sharex=True, squeeze=False)[:, 0]
    for axes, (scheme, records) in zip(panels, spans.items(), strict=True):
        draw_executors(axes, records, executors, classes, (first_s, last_s))
        arrival_ms, completion_ms = times[scheme]
        for moments_ms, height, marker in ((arrival_ms, -0.06, "^"), (completion_ms, 1.06, "v")):
            jobs = np.flatnonzero((first_s * 1000 <= moments_ms) & (moments_ms <= last_s * 1000))
            heights = np.full(len(jobs), height * executors)
            axes.scatter(moments_ms[jobs] / 1000, heights, 7, job_colours(jobs), marker=marker, linewidths=0)
        mean = seconds((completion_ms - arrival_ms).mean() / 1000)
        axes.set_title(f"{as_label(scheme)}: mean {mean} s", loc="left", fontsize=SMALL_PT, pad=2)
        axes.tick_params(labelsize=SMALL_PT)
        axes.set_ylim(-0.13 * executors, 1.13 * executors)
    margin_s = 0.005 * (last_s - first_s)
    panels[-1].set(xlabel="Time (s)", xlim=(first_s - margin_s, last_s + margin_s))
    end_s = max(schedule.completion_ms.max() for schedule in times.values()) / 1000
    is_whole = first_s <= arrival_ms[0] / 1000 and last_s >= end_s
    part = "" if is_whole else f", {first_s:,.0f} to {last_s:,.0f} s of {end_s:,.0f} s"
    figure.suptitle(
        f"Episode {episode}{part}. One shade a job;\nwhite is idle or travelling; ▲ arrival, ▼ completion",
        fontsize=SMALL_PT,
    )
    return with_fonts_for(spans, figure)


def _default_window_s(times: Mapping[str, JobTimes]) -> tuple[float, float]:
    arrival_ms = next(iter(times.values())).arrival_ms
    streamed_ms = np.sort(arrival_ms[arrival_ms > arrival_ms[0]])
    end_ms = max(schedule.completion_ms.max() for schedule in times.values())
    last_ms = streamed_ms[_MOST_JOBS] if len(streamed_ms) > _MOST_JOBS else end_ms
    return arrival_ms[0] / 1000, max(last_ms, arrival_ms[0] + 1) / 1000
