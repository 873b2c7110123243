"""Draws every picture of a result folder."""

import re
from pathlib import Path

from decima.evaluation.results import Results
from decima.plots.completion import completion_cdf, jobs_in_system
from decima.plots.gantt import gantt_chart
from decima.plots.style import save
from spark_env.workload import Job

_OWN_PICTURES = re.compile(r"(gantt_\d+|jobs_in_system_\d+|dag)\.png")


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
    # Pictures of an earlier evaluation would pass for this one's.
    for path in folder.glob("*.png"):
        if _OWN_PICTURES.fullmatch(path.name) and path not in paths:
            path.unlink()
    return paths


def draw_job(job: Job, path: Path) -> Path:
    from decima.plots.dag import job_dag  # networkx is slow to import.

    return save(job_dag(job), path)
