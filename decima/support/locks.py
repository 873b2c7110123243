"""Locks between processes. The system frees one when its holder is killed."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from decima.support.text import short_hash
from spark_env.support.errors import InputError


@contextmanager
def locked(lock_file: Path, timeout_s: float = -1) -> Iterator[None]:
    """Hold a lock whose file exists only meanwhile. By default, wait for as long as it takes."""
    from filelock import FileLock  # It is slow to import, and --help needs none.

    while True:
        with (
            lock_file.open("ab") as opened,
            FileLock(lock_file, timeout_s) if _can_be_locked(opened.fileno()) else nullcontext(),
        ):
            # The last holder may have removed the file, and a lock on a removed file keeps nobody out.
            if not os.fstat(opened.fileno()).st_nlink:
                continue
            try:
                yield
                return
            finally:
                with suppress(OSError):  # Windows removes no open file.
                    lock_file.unlink()


def _can_be_locked(descriptor: int) -> bool:
    """Whether the file system has locks. Some on clusters do not, and writing there must still work."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        except OSError:
            return False
    return True


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Turn away this user's other commands on this machine that want to write `path`.

    The lock is held throughout the work, so it lies among the temporary files, where a kill may leave it.
    """
    user = os.getuid() if hasattr(os, "getuid") else ""
    name = short_hash(f"{user} {os.path.realpath(path)}")
    with ExitStack() as held:
        try:
            held.enter_context(locked(Path(tempfile.gettempdir(), f"decima-{name}.lock"), timeout_s=0))
        except TimeoutError:
            raise InputError(
                f"{path}: another command is writing it; wait for that one, or write somewhere else"
            ) from None
        yield
