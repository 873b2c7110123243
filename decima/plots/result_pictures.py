"""Draws every picture of a result folder."""

import re
from pathlib import Path

from decima.evaluation.results import Results, read_capacity
from decima.files import make_folder
from decima.plots.capacity import capacity_plot
from decima.plots.completion import completion_cdf, jobs_in_system
from decima.plots.gantt import gantt_chart
from decima.plots.style import save
from spark_env.workload import Job

_OWN_PICTURES = re.compile(r"(gantt_\d+|jobs_in_system_\d+|dag|capacity)\.png")


def draw_results(results: Results, folder: Path, window_s: tuple[float, ...] = ()) -> list[Path]:
    paths = [save(completion_cdf(results), folder / "jct_cdf.png")]
    for episode, spans in results.spans.items():
        times = {scheme: results.times[scheme][episode] for scheme in spans}
        paths.append(
            save(
                gantt_chart(spans, times, results.executors, episode, window_s),
                folder / f"gantt_{episode}.png",
            )
        )
        paths.append(save(jobs_in_system(times, episode), folder / f"jobs_in_system_{episode}.png"))
    if results.pictured_job:
        paths.append(draw_job(results.pictured_job, folder / "dag.png"))
    return paths


def remove_pictures(folder: Path) -> None:
    """Those of an earlier evaluation would pass for the new one's."""
    for path in folder.glob("*.png"):
        if _OWN_PICTURES.fullmatch(path.name):
            path.unlink()


def draw_capacity(folder: Path) -> Path:
    return save(capacity_plot(read_capacity(folder)), folder / "capacity.png")


def draw_named_job(job: Job, folder: Path) -> Path:
    safe_name = re.sub(r"[^\w-]", "_", job.name)[:50]
    return draw_job(job, make_folder(folder) / f"dag_{safe_name}.png")


def draw_job(job: Job, path: Path) -> Path:
    from decima.plots.dag import job_dag  # networkx is slow to import.

    return save(job_dag(job), path)
