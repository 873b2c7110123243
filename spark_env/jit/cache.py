"""Keeps compiled code on disk for as long as its sources stay the same, and shows when it is being made."""

import contextlib
import functools
import gc
import hashlib
import importlib.util
import re
import site
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile

from spark_env.jit.heartbeat import beat
from spark_env.support.progress import progress_bar

_TOP_LEVEL_IMPORT = re.compile(rb"^(?:from|import) +([\w.]+)", re.MULTILINE)
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


@functools.cache
def source_digest(module_name: str) -> str:
    """Hash a module and all that it imports, libraries apart. Any may hold a constant that it uses."""
    packages = {name.partition(".")[0] for name in (module_name, __name__)}
    sources: dict[str, bytes] = {}
    waiting = [module_name]
    while waiting:
        name = waiting.pop()
        path = getattr(sys.modules.get(name), "__file__", None)
        is_watched = path and (name.partition(".")[0] in packages or not path.startswith(_LIBRARY_FOLDERS))
        if is_watched and name not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    digest = hashlib.sha256(f"boundscheck={numba.config.BOUNDSCHECK}".encode())
    for name in sorted(sources):
        digest.update(sources[name])
    return digest.hexdigest()


@functools.cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """Read a module's source, and list the modules that it imports."""
    module = sys.modules[name]
    source = Path(str(module.__file__)).read_bytes()
    imported = [
        importlib.util.resolve_name(target.decode(), module.__package__)
        for target in _TOP_LEVEL_IMPORT.findall(source)
        if module.__package__ or not target.startswith(b".")
    ]
    # `from package import module` names only the package. A package also holds whatever others have loaded.
    if not hasattr(module, "__path__"):
        held = (
            item for value in vars(module).values() for item in (value if type(value) is tuple else [value])
        )
        imported += [item.__name__ for item in held if isinstance(item, ModuleType)]
    return source, imported


class SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    """A cache keyed by `source_digest`. numba's watches only the defining file, and misses its callees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = source_digest(function.__module__)
        # The stamp is in the file name too, so that processes with different sources never mix files.
        self._cache_file = IndexDataCacheFile(
            self._cache_path, f"{self._impl.filename_base}-{stamp[:12]}", stamp
        )

    @property
    def is_empty(self) -> bool:
        return not Path(self._cache_file._index_path).exists()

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


class _CompilerWatcher(event.Listener):  # type: ignore[misc]
    """Shows a bar while an entry point compiles, and beats for each of its kernels."""

    def __init__(self) -> None:
        self._until_compiled = contextlib.ExitStack()

    def on_start(self, compiling: Any) -> None:
        if isinstance(compiling.data["dispatcher"]._cache, SourceKeyedCache):
            self._until_compiled.enter_context(progress_bar("compiling, on this machine's first run only"))
            # Collecting garbage among the compiler's millions of objects would take a tenth of its time.
            self._until_compiled.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        else:
            beat()

    def on_end(self, compiling: Any) -> None:
        if isinstance(compiling.data["dispatcher"]._cache, SourceKeyedCache):
            self._until_compiled.close()


def watch_compiling() -> None:
    event.register("numba:compile", _CompilerWatcher())
