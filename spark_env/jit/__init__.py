"""The one place that owns numba's options.

Compiled code cannot allocate: without reference counting, passing the simulator's arrays to a function
costs a twentieth as much. Callers hand in every array that a kernel writes to.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from spark_env.jit.cache import SourceKeyedCache, source_digest, watch_compiling
from spark_env.jit.pipelines import ENTRY_POINT, INLINED_KERNEL, KERNEL

Record: TypeAlias = Any
"""One element of a numpy record array. Kernels read and write its fields as attributes."""
Records: TypeAlias = Any
"""A numpy record array."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Value = TypeVar("_Value")

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

watch_compiling()


def record(**fields: Any) -> np.dtype[np.void]:
    """Lay out a record with these fields and their numpy types."""
    return np.dtype(list(fields.items()), align=True)


def new_record(layout: np.dtype[np.void], **values: Any) -> Record:
    """Make a record that stands alone. Fields that are not given are 0."""
    records = np.zeros(1, layout)
    for name, value in values.items():
        records[name] = value
    return records[0]


def map_arrays(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to every array and record in named tuples, however they are nested."""
    return (
        value._make(map_arrays(change, part) for part in value) if hasattr(value, "_make") else change(value)
    )


def frozen(value: _Value) -> _Value:
    """Give a read-only window on an array, on a `new_record`, or on all those in a named tuple."""

    def freeze(part: Any) -> Any:
        is_record = isinstance(part, np.void)
        window = (part.base if is_record else part).view()
        window.flags.writeable = False
        return window[0] if is_record else window

    return cast(_Value, map_arrays(freeze, value))


def kernel(function: _Function) -> _Function:
    """Make a function callable from compiled code."""
    source_digest(function.__module__)  # Now, while the files are still what was imported.
    return cast(_Function, register_jitable(pipeline_class=KERNEL, **_OPTIONS)(function))


def inlined_kernel(function: _Function) -> _Function:
    """Make a kernel that is pasted into its callers, as a call would cost more than its body."""
    return cast(_Function, register_jitable(pipeline_class=INLINED_KERNEL, **_OPTIONS)(function))


def array_view(function: _Function) -> _Function:
    """Make a kernel that returns a slice. numba pastes it into its callers, as a call cannot return one."""
    return cast(_Function, numba.njit(inline="always")(function))


@inlined_kernel
def at(array: Any, index: int) -> Any:
    """Give `array[index]` without the test for an index that counts from the end, for the innermost loops."""
    return array[np.uint64(index)]


@inlined_kernel
def one_if(condition: bool) -> float:
    """Give `float(condition)`, which numba refuses."""
    return 1.0 if condition else 0.0


def specialises(function: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Decorate what writes the compiled form of `function`, given the types of a call's arguments."""
    return overload(function, jit_options={"pipeline_class": INLINED_KERNEL, **_OPTIONS}, strict=False)


def entry_point(function: _Function) -> _Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    dispatcher = numba.njit(nogil=True, pipeline_class=ENTRY_POINT, **_OPTIONS)(function)
    # With no writable folder anywhere, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = SourceKeyedCache(function)
    return cast(_Function, dispatcher)


def awaits_first_compile(entry: Any) -> bool:
    """Whether an entry point has no machine code yet, and has a place on disk to keep it."""
    return not entry.overloads and isinstance(entry._cache, SourceKeyedCache) and entry._cache.is_empty


def type_key(value: Any) -> bytes:
    """Name a value's compiled type, as numba does at each call. `numba.typeof` would take far longer."""
    return compute_fingerprint(value)


def address_of(entry: Any, arguments: tuple[Any, ...], like_result: Any) -> int:
    """Compile an entry point for such arguments, and say where its code is, for a `caller_by_address`."""
    types = tuple(map(numba.typeof, arguments))
    entry.compile(types)
    compiled = entry.overloads[types]
    if compiled.signature.return_type != numba.typeof(like_result):
        raise TypeError(f"{entry.__name__} returns {compiled.signature.return_type}, not {like_result!r}")
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def caller_by_address(like_result: Any) -> Callable[[int, Any, Any], Any]:
    """Make `call(address, first, second)`, through which one compiled loop serves any compiled function.

    A function passed as an argument would compile the loop again, and miss numba's cache on every run.
    The call checks nothing, so its arguments must have the types that `address_of` was given.
    """
    result_type = numba.typeof(like_result)

    def call(_typing_context: Any, address: Any, first: Any, second: Any) -> tuple[Any, Callable[..., Any]]:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            convention, types = context.call_conv, (first, second)
            pointer = builder.inttoptr(
                arguments[0], convention.get_function_type(result_type, types).as_pointer()
            )
            status, result = convention.call_function(builder, pointer, result_type, types, arguments[1:])
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return result_type(address, first, second), generate

    return intrinsic(call)
