"""Counts an application's slots, executor by executor, from the scarcest resource of each."""

import math
from collections.abc import Collection

from spark_env.importers.spark.application import Application
from spark_env.importers.spark.records import CPUS, Executor
from spark_env.support.limits import MAX_EXECUTORS

# Ten tenths of a core must make ten tasks, whatever the rounding.
_ROUNDING = 1e-9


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
    """Count an executor's slots. A slot is room for the smallest task that it is meant for, or has run."""
    fitting = [
        tasks_that_fit(application, executor, profile) for profile in {executor.profile, *profiles_run}
    ]
    return None if None in fitting else max(filter(None, fitting), default=0)
