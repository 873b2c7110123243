"""The trainer's side of its agent processes."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from spark_env.errors import InputError, RunError

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")

_ATTEMPTS = 4
_POLL_S, _EXIT_WAIT_S = 0.1, 3
_AGENT_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",  # No faster on layers this small.
    # Without these, glibc hands every freed tensor back to the kernel and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


class Interrupted(Exception):
    """The run was asked to stop."""


class AgentsFailed(RunError):
    """One task killed every agent that tried it."""


class _Agent:
    """A fresh interpreter, since TensorFlow does not survive a fork. It never imports the user's script."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._needs_setup = True
        self.process: subprocess.Popen[Any] = subprocess.Popen(
            [sys.executable, "-P", "-m", "decima.training.agent"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _AGENT_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the trainer alone.
        )

    def call(self, setup: object, task: object) -> Any:
        assert self.process.stdin and self.process.stdout
        for message in (setup, task) if self._needs_setup else (task,):
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
        self.process.stdin.flush()
        self._needs_setup = False
        return pickle.load(self.process.stdout)

    def end(self) -> str:
        """Return how it ended, with the last that it printed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_EXIT_WAIT_S)  # One that is on its way out keeps its own exit status.
        with contextlib.suppress(OSError), self.process:
            self.process.kill()
        with self._log:
            self._log.seek(0)
            last_lines = self._log.read().decode(errors="replace").splitlines()[-15:]
        return "\n".join([f"exit status {self.process.wait()}", *last_lines])


class Agents:
    """Runs pure functions of (setup, argument). A task whose agent dies is run again on a new one."""

    def __init__(
        self,
        setup: object,
        count: int,
        stop: threading.Event | None = None,
        notify: Callable[[str], None] = print,
    ) -> None:
        self._setup, self._stop, self._notify = setup, stop or threading.Event(), notify
        self._threads = ThreadPoolExecutor(count)
        self._closing, self._lock = False, threading.Lock()
        self._agents = [_Agent() for _ in range(count)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(count):
            self._idle.put(index)

    @property
    def process_ids(self) -> list[int]:
        return [agent.process.pid for agent in self._agents]

    def map(
        self,
        function: Callable[[Any, _Argument], _Result],
        arguments: Sequence[_Argument],
        size: Callable[[_Argument], float] = lambda _: 0,
    ) -> list[_Result]:
        """Results in the order of the arguments. The largest start first, so that agents finish together."""
        order = list(range(len(arguments)))
        if len(self._agents) > 1:
            order.sort(key=lambda index: -size(arguments[index]))
        futures = {index: self._threads.submit(self._run, (function, arguments[index])) for index in order}
        while not self._stop.is_set():
            done, pending = wait(futures.values(), _POLL_S, FIRST_EXCEPTION)
            results = {future: future.result() for future in done}
            if not pending:
                return [results[futures[index]] for index in range(len(arguments))]
        raise Interrupted

    def _run(self, task: object) -> Any:
        index = self._idle.get()
        try:
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    reply = self._agents[index].call(self._setup, task)
                except (OSError, EOFError, pickle.UnpicklingError):
                    ending = self._replace(index)
                    if attempt < _ATTEMPTS:
                        self._notify(f"an agent died ({ending.splitlines()[0]}); running its work again")
                    continue
                if isinstance(reply, InputError):
                    raise reply
                return reply
            raise AgentsFailed(f"{_ATTEMPTS} agents in turn died on the same work, the last with {ending}")
        finally:
            self._idle.put(index)

    def _replace(self, index: int) -> str:
        with self._lock:
            if self._closing or self._stop.is_set():
                raise Interrupted
            ending = self._agents[index].end()
            self._agents[index] = _Agent()
        return ending

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closing = True
            for agent in self._agents:
                agent.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for agent in self._agents:
            agent.end()
