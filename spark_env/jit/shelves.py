"""Lets one compiled call work on many values of one type, such as simulations.

numba's own lists count references, which our kernels do not. A shelf holds each value as compiled code sees
it, which is a row of pointers, and keeps the Python objects that those point to alive.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from spark_env.jit import entry_point, type_key

_Value = TypeVar("_Value")
_WORD_BYTES = 8


class Shelf(Generic[_Value]):
    """Pass `rows` and `like` to an entry point, in which `taken(rows, place, like)` gives a value."""

    def __init__(self, values: Sequence[_Value]) -> None:
        self.values, self.like = list(values), values[0]
        self.rows = np.zeros((len(values), _words_of(self.like)), np.int64)
        self._type = type_key(self.like)
        for place, value in enumerate(values):
            self.put(place, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the rows would point into the original's values, or into another process."""
        return type(self), (self.values,)

    def put(self, place: int, value: _Value) -> None:
        if type_key(value) != self._type:
            raise TypeError("all values on a shelf must have one compiled type")
        self.values[place] = value
        _put(self.rows, place, value)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = builder.mul(arguments[1], builder.extract_value(rows.shape, 1))
    return builder.bitcast(builder.gep(rows.data, [offset]), arguments[2].type.as_pointer())


def _load(_typing_context: Any, rows: Any, place: Any, like: Any) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments))

    return like(rows, types.intp, like), generate


def _store(_typing_context: Any, rows: Any, place: Any, value: Any) -> tuple[Any, Callable[..., None]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments))

    return types.void(rows, types.intp, value), generate


def _size(_typing_context: Any, value: Any) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, _builder: Any, _signature: Any, arguments: Any) -> Any:
        return cgutils.intp_t(context.get_abi_sizeof(arguments[0].type))

    return types.intp(value), generate


taken: Callable[[NDArray[np.int64], int, Any], Any] = intrinsic(_load)
_stored, _bytes_of = intrinsic(_store), intrinsic(_size)


@entry_point
def _put(rows: NDArray[np.int64], place: int, value: Any) -> None:
    _stored(rows, place, value)


@entry_point
def _words_of(value: Any) -> int:
    return -(-_bytes_of(value) // _WORD_BYTES)
