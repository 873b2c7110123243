"""What a Spark log adds to a job, so that it can be replayed. Each part checks itself when it is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spark_env.support.errors import InputError, shown
from spark_env.support.limits import MAX_ARRIVAL_MS, MAX_DURATION_MS, MAX_EPISODE_STAGES, MAX_EXECUTORS
from spark_env.support.settings import whole_number
from spark_env.workload.durations import NO_SAMPLES, Samples, as_samples

FIFO, FAIR = "FIFO", "FAIR"
DEFAULT_POOL = "default"
_HIGHEST_ID = 2**31 - 1


@dataclass(eq=False)
class RecordedApplication:
    """One Spark application. Its clock starts when its first query is submitted."""

    name: str
    slots: Sequence[Sequence[int]]
    """Pairs of a time and the slots that it had from then on, in time order."""
    mode: str = FIFO
    default_pool_mode: str = FIFO
    """How the `default` pool orders its own stages, unless a pool file says otherwise."""
    executor_slots: int = 1
    """The slots of its usual executor."""
    executor_startup_ms: int | None = None
    """The time from a request for an executor to its first slot, where the log says."""
    dynamic_allocation: bool = False
    allocation_settings: Mapping[str, str] = field(default_factory=dict)
    """Its `spark.dynamicAllocation` properties, without that prefix."""

    def __post_init__(self) -> None:
        _check_text(name=self.name)
        self.slots = tuple(map(_slot_change, _listed("slots", self.slots)))
        times_ms = [time_ms for time_ms, _ in self.slots]
        if not self.slots or times_ms != sorted(times_ms) or not self.slots[-1][1]:
            raise InputError("slots must be in time order, and end with at least one slot")
        for name in ("mode", "default_pool_mode"):
            if getattr(self, name) not in (FIFO, FAIR):
                raise InputError(f"{name} must be {FIFO} or {FAIR}, not {shown(getattr(self, name))}")
        _check_numbers(self, 1, MAX_EXECUTORS, "executor_slots")
        if self.executor_startup_ms is not None:
            _check_numbers(self, 0, MAX_DURATION_MS, "executor_startup_ms")
        if not isinstance(self.allocation_settings, Mapping):
            raise InputError(f"allocation_settings must be an object, not {shown(self.allocation_settings)}")
        _check_text(**self.allocation_settings)

    @property
    def most_slots(self) -> int:
        return max(slots for _, slots in self.slots)


@dataclass(eq=False)
class TaskSet:
    """One attempt at a stage."""

    task_ms: Samples
    """How long each task held its slot, in launch order. A task's failed attempts are part of it."""
    pause_ms: Samples = field(default_factory=lambda: NO_SAMPLES)
    """How long each task was next in line while its executor had a free slot. Empty means never."""
    after: Sequence[int] = ()
    """The query's task sets that had to end first."""
    delay_ms: int = 0
    """What the driver took to submit it after those had ended, or after the query's arrival."""
    task_slots: int = 1
    """The slots that each task takes, which a resource profile can raise."""
    spark_job: int = 0
    spark_stage: int = 0
    # What happened, in ms from the query's arrival. No simulation reads these three.
    submitted_ms: int = 0
    started_ms: int = 0
    ended_ms: int = 0

    def __post_init__(self) -> None:
        self.task_ms = as_samples("task_ms", self.task_ms)
        self.pause_ms = as_samples("pause_ms", self.pause_ms)
        if not len(self.task_ms):
            raise InputError("task_ms needs at least one task")
        if not len(self.pause_ms):
            self.pause_ms = np.zeros_like(self.task_ms)
        if len(self.pause_ms) != len(self.task_ms):
            raise InputError(f"pause_ms has {len(self.pause_ms):,} tasks, and task_ms {len(self.task_ms):,}")
        after = _listed("after", self.after)
        self.after = tuple(sorted({whole_number("after", index, 0, MAX_EPISODE_STAGES) for index in after}))
        _check_numbers(self, 0, MAX_DURATION_MS, "delay_ms")
        _check_numbers(self, 1, MAX_EXECUTORS, "task_slots")
        _check_numbers(self, 0, _HIGHEST_ID, "spark_job", "spark_stage")
        _check_numbers(self, 0, MAX_ARRIVAL_MS, "submitted_ms", "started_ms", "ended_ms")


@dataclass(eq=False)
class RecordedQuery:
    """One query as its application ran it."""

    application: RecordedApplication
    task_sets: Sequence[TaskSet]
    """The first attempt at each of the job's stages, in their order, and then any other attempts."""
    submitted_ms: int = 0
    """When it arrived, on its application's clock."""
    end_delay_ms: int = 0
    """What the driver took to end the query after its last task."""
    pool: str = DEFAULT_POOL
    fingerprint: str | None = None
    """A hash of its SQL plan, by which the plug-in knows it when it runs again."""

    def __post_init__(self) -> None:
        self.task_sets = tuple(self.task_sets)
        if not self.task_sets:
            raise InputError("a query needs at least one task set")
        for index, task_set in enumerate(self.task_sets):
            if task_set.after and task_set.after[-1] >= len(self.task_sets):
                raise InputError(f"task set {index} comes after {task_set.after[-1]}, which the query lacks")
        _check_numbers(self, 0, MAX_ARRIVAL_MS, "submitted_ms")
        _check_numbers(self, 0, MAX_DURATION_MS, "end_delay_ms")
        _check_text(pool=self.pool, fingerprint="" if self.fingerprint is None else self.fingerprint)


def _check_numbers(owner: object, lowest: int, highest: int, *names: str) -> None:
    for name in names:
        setattr(owner, name, whole_number(name, getattr(owner, name), lowest, highest))


def _check_text(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, str):
            raise InputError(f"{name} must be text, not {shown(value)}")


def _listed(name: str, values: Any) -> Sequence[Any]:
    if not isinstance(values, list | tuple):
        raise InputError(f"{name} must be a list, not {shown(values)}")
    return values


def _slot_change(pair: Any) -> tuple[int, int]:
    if len(_listed("each entry of slots", pair)) != 2:
        raise InputError(f"each entry of slots must be a time and a number of slots, not {shown(pair)}")
    time_ms, slots = pair
    return whole_number("a time", time_ms, 0, MAX_ARRIVAL_MS), whole_number("slots", slots, 0, MAX_EXECUTORS)
