"""Draws every picture of a result folder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from decima.evaluation.plots.completion import completion_cdf, jobs_in_system
from decima.evaluation.plots.gantt import gantt_chart
from decima.evaluation.plots.series import series_plot
from decima.evaluation.plots.style import picture_files, save_picture
from decima.evaluation.results.folder import in_formats, picture_paths
from decima.evaluation.results.results_file import RESULTS, read_results_file
from decima.evaluation.results.schedules import Results, read_results
from decima.evaluation.results.table_files import table_of, table_of_series, write_table
from decima.evaluation.series import Series
from decima.evaluation.settings import PICTURE_FORMATS, PictureOptions
from decima.evaluation.statistics import runs_by_row
from decima.support.files import make_folder, write_atomically
from decima.support.our_files import claiming
from decima.support.text import short_hash
from spark_env.support.errors import InputError
from spark_env.support.text_files import one_spelling
from spark_env.workload.jobs import Job, Workload

_LONGEST_NAME = 50


def result_figures(results: Results, window_s: tuple[float, ...] = ()) -> Iterator[tuple[str, Figure]]:
    yield "jct_cdf", completion_cdf(results)
    for episode, by_scheme in results.spans.items():
        # One episode of a group's first seed stands for the group.
        spans = {first: by_scheme[first] for first, *_ in runs_by_row(by_scheme, results.groups).values()}
        times = {scheme: results.times[scheme][episode] for scheme in spans}
        chart = gantt_chart(spans, times, results.executors, results.classes, episode, window_s)
        yield f"gantt_{episode}", chart
        yield f"jobs_in_system_{episode}", jobs_in_system(times, episode)
    if results.pictured_job:
        yield "dag", _job_dag(results.pictured_job)


def draw_results(
    results: Results, draft: Path, formats: Sequence[str], window_s: tuple[float, ...] = ()
) -> list[Path]:
    return _draw(result_figures(results, window_s), draft, formats)


def draw_series(series: Series, draft: Path, formats: Sequence[str]) -> list[Path]:
    return _draw([(series.axis.key, series_plot(series))], draft, formats)


def _draw(figures: Iterable[tuple[str, Figure]], draft: Path, formats: Sequence[str]) -> list[Path]:
    paths = []
    for name, figure in figures:
        for path, content in picture_files(figure, draft, name, formats).items():
            write_atomically(path, content)
            paths.append(path)
    return paths


def redraw_folder(
    folder: Path, formats: Sequence[str], window_s: tuple[float, ...], tables: Sequence[str]
) -> list[Path]:
    """Draw a result folder's pictures again, and export its table, once every file has been checked."""
    if not folder.is_dir():
        raise InputError(f"{folder / RESULTS}: No such file or directory")
    with claiming(folder / RESULTS, "results") as claim:
        saved = read_results_file(folder)
        if isinstance(saved, Series):
            subfolders = {saved.axis.folder(folder, value): rows for value, rows in saved.figures.items()}
            results_by_folder = {path: read_results(path, rows) for path, rows in subfolders.items()}
            table = table_of_series(saved)
            claim.check(in_formats(folder, saved.axis.key, formats))
        else:
            results_by_folder = {folder: read_results(folder)}
            table = table_of(saved.figures, saved.objective)
        for path, results in results_by_folder.items():
            claim.check(picture_paths(path, results.spans, formats))
        exported = write_table(table, tables)
        with claim.replacing() as draft:
            drawn = draw_series(saved, draft, formats) if isinstance(saved, Series) else []
            for path, results in results_by_folder.items():
                drawn += draw_results(
                    results, make_folder(draft / path.relative_to(folder)), formats, window_s
                )
    return [*(folder / path.relative_to(draft) for path in drawn), *exported]


def draw_named_job(
    workload: Workload, name: str, folder: Path, formats: Sequence[str] = PictureOptions.picture_formats
) -> list[Path]:
    job, files = workload.jobs[workload.index(name)], make_folder(folder).glob("dag_*")
    drawn = [path.stem.removeprefix("dag_") for path in files if path.suffix[1:] in PICTURE_FORMATS]
    # Among names that differ only in case, the one in lower case keeps the plain file name.
    rivals = [] if job.name == _folded(job.name) else [other.name for other in workload.jobs]
    return save_picture(_job_dag(job), folder, f"dag_{_file_stem(job.name, [*drawn, *rivals])}", formats)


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
