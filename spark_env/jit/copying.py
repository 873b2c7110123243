"""Copies records in compiled code. numba's own assignment would move them a byte at a time."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from spark_env.jit import Record, inlined_kernel


def _copy_record(_typing_context: Any, target: Any, source: Any) -> tuple[Any, Callable[..., None]] | None:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        cgutils.raw_memcpy(builder, *arguments, cgutils.intp_t(1), target.size)

    return (types.void(target, source), generate) if target.dtype == source.dtype else None


copy_record: Callable[[Record, Record], None] = intrinsic(_copy_record)


@inlined_kernel
def copy_records(target: Any, source: Any, first: int, end: int) -> None:
    """Copy a range of one record array to the same places in another."""
    for index in range(first, end):
        copy_record(target[index], source[index])
