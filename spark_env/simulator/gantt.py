"""Draws what each executor ran, for plots and for the envs' frames."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from spark_env.cluster.settings import Cluster, ExecutorClass
from spark_env.jit import Records
from spark_env.simulator.state import SPAN, AnySimulation
from spark_env.view.layout import NONE

_COLUMNS, _MOST_ROWS = 1300, 200
_DARKEST_FIRST = np.array(sorted(colormaps["tab20"](range(20)), key=lambda rgb: rgb[:3] @ (0.3, 0.59, 0.11)))
_JOB_COLOURS = _DARKEST_FIRST[np.arange(20) * 9 % 20]
"""Jobs that follow each other are far apart in lightness, so that they also differ in grey."""
_IDLE_COLOUR = (1.0, 1.0, 1.0, 1.0)


def job_colours(jobs: NDArray[np.intp]) -> NDArray[np.float64]:
    return _JOB_COLOURS[jobs % len(_JOB_COLOURS)]


def draw_executors(
    axes: Axes,
    spans: Records,
    executors: int,
    classes: Sequence[ExecutorClass],
    window_s: tuple[float, float],
) -> None:
    """Draw a row for each executor, coloured by the job that it ran."""
    picture = _paint(spans, executors, np.linspace(*window_s, _COLUMNS) * 1000)
    axes.imshow(
        picture, extent=(*window_s, 0, executors), origin="lower", aspect="auto", interpolation="nearest"
    )
    axes.spines[["top", "right"]].set_visible(False)
    if len(classes) < 2:
        axes.set_ylabel("Executor")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        return
    edges = np.cumsum([0, *(exec_class.executors for exec_class in classes)])
    axes.hlines(edges, *window_s, color="black", linewidth=0.6)
    labels = [
        f"{size} \N{MULTIPLICATION SIGN} {cpu:g} CPU, mem {memory:.3g}" for size, cpu, memory in classes
    ]
    axes.set_yticks((edges[:-1] + edges[1:]) / 2, labels, fontsize=7)


def render_so_far(sim: AnySimulation, cluster: Cluster) -> NDArray[np.uint8]:
    """Draw a running simulation's Gantt chart, as an RGB picture."""
    now_ms = sim.visible.state["now_ms"]
    running = [
        (number, executor["job"], executor["on_stage_since_ms"], now_ms, executor["stage"])
        for number, executor in enumerate(sim.executors)
        if executor["stage"] != NONE
    ]
    spans = np.concatenate([sim.spans[: sim.engine["spans"]], np.array(running, SPAN)])
    figure = Figure(figsize=(8, 3.2), dpi=100, layout="constrained")
    axes, first_s = figure.subplots(), sim.fixed.arrivals["arrival_ms"][0] / 1000
    draw_executors(axes, spans, cluster.exec_cap, cluster.classes, (first_s, max(now_ms / 1000, first_s + 1)))
    axes.set(
        xlabel="Time (s)", title=f"Jobs in the system: {sim.visible.state['active_jobs']}. One colour a job"
    )
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[:, :, :3].copy()


def _paint(spans: Records, executors: int, column_ms: NDArray[np.floating]) -> NDArray[np.float64]:
    """Paint a picture of fixed size, however many spans there are. A large cluster shows every n-th row."""
    stride = -(-executors // _MOST_ROWS)
    colour_at = np.full((-(-executors // stride), len(column_ms)), len(_JOB_COLOURS))
    first, end = np.searchsorted(column_ms, spans["start_ms"]), np.searchsorted(column_ms, spans["end_ms"])
    for index in np.flatnonzero((first < end) & (spans["executor"] % stride == 0)):
        row = spans["executor"][index] // stride
        colour_at[row, first[index] : end[index]] = spans["job"][index] % len(_JOB_COLOURS)
    return np.vstack([_JOB_COLOURS, _IDLE_COLOUR])[colour_at]
