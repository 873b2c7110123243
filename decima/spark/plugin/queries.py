"""A running query: what Spark has shown of it, and the DAG that is expected from that."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from decima.spark.plugin.earlier_runs import EarlierRun, Match, Parents, narrowed
from decima.spark.plugin.messages import TaskSetNews

_TASKS_THAT_AN_EXPECTATION_WEIGHS = 2
_SHORTEST_TASK_MS = 1.0


class ExpectedStage(NamedTuple):
    tasks: int
    task_ms: float
    task_set: TaskSetNews | None = None
    """None until it is submitted."""


class ExpectedDag(NamedTuple):
    stages: list[ExpectedStage]
    parents: Parents
    submitted: list[int]
    """Those stages, in the order of their submission."""
    like: str | None
    """The earlier run that it comes from, or None if it is a guess from the work so far."""

    @property
    def has_tasks_to_launch(self) -> bool:
        return any(each.task_set and each.task_set.started < each.tasks for each in self.stages)

    @property
    def unstarted_work_ms(self) -> float:
        return sum(
            (each.tasks - (each.task_set.started if each.task_set else 0)) * each.task_ms
            for each in self.stages
        )


class LiveQuery:
    def __init__(self, name: str, number: int, arrival_ms: int) -> None:
        self.name, self.number, self.arrival_ms = name, number, arrival_ms
        self.has_ended = False
        self.task_sets: dict[str, TaskSetNews] = {}
        self._sets_when_over: dict[str, int] = {}
        """For each task set that is over, how many had been submitted by then."""
        self._matches: list[Match] = []

    @property
    def is_idle(self) -> bool:
        return all(each.is_over for each in self.task_sets.values())

    def recognise(self, runs: Sequence[EarlierRun]) -> None:
        self._matches = list(map(Match, runs))

    def take(self, news: TaskSetNews) -> None:
        if news.is_over:  # Whatever it has left undone belongs to a retry, or to nobody.
            tasks = max(1, news.started)
            news = news._replace(tasks=tasks, started=tasks, ended=tasks)
        elif news.ended == news.tasks:  # Spark is about to say so.
            news = news._replace(is_over=True)
        self.task_sets[news.id] = news
        if news.is_over:
            self._sets_when_over.setdefault(news.id, len(self.task_sets))

    def expected_dag(self, usual_task_ms: float) -> ExpectedDag:
        task_sets = list(self.task_sets.values())
        while self._matches and (number := len(self._matches[0].stages)) < len(task_sets):
            over_at = (self._sets_when_over.get(each.id, math.inf) for each in task_sets[:number])
            finished = [earlier for earlier, sets in enumerate(over_at) if sets <= number]
            self._matches = narrowed(self._matches, task_sets[number].tasks, finished)
        if self._matches and None not in (best := self._matches[0]).stages:
            awaits_stages = len(best.stages) < len(best.run.tasks)
            if not (awaits_stages and self.has_ended):
                return _like_earlier_run(task_sets, best)
        return _from_work_so_far(
            task_sets, usual_task_ms, has_more=not (self.has_ended or task_sets[-1].is_last)
        )


def _like_earlier_run(task_sets: Sequence[TaskSetNews], match: Match) -> ExpectedDag:
    run, submitted = match.run, [each for each in match.stages if each is not None]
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
        parents[stage] = tuple(each for each in parents[stage] if each in over)
        if task_set.is_over:
            over.add(stage)
    return ExpectedDag(stages, tuple(parents), submitted, run.name)


def _from_work_so_far(task_sets: Sequence[TaskSetNews], usual_task_ms: float, has_more: bool) -> ExpectedDag:
    """What is still to come is taken to be as much again, in one stage after all the others."""
    started = sum(each.started for each in task_sets)
    busy_ms = sum(each.ended_ms + each.running_ms for each in task_sets)
    own_task_ms = _blend(
        usual_task_ms, sum(each.ended_ms for each in task_sets), sum(each.ended for each in task_sets)
    )
    own_task_ms = max(own_task_ms, busy_ms / max(1, started))
    stages = [_expected(each, own_task_ms) for each in task_sets]
    numbers = list(range(len(stages)))
    if not has_more:
        return ExpectedDag(stages, ((),) * len(stages), numbers, None)
    tasks = sum(each.tasks for each in stages)
    rest = ExpectedStage(tasks, work_of(stages) / tasks)
    return ExpectedDag([*stages, rest], (*[()] * len(stages), tuple(numbers)), numbers, None)


def _expected(task_set: TaskSetNews, expected_ms: float) -> ExpectedStage:
    so_far_ms = (task_set.ended_ms + task_set.running_ms) / max(1, task_set.started)
    task_ms = so_far_ms if task_set.is_over else _blend(expected_ms, task_set.ended_ms, task_set.ended)
    return ExpectedStage(task_set.tasks, max(task_ms, so_far_ms, _SHORTEST_TASK_MS), task_set)


def _blend(expected_ms: float, ended_ms: int, ended: int) -> float:
    weight = _TASKS_THAT_AN_EXPECTATION_WEIGHS
    return (weight * expected_ms + ended_ms) / (weight + ended)


def work_of(stages: Sequence[ExpectedStage]) -> float:
    return sum(each.tasks * each.task_ms for each in stages)
