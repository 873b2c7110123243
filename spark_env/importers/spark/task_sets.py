"""Turns a query's stage attempts into task sets that can be replayed on any cluster.

No wait for a slot is ever stored. It would make the replay perfect, and every other prediction wrong.
"""

import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx

from spark_env.importers.spark.events import Application
from spark_env.importers.spark.records import StageAttempt, TaskAttempt
from spark_env.importers.spark.slots import StageTasks
from spark_env.support.limits import MAX_DURATION_MS
from spark_env.workload.recording import TaskSet

_LONGEST_HANDOVER_MS = 100


@dataclass(eq=False)
class _Timed:
    """A stage attempt with its tasks, on the log's clock."""

    attempt: StageAttempt
    tasks: Sequence[TaskAttempt]
    ended_ms: int
    index: int = 0
    """Among the query's task sets."""

    @property
    def started_ms(self) -> int:
        return self.tasks[0].launch_ms


def task_sets(
    application: Application,
    tasks_by_attempt: Mapping[StageAttempt, Sequence[TaskAttempt]],
    graph: networkx.DiGraph,
    life_ms: tuple[int, int],
    runs: Mapping[int, StageTasks],
) -> list[TaskSet]:
    """`graph` holds the query's stages in their order, and `life_ms` is when it arrived and ended.

    `runs` are all of the application's stages.
    """
    arrival_ms, end_ms = life_ms
    timed = [
        _Timed(attempt, tasks, _end_ms(attempt, tasks, end_ms))
        for attempt, tasks in tasks_by_attempt.items()
        if arrival_ms <= tasks[0].launch_ms <= end_ms
    ]
    timed.sort(key=lambda each: (each.started_ms, each.ended_ms, each.attempt.stage))
    _number(timed, list(graph))
    sets: dict[int, TaskSet] = {}
    by_stage: dict[int, list[_Timed]] = defaultdict(list)
    by_end: list[_Timed] = []
    for own in timed:
        stage = own.attempt.stage
        parents = graph.predecessors(stage) if stage in graph else application.stages[stage].parents or ()
        known = [each for related in (*parents, stage) for each in by_stage[related]]
        # A replay cannot wait for a parent that another query ran, but that wait is not the driver's either.
        shared_ms = [
            runs[each].end_ms
            for each in application.stages[stage].parents or ()
            if each in runs and each not in graph
        ]
        submitted_ms = _submitted_ms(own, [*(each.ended_ms for each in known), *shared_ms], arrival_ms)
        after = [each for each in known if each.ended_ms <= submitted_ms]
        # Within one Spark job all edges are known, so only what ended before the job began can be hidden.
        begun_ms = (
            submitted_ms
            if own.attempt.number or own.attempt.job_ms is None
            else min(submitted_ms, own.attempt.job_ms)
        )
        after += _hidden_parent(by_end, after, begun_ms)
        ends_ms = [*(each.ended_ms for each in after), *(min(each, submitted_ms) for each in shared_ms)]
        sets[own.index] = _task_set(own, after, max([arrival_ms, *ends_ms]), submitted_ms, arrival_ms)
        by_stage[stage].append(own)
        bisect.insort(by_end, own, key=lambda each: each.ended_ms)
    return [sets[index] for index in sorted(sets)]


def _end_ms(attempt: StageAttempt, tasks: Sequence[TaskAttempt], query_end_ms: int) -> int:
    """A task that is being killed may outlive its stage, but nothing waits for it."""
    successes_ms = [task.finish_ms for task in tasks if task.succeeded and not attempt.has_failed]
    completed_ms = min(attempt.completed_ms or query_end_ms, max(successes_ms, default=query_end_ms))
    released_ms = max(task.release_ms for task in tasks)
    return max(tasks[0].launch_ms, min(released_ms, completed_ms, query_end_ms))


def _number(timed: Sequence[_Timed], stages: Sequence[int]) -> None:
    firsts = {each.attempt.stage: each for each in reversed(timed)}
    for index, each in enumerate(dict.fromkeys([*(firsts[stage] for stage in stages), *timed])):
        each.index = index


def _submitted_ms(own: _Timed, parents_ends_ms: Sequence[int], arrival_ms: int) -> int:
    """Where the log does not say, it was as soon as it could be."""
    ends_ms = [each for each in parents_ends_ms if each <= own.started_ms]
    if (submitted_ms := own.attempt.submitted_ms) is None:
        submitted_ms = max([own.attempt.job_ms or arrival_ms, *ends_ms])
    return max(arrival_ms, min(submitted_ms, own.started_ms))


def _hidden_parent(by_end: Sequence[_Timed], known: Sequence[_Timed], begun_ms: int) -> list[_Timed]:
    """The driver went on when something ended. If that was no known parent, it was waiting for it too."""
    ended = bisect.bisect_right(by_end, begun_ms, key=lambda each: each.ended_ms)
    if ended and all(each.ended_ms < by_end[ended - 1].ended_ms for each in known):
        return [by_end[ended - 1]]
    return []


def _task_set(
    own: _Timed, after: Sequence[_Timed], ready_ms: int, submitted_ms: int, arrival_ms: int
) -> TaskSet:
    holds_ms: list[int] = []
    pauses_ms: list[int] = []
    failed: dict[int, tuple[int, TaskAttempt]] = {}
    previous_launch_ms = submitted_ms
    for task in own.tasks:
        if task.launch_ms > own.ended_ms:
            break
        hold_ms = min(task.release_ms, own.ended_ms) - task.launch_ms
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
        after=[each.index for each in after],
        delay_ms=min(submitted_ms - ready_ms, MAX_DURATION_MS),
        task_slots=max(task.slots for task in own.tasks),
        spark_job=own.attempt.job,
        spark_stage=own.attempt.stage,
        submitted_ms=submitted_ms - arrival_ms,
        started_ms=own.started_ms - arrival_ms,
        ended_ms=own.ended_ms - arrival_ms,
    )


def _idle_ms(task: TaskAttempt, next_in_line_ms: int) -> int:
    """For how long Spark could have launched the task on the executor that it got, and did not."""
    return min(max(0, task.launch_ms - max(next_in_line_ms, task.room_since_ms)), MAX_DURATION_MS)
