"""A result folder's files (docs/formats.md). Plots are drawn from these alone."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.arrays import read_arrays, write_arrays
from decima.evaluation.compare import Comparison
from decima.evaluation.statistics import Figures, baseline_among
from decima.files import write_atomically, write_json
from spark_env.arrivals import offered_load
from spark_env.cluster import ExecutorClass
from spark_env.errors import InputError, located
from spark_env.jit import Records
from spark_env.tables import parse_number, read_table
from spark_env.text_files import check_format, read_json
from spark_env.workload import Job, Stage

FORMAT = 1
RESULTS, JOBS, SPANS = "results.json", "jobs.csv", "spans.npz"
_COLUMNS = ("scheme", "episode", "job", "name", "arrival_ms", "completion_ms")
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


class JobTimes(NamedTuple):
    arrival_ms: NDArray[np.int64]
    completion_ms: NDArray[np.int64]


class Results(NamedTuple):
    executors: int
    classes: tuple[ExecutorClass, ...]
    times: dict[str, dict[int, JobTimes]]
    """By scheme and episode."""
    spans: dict[int, dict[str, Records]]
    """By pictured episode and scheme."""
    pictured_job: Job | None


def results_of(comparison: Comparison) -> Results:
    times: dict[str, dict[int, JobTimes]] = defaultdict(dict)
    spans: dict[int, dict[str, Records]] = defaultdict(dict)
    for scheme, outcomes in comparison.outcomes.items():
        for episode, outcome in zip(comparison.arrivals, outcomes, strict=True):
            times[scheme][episode] = JobTimes(outcome.arrival_ms, outcome.completion_ms)
            if len(outcome.spans):
                spans[episode][scheme] = outcome.spans
    first_job = comparison.workload.jobs[next(iter(comparison.arrivals.values())).job_in_workload[0]]
    cluster = comparison.cluster
    return Results(cluster.exec_cap, cluster.classes, dict(times), dict(spans), first_job if spans else None)


def write_results(
    folder: Path,
    comparison: Comparison,
    results: Results,
    figures: Mapping[str, Figures],
    settings: dict[str, Any],
) -> None:
    write_atomically(folder / JOBS, _jobs_csv(comparison).encode())
    if results.spans:
        arrays = {
            f"{number}/{name}": own for number, each in results.spans.items() for name, own in each.items()
        }
        write_arrays(folder / SPANS, arrays)
    else:
        (folder / SPANS).unlink(missing_ok=True)
    document = {
        "format": FORMAT,
        "schemes": {name: own._asdict() for name, own in figures.items()},
        "baseline": baseline_among(list(figures)),
        "episodes": len(comparison.arrivals),
        "executors": results.executors,
        "classes": [each._asdict() for each in results.classes],
        "offered_load": offered_load(
            comparison.workload, list(comparison.arrivals.values()), results.executors
        ),
        "settings": settings,
        "pictured_job": results.pictured_job and _outline(results.pictured_job),
    }
    write_json(folder / RESULTS, document)


def size_folder(folder: Path, executors: int) -> Path:
    return folder / f"exec_cap_{executors}"


def write_capacity(folder: Path, capacity: Mapping[int, Mapping[str, Figures]], first_size: int) -> None:
    by_size = {
        size: {name: own._asdict() for name, own in figures.items()} for size, figures in capacity.items()
    }
    document = {
        "format": FORMAT,
        "executors": first_size,
        "schemes": by_size[first_size],
        "capacity": by_size,
    }
    write_json(folder / RESULTS, document)


def read_capacity(folder: Path) -> dict[int, dict[str, Figures]]:
    """Empty if the folder holds the results of a single size."""
    with located(folder / RESULTS):
        check_format(document := read_json(folder / RESULTS), FORMAT)
        try:
            by_size = document.get("capacity", {}).items()
            return {
                int(size): {name: Figures(**own) for name, own in schemes.items()}
                for size, schemes in by_size
            }
        except (AttributeError, TypeError, ValueError):
            raise InputError('"capacity" is malformed') from None


def _outline(job: Job) -> dict[str, Any]:
    stages = [
        {"name": each.name, "parents": each.parents, "tasks": each.tasks, "task_ms": each.nominal_task_ms}
        for each in job.stages
    ]
    return {"name": job.name, "stages": stages}


def _jobs_csv(comparison: Comparison) -> str:
    names = [_as_text(job.name) for job in comparison.workload.jobs]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for scheme, outcomes in comparison.outcomes.items():
        for (episode, arrivals), outcome in zip(comparison.arrivals.items(), outcomes, strict=True):
            rows = zip(
                arrivals.job_in_workload.tolist(),
                outcome.arrival_ms.tolist(),
                outcome.completion_ms.tolist(),
                strict=True,
            )
            writer.writerows(
                (_as_text(scheme), episode, job, names[which], *times)
                for job, (which, *times) in enumerate(rows)
            )
    return text.getvalue()


def _as_text(name: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return "'" * name.startswith(_FORMULA_STARTS) + name


def read_results(folder: Path) -> Results:
    with located(folder / RESULTS):
        document = read_json(folder / RESULTS)
        check_format(document, FORMAT)
        try:
            outline, executors = document["pictured_job"], int(document["executors"])
            classes = tuple(ExecutorClass(**each) for each in document["classes"])
            job = outline and Job(outline["name"], [Stage(**stage) for stage in outline["stages"]])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"not a Decima result ({type(error).__name__}: {error})") from None
    times = _read_times(folder / JOBS)
    spans = _read_spans(folder / SPANS) if job else {}
    for episode, by_scheme in spans.items():
        for scheme, own in by_scheme.items():
            if episode not in times.get(scheme, ()) or own["job"].max() >= len(
                times[scheme][episode].arrival_ms
            ):
                raise InputError(f"{folder / JOBS}: jobs of {scheme} in episode {episode} are missing")
    return Results(executors, classes, times, spans, job)


def _read_times(path: Path) -> dict[str, dict[int, JobTimes]]:
    rows: dict[str, dict[int, list[list[int]]]] = defaultdict(lambda: defaultdict(list))
    numeric = ("episode", "job", "arrival_ms", "completion_ms")
    with located(path):
        for line, cells in read_table(path, ("scheme", *numeric)):
            with located(f"line {line}"):
                episode, *job_and_times = (int(parse_number(name, cells[name])) for name in numeric)
                rows[cells["scheme"].removeprefix("'")][episode].append(job_and_times)
        if not rows:
            raise InputError("no jobs below the header")
    return {
        scheme: {episode: JobTimes(*np.array(sorted(jobs)).T[1:]) for episode, jobs in episodes.items()}
        for scheme, episodes in rows.items()
    }


def _read_spans(path: Path) -> dict[int, dict[str, Records]]:
    spans: dict[int, dict[str, Records]] = defaultdict(dict)
    with located(path):
        for key, array in read_arrays(path).items():
            episode, _, scheme = key.partition("/")
            spans[int(episode)][scheme] = array
    return dict(spans)
