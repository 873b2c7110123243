"""Standard output and error that outlive their reader, so that `| head` does not stop a command's work."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO


class _Unbreakable:
    """A text stream that goes to the null device once its reader has closed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if hasattr(stream, "reconfigure"):  # A job's name must not crash a terminal that cannot show it.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)

    def write(self, text: str) -> int:
        with self._surviving_the_reader():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._surviving_the_reader():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _surviving_the_reader(self) -> Iterator[None]:
        try:
            yield
        except (BrokenPipeError, ConnectionResetError):
            with Path(os.devnull).open("wb") as null:
                os.dup2(null.fileno(), self._stream.fileno())


@contextmanager
def unbreakable_output() -> Iterator[None]:
    originals = sys.stdout, sys.stderr
    # A stream that was closed before Python started is None.
    wrapped: list[Any] = [stream and _Unbreakable(stream) for stream in originals]
    sys.stdout, sys.stderr = wrapped
    try:
        yield
    finally:
        for stream in filter(None, wrapped):
            stream.flush()
        sys.stdout, sys.stderr = originals
