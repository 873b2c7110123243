"""Splits a query's recorded time by cause, along the chain of stages that it waited for.

This reads the record alone, so it holds even where the replay is poor.
"""

import heapq
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.workload.recording import RecordedQuery, TaskSet

STRAGGLER_FACTOR = 2
"""A task is a straggler for as long as it outlasts this many times its stage's median."""


class TimeSpent(NamedTuple):
    """A length of time, split by its causes."""

    waiting_s: float = 0.0
    """Waiting for slots that other stages held, or for executors to start."""
    waves_s: float = 0.0
    """Waiting for slots that the stage's own earlier tasks held."""
    tasks_s: float = 0.0
    """One wave of each stage's tasks, which no number of slots shortens."""
    stragglers_s: float = 0.0
    launching_s: float = 0.0
    """A slot was free and Spark did not use it yet, as when it waits for locality."""
    driver_s: float = 0.0
    between_queries_s: float = 0.0
    """The gaps between a script's queries."""


class Step(NamedTuple):
    """One stage of a critical path."""

    stage: int
    """Spark's id for it."""
    tasks: int
    median_task_s: float
    longest_task_s: float
    spent: TimeSpent


def summed(parts: Iterable[TimeSpent]) -> TimeSpent:
    return TimeSpent(*map(sum, zip(*parts, strict=True)))


def critical_path(query: RecordedQuery) -> list[int]:
    """The indices of the task sets that a query waited for, from the first to the one that ended last."""
    return _chain(query.task_sets, [tasks.ended_ms for tasks in query.task_sets])


def steps_of(query: RecordedQuery) -> list[Step]:
    sets, slots = [query.task_sets[index] for index in critical_path(query)], query.application.most_slots
    return [_step(tasks, _spent(tasks, max(1, slots // tasks.task_slots))) for tasks in sets]


def steps_with_endless_slots(query: RecordedQuery) -> list[Step]:
    """The critical path that is left when no task ever waits for a slot."""
    sets, ends_ms = query.task_sets, [0] * len(query.task_sets)
    spent = []
    for tasks in sets:
        longest_ms, launched_ms = int(tasks.task_ms.max()), _alone_ms(tasks.task_ms, None, tasks.pause_ms)
        launching_s = (launched_ms - longest_ms) / 1000
        spent.append(
            TimeSpent(tasks_s=longest_ms / 1000, launching_s=launching_s, driver_s=tasks.delay_ms / 1000)
        )
    for index in TopologicalSorter(dict(enumerate(tasks.after for tasks in sets))).static_order():
        ready_ms = max((ends_ms[parent] for parent in sets[index].after), default=0)
        ends_ms[index] = ready_ms + round(1000 * sum(spent[index]))
    return [_step(sets[index], spent[index]) for index in _chain(sets, ends_ms)]


def spent_on(query: RecordedQuery, steps: Sequence[Step]) -> TimeSpent:
    return summed([TimeSpent(driver_s=query.end_delay_ms / 1000), *(step.spent for step in steps)])


def _chain(sets: Sequence[TaskSet], ends_ms: Sequence[int]) -> list[int]:
    chain: list[int] = []
    before: Sequence[int] = range(len(sets))
    while before:
        chain.append(max(reversed(before), key=ends_ms.__getitem__))
        before = sets[chain[-1]].after
    return chain[::-1]


def _step(tasks: TaskSet, spent: TimeSpent) -> Step:
    median_s, longest_s = float(np.median(tasks.task_ms)) / 1000, int(tasks.task_ms.max()) / 1000
    return Step(tasks.spark_stage, len(tasks.task_ms), median_s, longest_s, spent)


def _spent(tasks: TaskSet, slots: int) -> TimeSpent:
    """Take one cause away at a time, and charge it with the time that the stage then saves."""
    even_ms = _without_stragglers(tasks.task_ms, slots)
    lengths_ms = [
        tasks.ended_ms - tasks.submitted_ms,
        _alone_ms(tasks.task_ms, slots, tasks.pause_ms),
        _alone_ms(tasks.task_ms, slots),
        _alone_ms(even_ms, slots),
        _alone_ms(even_ms, None),
        0,
    ]
    savings_s = np.diff(-np.minimum.accumulate(lengths_ms)) / 1000
    waiting, launching, stragglers, waves, one_wave = savings_s.tolist()
    return TimeSpent(waiting, waves, one_wave, stragglers, launching, tasks.delay_ms / 1000)


def _without_stragglers(task_ms: NDArray[np.integer], slots: int) -> NDArray[np.integer]:
    usual_ms = np.full(len(task_ms), np.median(task_ms))
    # A whole first wave is often slow while the JVM warms up, and that is no skew.
    usual_ms[:slots] = max(usual_ms[0], np.median(task_ms[:slots]))
    return np.minimum(task_ms, (STRAGGLER_FACTOR * usual_ms).astype(np.int64))


def _alone_ms(
    task_ms: NDArray[np.integer], slots: int | None, pause_ms: NDArray[np.integer] | None = None
) -> int:
    """How long the tasks take in their order, with these slots to themselves."""
    pause_ms = np.zeros_like(task_ms) if pause_ms is None else pause_ms
    if slots is None or len(task_ms) <= slots:
        return int((np.cumsum(pause_ms, dtype=np.int64) + task_ms).max())
    free_ms, launch_ms = [0] * slots, 0
    for length, pause in zip(task_ms.tolist(), pause_ms.tolist(), strict=True):
        launch_ms = max(launch_ms, free_ms[0]) + pause
        heapq.heapreplace(free_ms, launch_ms + length)
    return max(free_ms)
