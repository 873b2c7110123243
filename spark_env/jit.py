"""The one place that owns numba's options and its cache.

Compiled code cannot allocate: without reference counting, passing the simulator's arrays to a function
costs a twentieth as much. Callers hand in every array that a kernel writes to.
"""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

Record: TypeAlias = Any
"""One element of a numpy record array. Kernels read and write its fields as attributes."""
Records: TypeAlias = Any
"""A numpy record array."""

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_HERE = Path(__file__).parent
_SHARED_KERNEL_FOLDERS = (_HERE, _HERE / "simulator", _HERE / "heuristics")


def kernel(function: _Function) -> _Function:
    """Make a function callable from compiled code."""
    return cast(_Function, register_jitable(**_OPTIONS)(function))


def inlined_kernel(function: _Function) -> _Function:
    """A kernel that runs so often that a call would cost more than its body."""
    return cast(_Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def array_view(function: _Function) -> _Function:
    """A kernel that returns a slice. It is pasted into its callers, as a call cannot return one."""
    return cast(_Function, numba.njit(inline="always")(function))


def entry_point(function: _Function) -> _Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    # With no writable folder anywhere, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _SourceKeyedCache(function)
    return cast(_Function, dispatcher)


@functools.cache
def _source_digest(own_folder: Path) -> str:
    digest = hashlib.sha256(f"boundscheck={numba.config.BOUNDSCHECK}".encode())
    for folder in (*_SHARED_KERNEL_FOLDERS, own_folder):
        for source in sorted(folder.glob("*.py")):
            # Only a module that imports this one can hold a kernel or a record's layout.
            if __name__.encode() in (text := source.read_bytes()) or source == Path(__file__):
                digest.update(text)
    return digest.hexdigest()


class _SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    """numba's own cache watches only the defining file, and would run stale code of callees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _source_digest(Path(inspect.getfile(function)).parent)
        # The stamp is in the file name too, so that processes with different sources never mix files.
        self._cache_file = IndexDataCacheFile(
            self._cache_path, f"{self._impl.filename_base}-{stamp[:12]}", stamp
        )

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # A damaged cache file fails in many ways, and all mean: compile again.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
