"""Draws every picture of a result folder."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from decima.evaluation.plots.completion import completion_cdf, jobs_in_system
from decima.evaluation.plots.gantt import gantt_chart
from decima.evaluation.plots.series import sweep_plot
from decima.evaluation.plots.style import save, save_unless_others
from decima.evaluation.results.folder import finish_replacing, picture_paths, refuse_others_files
from decima.evaluation.results.picture_files import in_formats
from decima.evaluation.results.results_file import read_results_file
from decima.evaluation.results.schedules import Results, read_results
from decima.evaluation.series import Series
from decima.evaluation.settings import PICTURE_FORMATS, PictureOptions
from decima.evaluation.statistics import runs_by_row
from decima.support.files import make_folder
from decima.support.text import short_hash
from spark_env.support.text_files import one_spelling
from spark_env.workload.jobs import Job, Workload

_LONGEST_NAME = 50


def result_figures(results: Results, window_s: tuple[float, ...] = ()) -> Iterator[tuple[str, Figure]]:
    yield "jct_cdf", completion_cdf(results)
    for episode, every in results.spans.items():
        # One episode of a group's first seed stands for the group.
        spans = {first: every[first] for first, *_ in runs_by_row(every, results.groups).values()}
        times = {scheme: results.times[scheme][episode] for scheme in spans}
        yield (
            f"gantt_{episode}",
            gantt_chart(spans, times, results.executors, results.classes, episode, window_s),
        )
        yield f"jobs_in_system_{episode}", jobs_in_system(times, episode)
    if results.pictured_job:
        yield "dag", _job_dag(results.pictured_job)


def draw_results(
    results: Results, folder: Path, formats: Sequence[str], window_s: tuple[float, ...] = ()
) -> list[Path]:
    return [
        path
        for name, figure in result_figures(results, window_s)
        for path in save(figure, folder, name, formats)
    ]


def draw_sweep(sweep: Series, folder: Path, formats: Sequence[str]) -> list[Path]:
    return save(sweep_plot(sweep), folder, sweep.axis.key, formats)


def redraw_folder(
    folder: Path, formats: Sequence[str] = PictureOptions.picture_formats, window_s: tuple[float, ...] = ()
) -> list[Path]:
    """Nothing is drawn until every file has been read and checked."""
    finish_replacing(folder)
    sweep = read_results_file(folder)
    figures_by_folder = (
        {sweep.axis.folder(folder, value): figures for value, figures in sweep.figures.items()}
        if isinstance(sweep, Series)
        else {folder: None}
    )
    results_by_folder = {each: read_results(each, figures) for each, figures in figures_by_folder.items()}
    for each, results in results_by_folder.items():
        refuse_others_files(picture_paths(each, results.spans, formats))
    paths = []
    if isinstance(sweep, Series):
        refuse_others_files(in_formats(folder, sweep.axis.key, formats))
        paths += draw_sweep(sweep, folder, formats)
    for each, results in results_by_folder.items():
        paths += draw_results(results, each, formats, window_s)
    return paths


def draw_named_job(
    workload: Workload, name: str, folder: Path, formats: Sequence[str] = PictureOptions.picture_formats
) -> list[Path]:
    job, files = workload.jobs[workload.index(name)], make_folder(folder).glob("dag_*")
    drawn = [each.stem.removeprefix("dag_") for each in files if each.suffix[1:] in PICTURE_FORMATS]
    # Among names that differ only in case, the one in lower case keeps the plain file name.
    rivals = [] if job.name == _folded(job.name) else [each.name for each in workload.jobs]
    return save_unless_others(
        _job_dag(job), folder, f"dag_{_file_stem(job.name, [*drawn, *rivals])}", formats
    )


def _file_stem(name: str, other_names: Sequence[str]) -> str:
    """The name itself if that is safe. Otherwise a hash follows a dot, which no safe name has."""
    safe_name = re.sub(r"[^\w-]", "_", name)[:_LONGEST_NAME]
    has_twin = any(other != name and _folded(other) == _folded(name) for other in other_names)
    return name if safe_name == name and not has_twin else f"{safe_name}.{short_hash(name)}"


def _folded(name: str) -> str:
    """A name as macOS and Windows compare it."""
    return one_spelling(name.casefold())


def _job_dag(job: Job) -> Figure:
    from decima.evaluation.plots.dag import job_dag

    return job_dag(job)
