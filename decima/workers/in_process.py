"""The pool with no agents: work runs in the caller's own process, where debuggers and profilers see it."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

from decima.workers.local import AGENT_ENVIRONMENT
from decima.workers.pool import Argument, Interrupted, Result
from spark_env.jit.heartbeat import beat, listening


class InProcess:
    """A pool that is this process. While open, it has an agent's environment, for TensorFlow to read."""

    count = 0
    _has_loaded_tensorflow: ClassVar[bool] = False

    def __init__(
        self, setup: object, stop: threading.Event | None = None, notify: Callable[[str], None] = print
    ) -> None:
        self._setup, self._stop, self._notify = setup, stop or threading.Event(), notify

    def map(
        self,
        function: Callable[[Any, Argument], Result],
        arguments: Sequence[Argument],
        size: Callable[[Argument], float] = lambda _: 0,
    ) -> list[Result]:
        results = []
        with listening(self._stop_if_asked):
            for argument in arguments:
                beat()
                results.append(function(self._setup, argument))
        return results

    def _stop_if_asked(self, _finished_jobs: int) -> None:
        if self._stop.is_set():
            raise Interrupted

    def __enter__(self) -> Self:
        self._came_first = "tensorflow" not in sys.modules
        is_as_in_agents = InProcess._has_loaded_tensorflow or os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "0"
        if not (self._came_first or is_as_in_agents):
            self._notify(
                "this program has already loaded TensorFlow with its own settings, so the weights may "
                "differ by rounding from those of a run with agents"
            )
        self._earlier_environment = {name: os.environ.get(name) for name in AGENT_ENVIRONMENT}
        os.environ.update(AGENT_ENVIRONMENT)
        return self

    def __exit__(self, *_: object) -> None:
        InProcess._has_loaded_tensorflow |= self._came_first and "tensorflow" in sys.modules
        for name, value in self._earlier_environment.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
