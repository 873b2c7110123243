"""A job's DAG."""

import textwrap
import unicodedata

import networkx
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from decima.evaluation.plots.fonts import with_fonts_for
from decima.evaluation.plots.style import SMALL_PT, in_print_style, new_figure, plain
from decima.support.text import seconds, visible
from spark_env.workload.jobs import Job

_MOST_LABELLED_STAGES, _MOST_LABELLED_ROWS, _MOST_LABELLED_COLUMNS = 40, 14, 9
_MOST_COLUMNS_WITH_NAMES, _CAPTION_PT = 3, 6
_LONGEST_STAGE_NAME = 18


@in_print_style
def job_dag(job: Job) -> Figure:
    graph = job.to_graph()
    position = layout(graph)
    points = np.array([position[stage] for stage in graph])
    columns, rows = np.ptp(points, axis=0) + 1
    labelled = (
        len(graph) <= _MOST_LABELLED_STAGES
        and rows <= _MOST_LABELLED_ROWS
        and columns <= _MOST_LABELLED_COLUMNS
    )
    has_names = labelled and columns <= _MOST_COLUMNS_WITH_NAMES
    figure = new_figure(1.1 + 0.52 * rows if labelled else 4)
    axes = figure.subplots()

    work_s = np.maximum([stage.tasks * stage.nominal_task_ms / 1000 for stage in job.stages], 0.001)
    scale = LogNorm(work_s.min() / 3, work_s.max() * 3)
    area = 130 if labelled else min(40, max(3, 900 / len(graph)))
    dots = axes.scatter(
        points[:, 0],
        points[:, 1],
        area,
        work_s,
        cmap="YlOrBr",
        norm=scale,
        edgecolors="0.3",
        linewidths=0.6,
        zorder=3,
    )
    if labelled:
        for parent, child in graph.edges:
            # An edge that skips a level bends, so that it does not run through the stages between.
            bend = 0.25 * (position[parent][1] - position[child][1] > 1)
            arrow = {
                "arrowstyle": "-|>",
                "color": "0.5",
                "shrinkA": 6,
                "shrinkB": 6,
                "linewidth": 0.6,
                "connectionstyle": f"arc3,rad={bend}",
            }
            axes.annotate("", position[child], position[parent], arrowprops=arrow)
        separator = " " if has_names else "\n"
        for index, stage in enumerate(job.stages):
            ink = "white" if scale(work_s[index]) > 0.65 else "black"
            axes.text(
                *position[index], str(index), ha="center", va="center", fontsize=SMALL_PT, color=ink, zorder=4
            )
            name = f"{plain(stage.name[:_LONGEST_STAGE_NAME])}\n" if stage.name and has_names else ""
            task_s = seconds(stage.nominal_task_ms / 1000)
            caption = f"{name}{stage.tasks:,} \N{MULTIPLICATION SIGN}{separator}{task_s} s"
            backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.3}
            axes.annotate(
                caption,
                position[index],
                (0, -7),
                textcoords="offset points",
                ha="center",
                va="top",
                linespacing=0.95,
                fontsize=_CAPTION_PT,
                bbox=backing,
            )
    else:
        axes.add_collection(
            LineCollection(points[np.array(graph.edges, int).reshape(-1, 2)], colors="0.6", linewidths=0.4)
        )

    axes.set(xlim=(points[:, 0].min() - 0.5, points[:, 0].max() + 0.5), ylim=(-0.7, rows - 0.7))
    axes.axis("off")
    key = "tasks \N{MULTIPLICATION SIGN} nominal task time" if labelled else "parents above their children"
    is_wide = any(unicodedata.east_asian_width(each) == "W" for each in job.name)
    title_lines = textwrap.wrap(visible(job.name), 24 if is_wide else 40, max_lines=2)
    name = "\n".join(map(plain, title_lines))
    axes.set_title(f"{name}\n{len(graph):,} stages, {seconds(job.work_ms / 1000)} executor-seconds;\n{key}")
    bar = figure.colorbar(
        dots,
        label="Stage work (executor-seconds)",
        location="bottom",
        shrink=0.8,
        aspect=30,
        pad=0.01,
        format=StrMethodFormatter("{x:,.12g}"),
    )
    bar.ax.xaxis.set_minor_formatter(NullFormatter())
    bar.ax.tick_params(labelsize=SMALL_PT)
    stage_names = [stage.name[:_LONGEST_STAGE_NAME] for stage in job.stages if has_names and stage.name]
    return with_fonts_for([*title_lines, *stage_names], figure)


def layout(graph: networkx.DiGraph) -> dict[int, tuple[float, float]]:
    """Sinks at the bottom, and each level ordered by where its stages' children are."""
    position: dict[int, tuple[float, float]] = {}
    for height, level in enumerate(networkx.topological_generations(graph.reverse())):
        wanted = {stage: np.mean([position[child][0] for child in graph[stage]] or [0]) for stage in level}
        centre = np.mean(list(wanted.values()))
        for rank, stage in enumerate(sorted(level, key=lambda stage: (wanted[stage], stage))):
            position[stage] = (float(centre + rank - (len(level) - 1) / 2), height)
    return position
