"""Lets a caller watch and stop long work.

Compiled code cannot be interrupted, so episodes and the compiler come back to Python many times a second
and call `beat`. A listener stops the work by raising.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Listener: TypeAlias = Callable[[int], object]
"""A function that is told how many jobs have finished since the last beat."""

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call the listener at each beat of this thread."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


def beat(finished_jobs: int = 0) -> None:
    """Tell this thread's listeners that the work goes on."""
    for listener in _listeners.get():
        listener(finished_jobs)
