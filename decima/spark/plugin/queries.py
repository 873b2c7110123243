"""A running query: what Spark has shown of it, and the DAG that is expected from that."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from decima.spark.plugin.earlier_runs import EarlierRun, Match, Parents, narrowed
from decima.spark.plugin.messages import TaskSetStatus

_TASKS_THAT_AN_EXPECTATION_WEIGHS = 2
_SHORTEST_TASK_MS = 1.0


class ExpectedStage(NamedTuple):
    """A stage that has been submitted, or that is expected to be."""

    tasks: int
    task_ms: float
    task_set: TaskSetStatus | None = None
    """Its latest status, or None until it is submitted."""


class ExpectedDag(NamedTuple):
    """The whole of a running query, as a scheduler is shown it."""

    stages: list[ExpectedStage]
    parents: Parents
    submitted: list[int]
    """The stages that have been submitted, in that order."""
    earlier_run: str | None
    """The name of the run that it comes from, or None if it is a guess from the work so far."""

    @property
    def has_tasks_to_launch(self) -> bool:
        return any(stage.task_set and stage.task_set.started < stage.tasks for stage in self.stages)

    @property
    def unstarted_work_ms(self) -> float:
        return sum(
            (stage.tasks - (stage.task_set.started if stage.task_set else 0)) * stage.task_ms
            for stage in self.stages
        )


class LiveQuery:
    """A query's task sets so far, and the earlier runs that it may be repeating."""

    def __init__(self, name: str, number: int, arrival_ms: int) -> None:
        self.name, self.number, self.arrival_ms = name, number, arrival_ms
        self.has_ended = False
        self.task_sets: dict[str, TaskSetStatus] = {}
        self._sets_when_over: dict[str, int] = {}
        """For each task set that is over, how many had been submitted by then."""
        self._matches: list[Match] = []

    @property
    def is_idle(self) -> bool:
        return all(task_set.is_over for task_set in self.task_sets.values())

    def recognise(self, runs: Sequence[EarlierRun]) -> None:
        self._matches = list(map(Match, runs))

    def record(self, status: TaskSetStatus) -> None:
        if status.is_over:  # Whatever it has left undone belongs to a retry, or to nobody.
            tasks = max(1, status.started)
            status = status._replace(tasks=tasks, started=tasks, ended=tasks)
        elif status.ended == status.tasks:  # Spark is about to say so.
            status = status._replace(is_over=True)
        self.task_sets[status.id] = status
        if status.is_over:
            self._sets_when_over.setdefault(status.id, len(self.task_sets))

    def expected_dag(self, usual_task_ms: float) -> ExpectedDag:
        task_sets = list(self.task_sets.values())
        while self._matches and (number := len(self._matches[0].stages)) < len(task_sets):
            over_at = (self._sets_when_over.get(task_set.id, math.inf) for task_set in task_sets[:number])
            finished = [earlier for earlier, sets in enumerate(over_at) if sets <= number]
            self._matches = narrowed(self._matches, task_sets[number].tasks, finished)
        if self._matches and None not in (best := self._matches[0]).stages:
            awaits_stages = len(best.stages) < len(best.run.tasks)
            if not (awaits_stages and self.has_ended):
                return _like_earlier_run(task_sets, best)
        return _from_work_so_far(
            task_sets, usual_task_ms, has_more=not (self.has_ended or task_sets[-1].is_last)
        )


def _like_earlier_run(task_sets: Sequence[TaskSetStatus], match: Match) -> ExpectedDag:
    run, submitted = match.run, [stage for stage in match.stages if stage is not None]
    seen = {
        stage: _expected(task_set, run.task_ms[stage])
        for stage, task_set in zip(submitted, task_sets, strict=True)
    }
    earlier_ms = sum(run.tasks[stage] * run.task_ms[stage] for stage in seen)
    # A query that has been larger than before will probably stay so, though by less.
    growth = math.sqrt(work_of(list(seen.values())) / max(earlier_ms, _SHORTEST_TASK_MS))
    stages = [
        seen.get(stage) or ExpectedStage(tasks, growth * task_ms)
        for stage, (tasks, task_ms) in enumerate(zip(run.tasks, run.task_ms, strict=True))
    ]
    # A submitted stage waits for nothing, whatever the earlier run says.
    parents, over = list(run.parents), set()
    for stage, task_set in zip(submitted, task_sets, strict=True):
        parents[stage] = tuple(parent for parent in parents[stage] if parent in over)
        if task_set.is_over:
            over.add(stage)
    return ExpectedDag(stages, tuple(parents), submitted, run.name)


def _from_work_so_far(
    task_sets: Sequence[TaskSetStatus], usual_task_ms: float, has_more: bool
) -> ExpectedDag:
    """Guess the DAG of an unknown query: its stages so far, and then one with as much work again."""
    started = sum(task_set.started for task_set in task_sets)
    ended = sum(task_set.ended for task_set in task_sets)
    ended_ms = sum(task_set.ended_ms for task_set in task_sets)
    busy_ms = ended_ms + sum(task_set.running_ms for task_set in task_sets)
    task_ms = max(_blend(usual_task_ms, ended_ms, ended), busy_ms / max(1, started))
    stages = [_expected(task_set, task_ms) for task_set in task_sets]
    numbers = list(range(len(stages)))
    if not has_more:
        return ExpectedDag(stages, ((),) * len(stages), numbers, None)
    tasks = sum(stage.tasks for stage in stages)
    rest = ExpectedStage(tasks, work_of(stages) / tasks)
    return ExpectedDag([*stages, rest], (*[()] * len(stages), tuple(numbers)), numbers, None)


def _expected(task_set: TaskSetStatus, expected_ms: float) -> ExpectedStage:
    so_far_ms = (task_set.ended_ms + task_set.running_ms) / max(1, task_set.started)
    task_ms = so_far_ms if task_set.is_over else _blend(expected_ms, task_set.ended_ms, task_set.ended)
    return ExpectedStage(task_set.tasks, max(task_ms, so_far_ms, _SHORTEST_TASK_MS), task_set)


def _blend(expected_ms: float, ended_ms: int, ended: int) -> float:
    weight = _TASKS_THAT_AN_EXPECTATION_WEIGHS
    return (weight * expected_ms + ended_ms) / (weight + ended)


def work_of(stages: Sequence[ExpectedStage]) -> float:
    return sum(stage.tasks * stage.task_ms for stage in stages)
