"""Finds the applications that are runs of one job, and which of their stages are the same."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from decima.spark.report.applications import LoggedApplication
from decima.spark.report.stages import LoggedQuery, LoggedStage
from spark_env.workload.fingerprints import plan_part

_LEAST_LIKENESS = 0.5
_SAME_ROWS, _SAME_WORK = 0.05, 0.3
_DATE_OR_TIME = re.compile(r"\d{4,}([-_:/T ]\d{1,2}(?!\d))*")
_NAME_OF_A_TOOL = re.compile(
    r"(py|databricks |sparkr?[- ]?)?(spark)?[- ]?(shell|sql)(::.*)?|livy-session.*|zeppelin", re.I
)
_SIZE_SETTINGS = ("spark.executor.instances", "spark.cores.max", "spark.dynamicAllocation.")


def runs_of_jobs(applications: Sequence[LoggedApplication]) -> list[list[LoggedApplication]]:
    """Split the applications by job. A job's runs follow each other in time, and the oldest is first."""
    jobs: list[list[LoggedApplication]] = []
    for app in sorted(applications, key=lambda app: app.submitted_s[0]):
        if runs := next((runs for runs in reversed(jobs) if _is_next_run(runs[-1], app)), None):
            runs.append(app)
        else:
            jobs.append([app])
    return jobs


def run_to_advise(runs: Sequence[LoggedApplication]) -> LoggedApplication:
    """The run that stands for its job: the last complete one, or a heavier one that was set up alike.

    A cluster that suits a run which stopped early, or a light night, could be far too small for the others.
    """
    complete = [run for run in runs if run.is_complete] or runs
    last = complete[-1]
    alike = [run for run in complete if _differ_only_in_size(run, last)]
    heaviest = max((run for run in alike if _size(run) == _size(last)), key=_load)
    chosen = last if have_same_data(heaviest, last) else heaviest
    repeats = tuple(run for run in alike if run is not chosen and have_same_data(run, chosen))
    return replace(chosen, repeats=repeats) if repeats else chosen


def have_same_data(run: LoggedApplication, other: LoggedApplication) -> bool:
    tolerance = _SAME_ROWS if run.input_rows or other.input_rows else _SAME_WORK
    return abs(_load(run) - _load(other)) <= tolerance * max(_load(run), _load(other))


def _size(run: LoggedApplication) -> int:
    """What its settings ask for. Under dynamic allocation, what it gets follows its load."""
    return run.allocation.max_executors if run.is_dynamic else run.record.most_slots


def _load(run: LoggedApplication) -> float:
    """The rows that it read or, if the log counts none, its work."""
    return run.input_rows or run.work_s


def matching_stages(run: LoggedApplication, other: LoggedApplication) -> dict[LoggedStage, LoggedStage]:
    """The stage of the other run for each of this one's that it has."""
    matches: dict[LoggedStage, LoggedStage] = {}
    for query, other_query in _matching_queries(run, other):
        ours, theirs = _by_shape(run.stages_of[query]), _by_shape(other.stages_of[other_query])
        for shape, stages in ours.items():
            matches.update(zip(stages, theirs.get(shape, ()), strict=False))
    return matches


def _is_next_run(before: LoggedApplication, app: LoggedApplication) -> bool:
    """Whether it has the same name and much the same queries, or else the very same SQL plans."""
    has_ended = before.submitted_s[0] + before.times.run_s[0] <= app.submitted_s[0]
    if not has_ended or app.deployment.server or app.deployment.is_stream:
        return False
    plans, plans_before = ([_plan(query) for query in run.queries] for run in (app, before))
    has_same_rows = app.input_rows > 0 and have_same_data(app, before)
    if not _name(app) or _name(app) != _name(before):
        return plans == plans_before and any(plans) and has_same_rows
    if len(plans) == len(plans_before) and has_same_rows:
        return True  # A setting, such as adaptive execution, may have changed every plan.
    return any(
        _shared_work_s(*pair) >= _LEAST_LIKENESS * pair[0].work_s for pair in ((app, before), (before, app))
    )


def _shared_work_s(run: LoggedApplication, other: LoggedApplication) -> float:
    """The work of the run's queries that the other has too."""
    theirs = set(_plans(other))
    return sum(query.work_s for query, plan in zip(run.queries, _plans(run), strict=True) if plan in theirs)


def _name(app: LoggedApplication) -> str:
    """Its name without the date of the run. That of a shell or a notebook names no job."""
    name = app.deployment.name
    return "" if _NAME_OF_A_TOOL.fullmatch(name) else _DATE_OR_TIME.sub("#", name)


def _differ_only_in_size(run: LoggedApplication, other: LoggedApplication) -> bool:
    def all_but_size(app: LoggedApplication) -> object:
        tuning = {name: value for name, value in app.tuning.items() if not name.startswith(_SIZE_SETTINGS)}
        return tuning, app.executor_slots, app.is_local, app.is_dynamic, app.deployment.version

    return all_but_size(run) == all_but_size(other)


def _plan(query: LoggedQuery) -> str:
    """Its SQL plan without its paths, as each run of a job may read others."""
    return plan_part(query.record.fingerprint or "")


def _plans(run: LoggedApplication) -> list[Hashable]:
    """What each query does: its SQL plan, or else the shapes of its stages."""
    return [_plan(query) or frozenset(_by_shape(run.stages_of[query])) for query in run.queries]


def _matching_queries(
    run: LoggedApplication, other: LoggedApplication
) -> Iterator[tuple[LoggedQuery, LoggedQuery]]:
    """The queries with the same plan, and those that stand in the same place between such."""
    opcodes = SequenceMatcher(None, _plans(run), _plans(other)).get_opcodes()
    for _, first, end, other_first, other_end in opcodes:
        if end - first == other_end - other_first:
            yield from zip(run.queries[first:end], other.queries[other_first:other_end], strict=True)


def _by_shape(stages: Sequence[LoggedStage]) -> dict[str, list[LoggedStage]]:
    """Stages that start together get their ids in any order, so those of one shape go by what they read."""
    by_shape = defaultdict(list)
    for stage in sorted(stages, key=lambda stage: (int(stage.rows_read.sum()), stage.number)):
        if not stage.is_retry:
            by_shape[stage.record.shape].append(stage)
    return by_shape
