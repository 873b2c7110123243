"""The executor Gantt chart."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from decima.evaluation.report import seconds
from decima.evaluation.results import JobTimes
from decima.plots.style import plain, scheme_colour
from spark_env.jit import Records

_COLUMNS, _MOST_ROWS = 1300, 200
_MOST_JOBS = 40
_JOB_COLOURS = np.array([colormaps["tab20"](shade + 2 * hue) for shade in (0, 1) for hue in range(10)])
_IDLE_COLOUR = (1.0, 1.0, 1.0, 1.0)


def gantt_chart(
    spans: Mapping[str, Records],
    times: Mapping[str, JobTimes],
    executors: int,
    episode: int,
    window_s: tuple[float, ...] = (),
) -> Figure:
    """One panel a scheme. A long episode is shown up to its 40th streamed job, unless a window is given."""
    first_s, last_s = window_s or _default_window_s(times)
    figure = Figure(figsize=(11, 0.9 + 1.9 * len(spans)), layout="constrained")
    panels = figure.subplots(len(spans), sharex=True, squeeze=False)[:, 0]
    for axes, (scheme, own) in zip(panels, spans.items(), strict=True):
        picture = _paint(own, executors, np.linspace(first_s, last_s, _COLUMNS) * 1000)
        axes.imshow(
            picture,
            extent=(first_s, last_s, 0, executors),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        arrival_ms, completion_ms = times[scheme]
        for moments_ms, height, marker in (
            (arrival_ms, -0.04, "^"),
            (completion_ms, 1.04, "v"),
        ):
            jobs = np.flatnonzero((first_s * 1000 <= moments_ms) & (moments_ms <= last_s * 1000))
            colours = _JOB_COLOURS[jobs % len(_JOB_COLOURS)]
            axes.scatter(
                moments_ms[jobs] / 1000,
                np.full(len(jobs), height * executors),
                18,
                colours,
                marker=marker,
            )
        mean = seconds((completion_ms - arrival_ms).mean() / 1000)
        axes.set_title(
            f"{plain(scheme)}: mean completion time {mean} s",
            loc="left",
            color=scheme_colour(scheme),
            fontsize=10,
        )
        axes.set(ylabel="Executor", ylim=(-0.09 * executors, 1.09 * executors))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    margin_s = 0.005 * (last_s - first_s)
    panels[-1].set(xlabel="Time (s)", xlim=(first_s - margin_s, last_s + margin_s))
    end_s = max(each.completion_ms.max() for each in times.values()) / 1000
    part = (
        ""
        if first_s <= arrival_ms[0] / 1000 and last_s >= end_s
        else f", {first_s:,.0f} to {last_s:,.0f} s of {end_s:,.0f} s"
    )
    figure.suptitle(
        f"Episode {episode}{part}. One colour a job; white is idle or travelling; ▲ arrival, ▼ completion",
        fontsize=11,
    )
    return figure


def _default_window_s(times: Mapping[str, JobTimes]) -> tuple[float, float]:
    arrival_ms = next(iter(times.values())).arrival_ms
    streamed_ms = arrival_ms[arrival_ms > arrival_ms[0]]
    end_ms = max(each.completion_ms.max() for each in times.values())
    last_ms = streamed_ms[_MOST_JOBS] if len(streamed_ms) > _MOST_JOBS else end_ms
    return arrival_ms[0] / 1000, max(last_ms, arrival_ms[0] + 1) / 1000


def _paint(spans: Records, executors: int, column_ms: NDArray[np.float64]) -> NDArray[np.float64]:
    """A picture of fixed size, however many spans there are. A large cluster shows every n-th executor."""
    stride = -(-executors // _MOST_ROWS)
    job_at = np.full((-(-executors // stride), len(column_ms)), len(_JOB_COLOURS))
    first, end = np.searchsorted(column_ms, spans["start_ms"]), np.searchsorted(column_ms, spans["end_ms"])
    for index in np.flatnonzero((first < end) & (spans["executor"] % stride == 0)):
        job_at[spans["executor"][index] // stride, first[index] : end[index]] = spans["job"][index] % len(
            _JOB_COLOURS
        )
    return np.vstack([_JOB_COLOURS, _IDLE_COLOUR])[job_at]
