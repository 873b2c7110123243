"""Turns a query's stage attempts into task sets that can be replayed on any cluster.

No wait for a slot is ever stored. It would make the replay perfect, and every other prediction wrong.
"""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx

from spark_env.importers.spark.application import Application
from spark_env.importers.spark.records import StageAttempt, TaskAttempt
from spark_env.importers.spark.stage_runs import StageRun
from spark_env.support.limits import MAX_DURATION_MS
from spark_env.workload.recording import TaskSet

_LONGEST_HANDOVER_MS = 100


@dataclass(eq=False)
class _AttemptRun:
    """A stage attempt with its tasks, on the log's clock."""

    attempt: StageAttempt
    tasks: Sequence[TaskAttempt]
    ended_ms: int
    index: int = 0
    """Its place among the query's task sets."""

    @property
    def started_ms(self) -> int:
        return self.tasks[0].launch_ms


def task_sets(
    application: Application,
    tasks_by_attempt: Mapping[StageAttempt, Sequence[TaskAttempt]],
    graph: networkx.DiGraph,
    life_ms: tuple[int, int],
    runs: Mapping[int, StageRun],
) -> list[TaskSet]:
    """Make a task set of each stage attempt that ran during the query.

    `graph` holds the query's stages in their order, and `life_ms` is when it arrived and ended.
    `runs` are all of the application's stages.
    """
    arrival_ms, end_ms = life_ms
    attempts = [
        _AttemptRun(attempt, tasks, _end_ms(attempt, tasks, end_ms))
        for attempt, tasks in tasks_by_attempt.items()
        if arrival_ms <= tasks[0].launch_ms <= end_ms
    ]
    attempts.sort(key=lambda run: (run.started_ms, run.ended_ms, run.attempt.stage))
    _number(attempts, list(graph))
    sets: dict[int, TaskSet] = {}
    by_stage: dict[int, list[_AttemptRun]] = defaultdict(list)
    by_end: list[_AttemptRun] = []
    for run in attempts:
        stage = run.attempt.stage
        parents = graph.predecessors(stage) if stage in graph else application.stages[stage].parents or ()
        known = [earlier for related in (*parents, stage) for earlier in by_stage[related]]
        # A replay cannot wait for a parent that another query ran, but that wait is not the driver's either.
        shared_ms = [
            runs[parent].end_ms
            for parent in application.stages[stage].parents or ()
            if parent in runs and parent not in graph
        ]
        submitted_ms = _submitted_ms(run, [*(earlier.ended_ms for earlier in known), *shared_ms], arrival_ms)
        after = [earlier for earlier in known if earlier.ended_ms <= submitted_ms]
        # Within one Spark job all edges are known, so only what ended before the job began can be hidden.
        begun_ms = (
            submitted_ms
            if run.attempt.number or run.attempt.job_ms is None
            else min(submitted_ms, run.attempt.job_ms)
        )
        after += _hidden_parent(by_end, after, begun_ms)
        ends_ms = [
            *(earlier.ended_ms for earlier in after),
            *(min(time_ms, submitted_ms) for time_ms in shared_ms),
        ]
        sets[run.index] = _task_set(run, after, max([arrival_ms, *ends_ms]), submitted_ms, arrival_ms)
        by_stage[stage].append(run)
        bisect.insort(by_end, run, key=lambda earlier: earlier.ended_ms)
    return [sets[index] for index in sorted(sets)]


def _end_ms(attempt: StageAttempt, tasks: Sequence[TaskAttempt], query_end_ms: int) -> int:
    """When the attempt ended. A task that is being killed may outlive it, but nothing waits for that."""
    successes_ms = [task.finish_ms for task in tasks if task.succeeded and not attempt.has_failed]
    completed_ms = min(attempt.completed_ms or query_end_ms, max(successes_ms, default=query_end_ms))
    released_ms = max(task.release_ms for task in tasks)
    return max(tasks[0].launch_ms, min(released_ms, completed_ms, query_end_ms))


def _number(attempts: Sequence[_AttemptRun], stages: Sequence[int]) -> None:
    """Number the first attempts as their stages are, and the others after them."""
    firsts = {run.attempt.stage: run for run in reversed(attempts)}
    for index, run in enumerate(dict.fromkeys([*(firsts[stage] for stage in stages), *attempts])):
        run.index = index


def _submitted_ms(run: _AttemptRun, parents_ends_ms: Sequence[int], arrival_ms: int) -> int:
    """When the attempt was submitted. Where the log does not say, it was as soon as it could be."""
    ends_ms = [end_ms for end_ms in parents_ends_ms if end_ms <= run.started_ms]
    if (submitted_ms := run.attempt.submitted_ms) is None:
        submitted_ms = max([run.attempt.job_ms or arrival_ms, *ends_ms])
    return max(arrival_ms, min(submitted_ms, run.started_ms))


def _hidden_parent(
    by_end: Sequence[_AttemptRun], known: Sequence[_AttemptRun], begun_ms: int
) -> list[_AttemptRun]:
    """The attempt whose end let the driver go on, if that is no known parent: it was waited for too."""
    ended = bisect.bisect_right(by_end, begun_ms, key=lambda run: run.ended_ms)
    if ended and all(run.ended_ms < by_end[ended - 1].ended_ms for run in known):
        return [by_end[ended - 1]]
    return []


def _task_set(
    run: _AttemptRun, after: Sequence[_AttemptRun], ready_ms: int, submitted_ms: int, arrival_ms: int
) -> TaskSet:
    holds_ms: list[int] = []
    pauses_ms: list[int] = []
    failed: dict[int, tuple[int, TaskAttempt]] = {}
    previous_launch_ms = submitted_ms
    for task in run.tasks:
        if task.launch_ms > run.ended_ms:
            break
        hold_ms = min(task.release_ms, run.ended_ms) - task.launch_ms
        position, failure = failed.pop(task.index, (0, None))
        # A retry cannot start before the failure, so the two are one longer task, unless it had to queue.
        if (
            failure
            and failure.release_ms <= task.launch_ms
            and task.room_since_ms <= failure.finish_ms + _LONGEST_HANDOVER_MS
        ):
            holds_ms[position] += _idle_ms(task, failure.release_ms) + hold_ms
        else:
            position = len(holds_ms)
            holds_ms.append(hold_ms)
            pauses_ms.append(_idle_ms(task, previous_launch_ms))
            previous_launch_ms = task.launch_ms
        if not task.succeeded:
            failed[task.index] = position, task
    return TaskSet(
        task_ms=holds_ms,  # type: ignore[arg-type]
        pause_ms=pauses_ms,  # type: ignore[arg-type]
        after=[parent.index for parent in after],
        delay_ms=min(submitted_ms - ready_ms, MAX_DURATION_MS),
        task_slots=max(task.slots for task in run.tasks),
        spark_job=run.attempt.job,
        spark_stage=run.attempt.stage,
        submitted_ms=submitted_ms - arrival_ms,
        started_ms=run.started_ms - arrival_ms,
        ended_ms=run.ended_ms - arrival_ms,
    )


def _idle_ms(task: TaskAttempt, next_in_line_ms: int) -> int:
    """For how long Spark could have launched the task on the executor that it got, and did not."""
    return min(max(0, task.launch_ms - max(next_in_line_ms, task.room_since_ms)), MAX_DURATION_MS)
