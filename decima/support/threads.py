"""Runs compiled work on every core. It releases the interpreter's lock, so threads are enough."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

from decima.support.machine import usable_cores
from spark_env.jit.heartbeat import beat, listening

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")
_POLL_S = 0.1


def map_in_threads(function: Callable[[_Argument], _Result], arguments: Iterable[_Argument]) -> list[_Result]:
    """Call the function on each argument. An error or Ctrl-C ends every thread at its next heartbeat."""
    is_abandoned = threading.Event()

    def stop_if_abandoned(_: int) -> None:
        if is_abandoned.is_set():
            raise CancelledError

    threads = ThreadPoolExecutor(usable_cores())
    try:
        with listening(stop_if_abandoned):
            futures = [threads.submit(copy_context().run, function, argument) for argument in arguments]
        results = []
        for future in futures:
            while not wait([future], _POLL_S).done:
                beat()  # The compiler can be silent for seconds.
            results.append(future.result())
        return results
    finally:
        is_abandoned.set()
        threads.shutdown(wait=False, cancel_futures=True)
