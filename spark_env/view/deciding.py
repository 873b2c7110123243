"""Calls a compiled scheduler, `decide(view, memory)`, from Python or from a world's compiled loop."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from spark_env.jit import address_of, caller_by_address, entry_point, inlined_kernel, type_key
from spark_env.view.layout import NONE, Answer, ClusterView, read_only

Decide: TypeAlias = Callable[[ClusterView, Any], Answer]
"""A kernel. It is called only when there is a candidate, and writes to nothing but its memory."""

_SOME_ANSWER = Answer(NONE, 1)
_addresses: dict[tuple[Decide, bytes], int] = {}

decide_at: Callable[[int, ClusterView, Any], Answer] = caller_by_address(_SOME_ANSWER)


@inlined_kernel
def answer_of(row: Any, executors: Any, exec_class: Any) -> Answer:
    """Make an answer of the one compiled type that all must have, whatever the widths of these integers."""
    return Answer(np.int64(row), np.int64(executors), np.int64(exec_class))  # type: ignore[arg-type]


@functools.cache
def compiled(decide: Decide) -> Decide:
    """Compile a scheduler by itself, so that a run pays only for those that it uses."""
    return entry_point(decide)


def decider_address(decide: Decide, view: ClusterView, memory: Any) -> int:
    """Say where `decide_at` finds the scheduler's code for a memory of this type."""
    key = decide, type_key(memory)
    if key not in _addresses:
        _addresses[key] = address_of(compiled(decide), (read_only(view), memory), _SOME_ANSWER)
    return _addresses[key]
