"""The settings of dynamic allocation, under Spark's own names and with its defaults."""

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from spark_env.cluster.spark_time import spark_time_ms
from spark_env.support.errors import InputError, shown
from spark_env.support.limits import MAX_EXECUTORS
from spark_env.support.settings import refuse_unknown

PREFIX = "spark.dynamicAllocation."


class Allocation(NamedTuple):
    min_executors: int
    max_executors: int
    initial_executors: int
    ratio: float
    backlog_ms: int
    sustained_backlog_ms: int
    idle_ms: int


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("a whole number")
    return min(int(text), MAX_EXECUTORS)


def _ratio(text: str) -> float:
    if not (re.fullmatch(r"\d*\.?\d+", text) and 0 < float(text) <= 1):
        raise ValueError("a number above 0 and at most 1")
    return float(text)


def _time_ms(text: str) -> int:
    if (time_ms := spark_time_ms(text, "s")) is None:
        raise ValueError("a time such as 60s or 2min")
    return time_ms


_READERS: dict[str, Callable[[str], float]] = {
    "minExecutors": _count,
    "maxExecutors": _count,
    "initialExecutors": _count,
    "executorAllocationRatio": _ratio,
    "schedulerBacklogTimeout": _time_ms,
    "sustainedSchedulerBacklogTimeout": _time_ms,
    "executorIdleTimeout": _time_ms,
}
_NAMES_BY_LOWER_CASE = {name.lower(): name for name in _READERS}


def read_allocation(settings: Sequence[str]) -> Allocation:
    """Read entries such as `minExecutors=2`, with or without Spark's prefix. The last of a name counts."""
    values = dict(map(_read_entry, settings))
    fewest, most = int(values.get("minExecutors", 0)), int(values.get("maxExecutors", MAX_EXECUTORS))
    if most < max(1, fewest):
        raise InputError(f"maxExecutors is {most:,}, but must be at least 1 and at least minExecutors")
    backlog_ms = int(values.get("schedulerBacklogTimeout", 1000))
    return Allocation(
        fewest,
        most,
        initial_executors=max(fewest, int(values.get("initialExecutors", 0))),
        ratio=values.get("executorAllocationRatio", 1.0),
        backlog_ms=backlog_ms,
        sustained_backlog_ms=max(1, int(values.get("sustainedSchedulerBacklogTimeout", backlog_ms))),
        idle_ms=int(values.get("executorIdleTimeout", 60_000)),
    )


def _read_entry(entry: str) -> tuple[str, float]:
    name, equals, text = (part.strip() for part in entry.partition("="))
    if not equals:
        raise InputError(f"allocation_settings takes entries such as minExecutors=2, not {shown(entry)}")
    name = _NAMES_BY_LOWER_CASE.get(name.lower().removeprefix(PREFIX.lower()), name.removeprefix(PREFIX))
    if name.startswith(("cachedExecutor", "shuffleTracking")):
        raise InputError(
            f"{shown(name)} is not modelled: no executor is kept for cached blocks or shuffle output"
        )
    refuse_unknown([name], _READERS)
    try:
        return name, _READERS[name](text)
    except ValueError as expected:
        raise InputError(f"{name} must be {expected}, not {shown(text)}") from None


def recorded_settings(properties: Mapping[str, str]) -> dict[str, str]:
    """Pick the application's properties that are usable here. Spark checks none while they are off."""
    found = {name: properties[PREFIX + name] for name in _READERS if PREFIX + name in properties}
    instances, initial = properties.get("spark.executor.instances", ""), found.get("initialExecutors", "")
    if properties.get(f"{PREFIX}enabled", "").lower() == "true" and instances.isdecimal():
        found["initialExecutors"] = str(max(int(instances), int(initial) if initial.isdecimal() else 0))
    usable = with_defaults((), [f"{name}={text}" for name, text in found.items()])
    return dict(entry.split("=", 1) for entry in usable)


def with_defaults(entries: Sequence[str], defaults: Sequence[str]) -> tuple[str, ...]:
    """Add those defaults that are valid and that the entries neither name nor contradict."""
    named, kept = dict(map(_read_entry, entries)), list(entries)
    for default in defaults:
        with contextlib.suppress(InputError):
            read_allocation([*kept, default])
            if _read_entry(default)[0] not in named:
                kept.append(default)
    return tuple(kept)
