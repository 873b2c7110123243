"""What pictures are drawn from: taken from a comparison, or read from a folder whose files must agree."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from decima.evaluation.compare import Comparison
from decima.evaluation.results.jobs_file import JOBS, JobTimes, Times, read_jobs, write_jobs
from decima.evaluation.results.results_file import (
    RESULTS,
    Provenance,
    Summary,
    read_results_file,
    write_summary,
)
from decima.evaluation.results.spans_file import SPAN_FIELDS, SPANS, Spans, read_spans, write_spans
from decima.evaluation.results.without_fingerprints import spans_follow_jobs
from decima.evaluation.statistics import Figures, figures_by_scheme, time_figures
from spark_env.cluster.settings import ExecutorClass
from spark_env.jit import Records
from spark_env.objectives.registry import objective_class
from spark_env.scenario.arrivals import offered_load
from spark_env.support.errors import InputError, located, shown
from spark_env.workload.jobs import Job


class Results(NamedTuple):
    """One evaluation's schedules."""

    executors: int
    classes: tuple[ExecutorClass, ...]
    times: Times
    spans: Spans
    pictured_job: Job | None
    groups: Mapping[str, Sequence[str]] = {}
    """The schemes that differ only in their training seeds, by the label that they share."""


def results_of(comparison: Comparison) -> Results:
    times: Times = defaultdict(dict)
    spans: Spans = defaultdict(dict)
    for scheme, outcomes in comparison.outcomes.items():
        for episode, outcome in zip(comparison.arrivals, outcomes, strict=True):
            times[scheme][episode] = JobTimes(outcome.arrival_ms, outcome.completion_ms)
            if len(outcome.spans):
                spans[episode][scheme] = outcome.spans
    first_job = comparison.workload.jobs[next(iter(comparison.arrivals.values())).job_in_workload[0]]
    cluster, pictured_job = comparison.cluster, first_job if spans else None
    return Results(
        cluster.exec_cap, cluster.classes, dict(times), dict(spans), pictured_job, comparison.groups
    )


def write_results(
    folder: Path,
    comparison: Comparison,
    figures: Mapping[str, Figures],
    objective: str,
    provenance: Provenance,
) -> Results:
    executors, classes, times, spans, pictured_job, groups = results = results_of(comparison)
    write_jobs(folder / JOBS, comparison)
    fingerprints = {JOBS: _times_fingerprint(times)}
    if spans:
        write_spans(folder / SPANS, spans)
        fingerprints[SPANS] = _spans_fingerprint(spans)
    episodes = list(comparison.arrivals.values())
    seeds = {}
    if groups:
        by_run = figures_by_scheme(comparison.outcomes, executors, objective_class(objective)(1000.0))
        seeds = {label: {run: by_run[run] for run in runs} for label, runs in groups.items()}
    summary = Summary(
        dict(figures), len(episodes), executors, classes, pictured_job, fingerprints, objective, seeds
    )
    write_summary(folder, summary, offered_load(comparison.workload, episodes, executors), provenance)
    return results


def read_results(folder: Path, figures_in_series: Mapping[str, Figures] | None = None) -> Results:
    """Read and check one evaluation. `figures_in_series` is what the series above it recorded for it."""
    summary = read_results_file(folder)
    if not isinstance(summary, Summary):
        raise InputError(f"{folder / RESULTS}: holds several evaluations, where one was expected")
    if figures_in_series is not None and summary.figures != figures_in_series:
        raise InputError(f"{folder / RESULTS}: is from another evaluation than {folder.parent / RESULTS}")
    with located(folder / JOBS):
        times = read_jobs(folder / JOBS, list(summary.runs))
        _check_times(times, summary)
    spans: Spans = {}
    if summary.pictured_job:
        with located(folder / SPANS):
            spans = read_spans(folder / SPANS, list(summary.runs))
            _check_spans(spans, times, summary)
    groups = {label: list(runs) for label, runs in summary.seeds.items()}
    return Results(summary.executors, summary.classes, times, spans, summary.pictured_job, groups)


def _check_times(times: Times, summary: Summary) -> None:
    for scheme, episodes in times.items():
        if len(episodes) != summary.episodes:
            raise _mismatch(f"it has {len(episodes):,} episodes of {shown(scheme)}, not {summary.episodes:,}")
        for name, value in time_figures(list(episodes.values()))._asdict().items():
            recorded = getattr(summary.runs[scheme], name)
            if not math.isclose(value, recorded, rel_tol=1e-12):
                raise _mismatch(f"{name} of {shown(scheme)} comes to {value:.12g}, not {recorded:.12g}")
    job_counts = [
        {number: len(jobs.arrival_ms) for number, jobs in episodes.items()} for episodes in times.values()
    ]
    if any(counts != job_counts[0] for counts in job_counts):
        raise _mismatch("its schemes do not all have the same jobs")
    if summary.fingerprints and summary.fingerprints.get(JOBS) != _times_fingerprint(times):
        raise _mismatch("some of its numbers differ")


def _check_spans(spans: Spans, times: Times, summary: Summary) -> None:
    if not spans or any(by_scheme.keys() != times.keys() for by_scheme in spans.values()):
        raise _mismatch("it lacks a scheme's spans")
    for episode, by_scheme in spans.items():
        for scheme, records in by_scheme.items():
            jobs = times[scheme].get(episode)
            fits = jobs is not None and _are_in_range(records, jobs, summary.executors)
            if not fits or not (summary.fingerprints or spans_follow_jobs(records, times[scheme][episode])):
                raise _mismatch(f"the spans of {shown(scheme)} in episode {episode} do not fit its jobs")
    if summary.fingerprints and summary.fingerprints.get(SPANS) != _spans_fingerprint(spans):
        raise _mismatch("some of its numbers differ")


def _are_in_range(spans: Records, times: JobTimes, executors: int) -> bool:
    executor, job = spans["executor"], spans["job"]
    return bool(np.all((executor >= 0) & (executor < executors) & (job >= 0) & (job < len(times.arrival_ms))))


def _mismatch(cause: str) -> InputError:
    return InputError(
        f"does not match {RESULTS}: {cause}. It was cut short or changed; restore it, or evaluate again"
    )


def _times_fingerprint(times: Times) -> str:
    return _fingerprint(
        column
        for episodes in times.values()
        for episode in sorted(episodes)
        for column in (episode, *episodes[episode])
    )


def _spans_fingerprint(spans: Spans) -> str:
    return _fingerprint(
        column
        for episode, by_scheme in sorted(spans.items())
        for scheme in sorted(by_scheme)
        for column in (episode, *(by_scheme[scheme][name] for name in SPAN_FIELDS))
    )


def _fingerprint(columns: Iterable[ArrayLike]) -> str:
    """A hash of numbers and not of bytes, so that a table which was only saved again or sorted keeps it."""
    digest = hashlib.sha256()
    for column in columns:
        digest.update(np.ascontiguousarray(column, "<i8").tobytes())
    return digest.hexdigest()[:16]
