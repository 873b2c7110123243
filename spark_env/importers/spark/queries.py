"""Turns Spark applications into jobs, one for each query."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import networkx

from spark_env.cluster.allocation import recorded_settings
from spark_env.cluster.settings import SPARK_RULES
from spark_env.importers.findings import Findings
from spark_env.importers.spark.application import Application
from spark_env.importers.spark.deployment import deployment_of
from spark_env.importers.spark.placement import place_tasks
from spark_env.importers.spark.records import Query, StageAttempt, TaskAttempt
from spark_env.importers.spark.stage_graph import dependencies
from spark_env.importers.spark.stage_runs import StageRun, run_of, stage_runs
from spark_env.importers.spark.stays import Stay, most_slots_at_once, timeline, usual_startup_ms
from spark_env.importers.spark.task_sets import task_sets
from spark_env.support.errors import located
from spark_env.support.limits import MAX_DURATION_MS
from spark_env.view.layout import COLD, FIRST, STEADY
from spark_env.workload.jobs import Job, Stage
from spark_env.workload.recording import DEFAULT_POOL, FAIR, FIFO, RecordedApplication, RecordedQuery, TaskSet

FAILED, UNFINISHED = "failed", "unfinished"
_LONGEST_NAME = 100
_FEWEST_WARMUP_STAGES = 5
"""The stages needed to measure a cold start. With fewer, one skewed task would pass for its cost."""
_FIRST_VERSION_WITH_FAIR_DEFAULT_POOL = (3, 4)


@dataclass
class _QueryRun:
    """What ran for one query."""

    query: Query
    stages: dict[int, StageRun] = field(default_factory=dict)
    tasks: dict[StageAttempt, list[TaskAttempt]] = field(default_factory=lambda: defaultdict(list))
    flaw: str | None = None

    def add_failed_stages(self) -> None:
        """Let a stage in which no task succeeded stand as its first attempt ran."""
        for attempt, tasks in self.tasks.items():
            if attempt.stage not in self.stages:
                self.stages[attempt.stage] = run_of(tasks)

    @property
    def can_be_replayed(self) -> bool:
        """Whether it ran tasks, and no part of the log that could hold others is missing."""
        return bool(self.tasks) and not (self.query.start_is_missing or self.query.ran_in_missing_part)

    @property
    def arrival_ms(self) -> int:
        started_ms = min(
            tasks[0].launch_ms for attempt, tasks in self.tasks.items() if attempt.stage in self.stages
        )
        return started_ms if self.query.submitted_ms is None else min(started_ms, self.query.submitted_ms)

    @property
    def end_ms(self) -> int:
        return max(self.query.ended_ms or 0, *(run.end_ms for run in self.stages.values()))


def import_spark(
    applications: Iterable[tuple[str, Application]], findings: Findings, keep_names: bool
) -> None:
    """Add the queries that succeeded and, for a report, what ran of failed and unfinished ones."""
    for name, application in applications:
        with located(name):
            findings.executors[name] = _add_jobs(application, name, findings, keep_names)
    if findings.jobs:
        # The two delays are for decima-sim's rules. What a change of query costs is in the cold samples.
        findings.cluster = {
            "rules": SPARK_RULES,
            "moving_delay": 0,
            "warmup_delay": _warmup_ms(findings.jobs),
        }


def slots_of_jobs(findings: Findings) -> int:
    """The most slots that were alive at once, in the applications that the jobs ran in."""
    names = {job.spark.application.name for job in findings.jobs if job.spark}
    return most_slots_at_once(stay for name in names for stay in findings.executors[name])


def _add_jobs(application: Application, name: str, findings: Findings, keep_names: bool) -> list[Stay]:
    """Add a job for each query of the application, and return its executors' stays."""
    tasks, stays = place_tasks(application)
    runs = stage_runs(application, tasks)
    query_runs = _query_runs(application, tasks, runs, name, findings)
    if not (kept := _kept_queries(query_runs, name, findings, application.for_report)):
        return []
    first_ms, last_ms = min(run.arrival_ms for run in kept), max(run.end_ms for run in kept)
    last_launch_ms = max(task.launch_ms for task in tasks if task.launch_ms <= last_ms)
    # Another scheduler may take longer, and must not find the cluster gone.
    lasting = [
        stay._replace(removed_ms=None) if (stay.removed_ms or 0) >= last_launch_ms else stay for stay in stays
    ]
    recorded = _recorded(application, name, lasting, first_ms)
    if application.for_report:
        findings.deployments[name] = deployment_of(application, tasks, stays)
    for run in kept:
        job_name = f"{name}-{run.query.label}"
        if keep_names:
            job_name += f" {_one_line(run.query.description)}"
        if run.flaw:
            findings.incomplete[job_name] = run.flaw
        graph = dependencies(application, run.query, run.stages)
        sets = task_sets(application, run.tasks, graph, (run.arrival_ms, run.end_ms), runs)
        spark = _recorded_query(run, sets, recorded, first_ms)
        stages, recorded_ms = _stages(application, run, graph, keep_names), run.end_ms - run.arrival_ms
        facts: dict[str, Any] = {"arrival_ms": run.arrival_ms, "recorded_jct_ms": recorded_ms, "spark": spark}
        facts |= run.query.urgency or {}
        findings.jobs.append(Job(job_name, stages, **facts))
    closed_ms = max(last_ms, first_ms + 1, *(stay.added_ms + 1 for stay in stays))
    return [Stay(stay.added_ms or first_ms, stay.removed_ms or closed_ms, stay.slots) for stay in stays]


