"""A job's DAG."""

import textwrap
import unicodedata
from typing import Any

import networkx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from decima.evaluation.plots.fonts import with_fonts_for
from decima.evaluation.plots.style import SMALL_PT, as_label, in_print_style, new_figure
from decima.support.text import seconds, visible
from spark_env.workload.jobs import Job, Stage

_MOST_LABELLED_STAGES, _MOST_LABELLED_ROWS, _MOST_LABELLED_COLUMNS = 40, 14, 9
_MOST_COLUMNS_WITH_NAMES, _LONGEST_STAGE_NAME = 3, 18
_ARROW_STYLE = {"arrowstyle": "-|>", "color": "0.5", "shrinkA": 6, "shrinkB": 6, "linewidth": 0.6}
_NUMBER_STYLE: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": SMALL_PT, "zorder": 4}
_CAPTION_STYLE: dict[str, Any] = {
    "textcoords": "offset points",
    "ha": "center",
    "va": "top",
    "linespacing": 0.95,
    "fontsize": 6,
    "bbox": {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.3},
}


@in_print_style
def job_dag(job: Job) -> Figure:
    graph = job.to_graph()
    position = layout(graph)
    points = np.array([position[stage] for stage in graph])
    columns, rows = np.ptp(points, axis=0) + 1
    is_labelled = (
        len(graph) <= _MOST_LABELLED_STAGES
        and rows <= _MOST_LABELLED_ROWS
        and columns <= _MOST_LABELLED_COLUMNS
    )
    has_names = is_labelled and columns <= _MOST_COLUMNS_WITH_NAMES
    figure = new_figure(1.1 + 0.52 * rows if is_labelled else 4)
    axes = figure.subplots()

    task_ms = np.array([stage.tasks * stage.nominal_task_ms for stage in job.stages])
    work_s = np.maximum(task_ms * job.task_slots / 1000, 0.001)
    scale = LogNorm(work_s.min() / 3, work_s.max() * 3)
    area = 130 if is_labelled else min(40, max(3, 900 / len(graph)))
    x, y = points.T
    dots = axes.scatter(
        x, y, area, work_s, cmap="YlOrBr", norm=scale, edgecolors="0.3", linewidths=0.6, zorder=3
    )
    if is_labelled:
        for parent, child in graph.edges:
            _draw_arrow(axes, position[parent], position[child])
        for index, stage in enumerate(job.stages):
            ink = "white" if scale(work_s[index]) > 0.65 else "black"
            axes.text(*position[index], str(index), color=ink, **_NUMBER_STYLE)
            axes.annotate(_caption(stage, has_names), position[index], (0, -7), **_CAPTION_STYLE)
    else:
        edges = points[np.array(graph.edges, int).reshape(-1, 2)]
        axes.add_collection(LineCollection(edges, colors="0.6", linewidths=0.4))

    axes.set(xlim=(x.min() - 0.5, x.max() + 0.5), ylim=(-0.7, rows - 0.7))
    axes.axis("off")
    key = "tasks \N{MULTIPLICATION SIGN} nominal task time" if is_labelled else "parents above their children"
    is_wide = any(unicodedata.east_asian_width(character) == "W" for character in job.name)
    title_lines = textwrap.wrap(visible(job.name), 24 if is_wide else 40, max_lines=2)
    name = "\n".join(map(as_label, title_lines))
    axes.set_title(f"{name}\n{len(graph):,} stages, {seconds(job.work_ms / 1000)} executor-seconds;\n{key}")
    label, numbers = "Stage work (executor-seconds)", StrMethodFormatter("{x:,.12g}")
    bar = figure.colorbar(
        dots, label=label, location="bottom", shrink=0.8, aspect=30, pad=0.01, format=numbers
    )
    bar.ax.xaxis.set_minor_formatter(NullFormatter())
    bar.ax.tick_params(labelsize=SMALL_PT)
    stage_names = [stage.name[:_LONGEST_STAGE_NAME] for stage in job.stages if has_names and stage.name]
    return with_fonts_for([*title_lines, *stage_names], figure)


def _draw_arrow(axes: Axes, parent: tuple[float, float], child: tuple[float, float]) -> None:
    # An edge that skips a level bends, so that it does not run through the stages between.
    bend = 0.25 if parent[1] - child[1] > 1 else 0.0
    axes.annotate("", child, parent, arrowprops=_ARROW_STYLE | {"connectionstyle": f"arc3,rad={bend}"})


def _caption(stage: Stage, has_names: bool) -> str:
    name = f"{as_label(stage.name[:_LONGEST_STAGE_NAME])}\n" if stage.name and has_names else ""
    separator = " " if has_names else "\n"
    return (
        f"{name}{stage.tasks:,} \N{MULTIPLICATION SIGN}{separator}{seconds(stage.nominal_task_ms / 1000)} s"
    )


def layout(graph: networkx.DiGraph) -> dict[int, tuple[float, float]]:
    """Place the stages: sinks at the bottom, and each level ordered by where its stages' children are."""
    position: dict[int, tuple[float, float]] = {}
    for height, level in enumerate(networkx.topological_generations(graph.reverse())):
        wanted = {stage: np.mean([position[child][0] for child in graph[stage]] or [0]) for stage in level}
        centre = np.mean(list(wanted.values()))
        for rank, stage in enumerate(sorted(level, key=lambda stage: (wanted[stage], stage))):
            position[stage] = (float(centre + rank - (len(level) - 1) / 2), height)
    return position
