"""Draws every picture of a result folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from decima.evaluation.results import Results, read_capacity
from decima.files import make_folder
from decima.plots.capacity import capacity_plot
from decima.plots.completion import completion_cdf, jobs_in_system
from decima.plots.gantt import gantt_chart
from decima.plots.style import save
from spark_env.workload import Job

_OWN_PICTURES = re.compile(r"(gantt_\d+|jobs_in_system_\d+|dag|capacity)\.png")


def result_figures(results: Results, window_s: tuple[float, ...] = ()) -> Iterator[tuple[str, Figure]]:
    yield "jct_cdf", completion_cdf(results)
    for episode, spans in results.spans.items():
        times = {scheme: results.times[scheme][episode] for scheme in spans}
        yield (
            f"gantt_{episode}",
            gantt_chart(spans, times, results.executors, results.classes, episode, window_s),
        )
        yield f"jobs_in_system_{episode}", jobs_in_system(times, episode)
    if results.pictured_job:
        yield "dag", _job_dag(results.pictured_job)


def draw_results(results: Results, folder: Path, window_s: tuple[float, ...] = ()) -> list[Path]:
    return [save(figure, folder / f"{name}.png") for name, figure in result_figures(results, window_s)]


def remove_pictures(folder: Path) -> None:
    """Those of an earlier evaluation would pass for the new one's."""
    for path in folder.glob("*.png"):
        if _OWN_PICTURES.fullmatch(path.name):
            path.unlink()


def draw_capacity(folder: Path) -> Path:
    return save(capacity_plot(read_capacity(folder)), folder / "capacity.png")


def draw_named_job(job: Job, folder: Path) -> Path:
    safe_name = re.sub(r"[^\w-]", "_", job.name)[:50]
    return save(_job_dag(job), make_folder(folder) / f"dag_{safe_name}.png")


def _job_dag(job: Job) -> Figure:
    from decima.plots.dag import job_dag  # networkx is slow to import.

    return job_dag(job)