def _query_runs(
    application: Application,
    tasks: Sequence[TaskAttempt],
    runs: Mapping[int, StageRun],
    name: str,
    findings: Findings,
) -> list[_QueryRun]:
    by_label = {label: _QueryRun(query) for label, query in application.queries.items()}
    for stage in sorted(runs):
        if query := application.stages[stage].query:
            by_label[query.label].stages[stage] = runs[stage]
        else:
            findings.left_out["the start of its job is not in the log"].append(f"{name}-stage-{stage}")
    for task in tasks:
        attempt = application.stage_attempts[task.stage, task.stage_attempt]
        # A later query may have to run a stage again, when its output has been lost.
        is_of_its_run = task.stage in runs and task.stage_attempt in runs[task.stage].attempts
        if query := application.stages[task.stage].query if is_of_its_run else attempt.query:
            by_label[query.label].tasks[attempt].append(task)
    lacking = {
        stage.query.label
        for number, stage in application.stages.items()
        if stage.query and stage.stated_tasks > (runs[number].tasks if number in runs else 0)
    }
    for label, run in by_label.items():
        run.flaw = _flaw_of(run.query, bool(run.stages), label in lacking)
    return list(by_label.values())


def _kept_queries(
    runs: Sequence[_QueryRun], name: str, findings: Findings, keep_incomplete: bool
) -> list[_QueryRun]:
    kept = []
    for run in runs:
        if not run.flaw:
            kept.append(run)
        elif keep_incomplete and run.flaw in (FAILED, UNFINISHED) and run.can_be_replayed:
            run.add_failed_stages()
            kept.append(run)
        else:
            findings.left_out[run.flaw].append(f"{name}-{run.query.label}")
    if not runs:
        findings.left_out["an application with no jobs"].append(name)
    return kept


def _flaw_of(query: Query, ran_tasks: bool, lacks_tasks: bool) -> str | None:
    # Adaptive execution cancels jobs that it no longer needs, so the query's own word counts first.
    if query.sql_error or (query.sql_error is None and query.has_failed_job):
        return FAILED
    if query.sql_is_open or (query.running_jobs and query.sql_error is None):
        return UNFINISHED
    if query.start_is_missing:
        return "began before the log does"
    if lacks_tasks or query.ran_in_missing_part:
        return "some of its tasks are missing from the log"
    return None if ran_tasks else "ran no tasks"


def _recorded(
    application: Application, name: str, stays: Sequence[Stay], first_ms: int
) -> RecordedApplication:
    properties, steps = application.properties, timeline(stays, first_ms)
    shares_default_pool = (
        application.version >= _FIRST_VERSION_WITH_FAIR_DEFAULT_POOL
        and "spark.scheduler.allocation.file" not in properties
    )
    while len(steps) > 1 and not steps[-1][1]:
        steps.pop()
    return RecordedApplication(
        name,
        slots=[*steps[:-1], (steps[-1][0], max(1, steps[-1][1]))],
        mode=FAIR if properties.get("spark.scheduler.mode", FIFO).strip().upper() == FAIR else FIFO,
        default_pool_mode=FAIR if shares_default_pool else FIFO,
        executor_slots=statistics.mode([stay.slots for stay in stays if stay.slots]),
        executor_startup_ms=usual_startup_ms(stays),
        dynamic_allocation=properties.get("spark.dynamicAllocation.enabled", "").strip().lower() == "true",
        allocation_settings=recorded_settings(properties),
    )


def _stages(
    application: Application, run: _QueryRun, graph: networkx.DiGraph, keep_names: bool
) -> list[Stage]:
    index = {stage: position for position, stage in enumerate(run.stages)}
    return [
        Stage(
            stage_run.tasks,
            stage_run.samples[STEADY],
            parents=[index[parent] for parent in graph.predecessors(stage)],
            first_task_ms=stage_run.samples[FIRST],
            cold_task_ms=stage_run.samples[COLD],
            name=_one_line(application.stages[stage].name) or None if keep_names else None,
        )
        for stage, stage_run in run.stages.items()
    ]


def _recorded_query(
    run: _QueryRun, sets: Sequence[TaskSet], application: RecordedApplication, first_ms: int
) -> RecordedQuery:
    end_delay_ms = min(
        run.end_ms - run.arrival_ms - max(task_set.ended_ms for task_set in sets), MAX_DURATION_MS
    )
    pool = _one_line(run.query.pool) or DEFAULT_POOL
    submitted_ms = run.arrival_ms - first_ms
    return RecordedQuery(application, sets, submitted_ms, end_delay_ms, pool, run.query.fingerprint)


def _one_line(text: object) -> str:
    return " ".join(str(text or "").encode(errors="replace").decode().split())[:_LONGEST_NAME]


def _warmup_ms(jobs: Sequence[Job]) -> int:
    """How much longer a cold task takes than one that follows another stage, where a stage has both."""
    extras = [
        statistics.median(stage.cold_task_ms[1].tolist()) - statistics.median(stage.first_task_ms[1].tolist())
        for job in jobs
        for stage in job.stages
        if stage.cold_task_ms and stage.first_task_ms
    ]
    return max(0, round(statistics.median(extras))) if len(extras) >= _FEWEST_WARMUP_STAGES else 0
