"""Copies and pickles a simulation of either rule set.

numpy's own copy of a record is cut off from its array, and its pickle forgets that an array is read-only,
which compiled code takes for another type. So both go through bytes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from spark_env.jit import map_arrays

_Simulation = TypeVar("_Simulation", bound=tuple[Any, ...])


def fork(sim: _Simulation) -> _Simulation:
    """Make an independent simulation that plays on exactly as this one would. It shares what never changes.

    It knows the same future: the coming arrivals, and every task's true time. A view of it needs a new
    `read_only`, and a scheduler needs a memory of its own.
    """
    state = map_arrays(
        lambda part: _Bytes.of(part).restored() if part.flags.writeable else part, _trimmed(sim)
    )
    return _with_room_for_spans(state, len(sim.spans))  # type: ignore[attr-defined]


def pickled(sim: Any) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """Give what a simulation's `__reduce__` returns."""
    return _unpickled, (type(sim), tuple(map_arrays(_Bytes.of, _trimmed(sim))), len(sim.spans))


def _unpickled(kind: Any, parts: tuple[Any, ...], room: int) -> Any:
    return _with_room_for_spans(map_arrays(_Bytes.restored, kind(*parts)), room)


@dataclass(frozen=True)
class _Bytes:
    """An array or a record. Its `data` is a bytearray if it may be written to."""

    data: bytes | bytearray
    layout: np.dtype[Any]
    is_record: bool

    @classmethod
    def of(cls, part: Any) -> "_Bytes":
        data = part.tobytes()
        return cls(bytearray(data) if part.flags.writeable else data, part.dtype, isinstance(part, np.void))

    def restored(self) -> Any:
        array = np.frombuffer(self.data, self.layout)
        return array[0] if self.is_record else array


def _trimmed(sim: Any) -> Any:
    """Leave out the unused room for spans, which is tens of megabytes."""
    return sim._replace(spans=sim.spans[: sim.engine["spans"]])


def _with_room_for_spans(sim: Any, room: int) -> Any:
    spans = np.empty(room, sim.spans.dtype)
    spans[: len(sim.spans)] = sim.spans
    return sim._replace(spans=spans)
