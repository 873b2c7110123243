"""A stage's task durations: how they may be written, and how missing ones are filled in."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_env.support.errors import InputError, shown
from spark_env.support.limits import MAX_DURATION_MS, MAX_EXECUTORS
from spark_env.support.settings import is_number, whole_number

Samples: TypeAlias = NDArray[np.int32]
Levels: TypeAlias = dict[int, Samples]
"""Samples in ms by level (executors in the job when they were measured), lowest level first."""
Duration: TypeAlias = float | Sequence[float] | NDArray[Any] | Mapping[Any, Any]
"""A number, a list of samples, or a map from level to either."""

NO_SAMPLES: Samples = np.empty(0, np.int32)


def as_levels(name: str, duration: Duration | None) -> Levels:
    if duration is None:
        return {}
    if not isinstance(duration, Mapping):
        samples = as_samples(name, duration)
        return {1: samples} if len(samples) else {}
    levels = {_level(name, level): as_samples(name, samples) for level, samples in duration.items()}
    if len(levels) < len(duration):
        raise InputError(f"{name} lists one level twice")
    return dict(sorted(levels.items())) if any(map(len, levels.values())) else {}


def _level(name: str, level: Any) -> int:
    if isinstance(level, str) and level.strip().removesuffix(".0").isdecimal():
        level = float(level)
    return whole_number(f"a level of {name}", level, 1, MAX_EXECUTORS)


def as_samples(name: str, samples: Any) -> Samples:
    values = samples if isinstance(samples, list | tuple | np.ndarray) else [samples]
    try:
        # Checking types first keeps numpy from reading true as 1, or "5" as 5.
        if isinstance(values, np.ndarray) or all(map(_is_number_type, set(map(type, values)))):
            array = np.asarray(values, np.float64).reshape(-1)
            if not len(array) or 0 <= array.min() <= array.max() <= MAX_DURATION_MS:
                return np.rint(array).astype(np.int32)
    except (OverflowError, ValueError):
        pass
    bad = next((ms for ms in values if not (is_number(ms) and 0 <= ms <= MAX_DURATION_MS)), samples)
    raise InputError(f"{name} must hold durations from 0 to {MAX_DURATION_MS:,} ms, not {shown(bad)}")


def _is_number_type(kind: type) -> bool:
    return kind is not bool and issubclass(kind, int | float | np.integer | np.floating)


def fill_missing(
    cold: Levels, first: Levels, steady: Levels, warmup_delay: int
) -> tuple[Levels, Levels, Levels]:
    """Cold, first and steady samples, with every missing kind and every empty level filled."""
    # A first wave that is empty at one level was all cold there, so cold is its closest relative.
    first = _filled(first, cold or steady) if first else _measured(steady or cold)
    warmed_up = {level: samples + warmup_delay for level, samples in first.items()}
    return _filled(cold, warmed_up), first, _filled(steady, first)


def _measured(levels: Levels) -> Levels:
    return {level: samples for level, samples in levels.items() if len(samples)}


def _filled(levels: Levels, fallback: Levels) -> Levels:
    if not levels:
        return fallback
    fallback = _measured(fallback or levels)
    return {
        level: samples if len(samples) else _nearest(fallback, level) for level, samples in levels.items()
    }


def _nearest(levels: Levels, wanted: int) -> Samples:
    return levels[wanted if wanted in levels else min(levels, key=lambda level: abs(level - wanted))]


def nominal_ms(tasks: int, cold: Levels, first: Levels, steady: Levels) -> float:
    """The mean of all samples. Where there are more tasks than samples, the others count as steady."""
    listed = np.concatenate([*cold.values(), *first.values(), *steady.values()])
    unlisted = max(0, tasks - len(listed))
    typical = np.concatenate([*(steady or first or cold).values()]).mean()
    return float((listed.sum(dtype=np.int64) + unlisted * typical) / (len(listed) + unlisted))
