"""Counts an application's slots, executor by executor, from the scarcest resource of each."""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from spark_env.importers.spark.events import Application
from spark_env.importers.spark.records import CPUS, Executor
from spark_env.support.limits import MAX_DURATION_MS, MAX_EXECUTORS

# Ten tenths of a core must make ten tasks, whatever the rounding.
_ROUNDING = 1e-9


class Stay(NamedTuple):
    """One executor's time in an application."""

    added_ms: int
    removed_ms: int | None
    slots: int
    startup_ms: int | None = None


def tasks_that_fit(application: Application, executor: Executor, profile: int) -> int | None:
    """How many tasks of a resource profile the executor can run at once. None if the log does not say."""
    if CPUS not in executor.resources:
        return None
    return min(
        # A task's fraction of a GPU must lie on one device.
        int(owned) * _whole(1 / share) if name != CPUS and share < 1 else _whole(owned / share)
        for name, owned, share in _requests(application, executor, profile)
    )


def share_of(application: Application, executor: Executor, profile: int) -> float:
    """How much one such task takes of the executor, going by the resource of which it takes most."""
    shares = (share / owned for _, owned, share in _requests(application, executor, profile) if owned)
    return min(1.0, max(shares, default=1.0)) + _ROUNDING


def _requests(application: Application, executor: Executor, profile: int) -> list[tuple[str, float, float]]:
    """Each resource's name, how much of it the executor has, and how much a task takes."""
    owned = application.executor_resources(executor.profile) | executor.resources
    return [
        (name, owned[name], share)
        for name, share in application.task_resources(profile).items()
        if name in owned
    ]


def _whole(tasks: float) -> int:
    return math.floor(min(tasks, MAX_EXECUTORS) + _ROUNDING)


def slots_of(application: Application, executor: Executor, profiles_run: Collection[int]) -> int | None:
    """A slot is room for the smallest task that the executor is meant for, or has run."""
    fitting = [tasks_that_fit(application, executor, each) for each in {executor.profile, *profiles_run}]
    return None if None in fitting else max(filter(None, fitting), default=0)


def timeline(stays: Iterable[Stay], first_ms: int) -> list[tuple[int, int]]:
    """The slots from each time on, on a clock that starts at `first_ms`."""
    changes: Counter[int] = Counter({0: 0})
    for added_ms, removed_ms, slots, _ in stays:
        changes[max(0, added_ms - first_ms)] += slots
        if removed_ms is not None:
            changes[max(0, added_ms - first_ms, removed_ms - first_ms)] -= slots
    steps, slots = [], 0
    for time_ms, change in sorted(changes.items()):
        if change or not time_ms:
            steps.append((time_ms, slots := slots + change))
    return steps


def most_slots_at_once(stays: Iterable[Stay]) -> int:
    return max(slots for _, slots in timeline(stays, 0))


def usual_startup_ms(stays: Iterable[Stay]) -> int | None:
    times_ms = [each.startup_ms for each in stays if each.startup_ms]
    return min(round(statistics.median(times_ms)), MAX_DURATION_MS) if times_ms else None
