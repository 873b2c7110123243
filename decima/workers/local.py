"""The trainer's side of its agent processes."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any, Self

import psutil

from decima.workers.messages import Failure, pack, unpack_result
from decima.workers.pool import POLL_S, AgentsFailed, Argument, Interrupted, Result, largest_first
from decima.workers.settings import AgentOptions

_ATTEMPTS = 4
_EXIT_WAIT_S = 3
_CHECKS_IN_A_TIMEOUT = 10
AGENT_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",  # No faster on layers this small.
    # Without these, glibc hands every freed tensor back to the kernel and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


class _Agent:
    """A fresh interpreter, since TensorFlow does not survive a fork. It never imports the user's script."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._needs_setup = True
        self.has_hung = False
        self.task_abandoned: threading.Event | None = None
        """The event that abandons the task that it is running, if any."""
        self._cpu_s, self._idle_checks = 0.0, 0
        self.process: subprocess.Popen[Any] = subprocess.Popen(
            [sys.executable, "-P", "-m", "decima.workers.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | AGENT_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the trainer alone.
        )

    def call(self, setup: bytes, task: bytes) -> bytes | Failure | None:
        """Run a task, and return its reply, or None if the process is gone."""
        assert self.process.stdin and self.process.stdout
        self._idle_checks = 0
        try:
            for message in (setup, task) if self._needs_setup else (task,):
                pickle.dump(bytes(message), self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()
            self._needs_setup = False
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return None

    def kill_if_hung(self) -> None:
        """Kill an agent whose task uses no CPU. Checks are counted, not time, as the machine may sleep."""
        with contextlib.suppress(psutil.Error):
            before_s, self._cpu_s = self._cpu_s, sum(psutil.Process(self.process.pid).cpu_times()[:2])
            is_idle = self.task_abandoned is not None and self._cpu_s == before_s
            self._idle_checks = self._idle_checks + 1 if is_idle else 0
            if self._idle_checks >= _CHECKS_IN_A_TIMEOUT:
                self.has_hung = True
                self.process.kill()

    def end(self) -> str:
        """End the process. Return how it ended, with the last that it printed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_EXIT_WAIT_S)  # One that is on its way out keeps its own exit status.
        with contextlib.suppress(OSError), self.process:
            self.process.kill()
        with self._log:
            self._log.seek(0)
            last_lines = self._log.read().decode(errors="replace").splitlines()[-15:]
        status = self.process.wait()
        return "\n".join(["a hang" if self.has_hung else f"exit status {status}", *last_lines])


class Agents:
    """The pool of this machine. A task whose agent dies or hangs is run again on a new one."""

    def __init__(
        self,
        setup: object,
        count: int,
        stop: threading.Event | None = None,
        notify: Callable[[str], None] = print,
        timeout_s: float = AgentOptions.agent_timeout,
    ) -> None:
        self._setup, self._stop, self._notify = pack(setup), stop or threading.Event(), notify
        self._threads = ThreadPoolExecutor(count)
        self._closing, self._lock = threading.Event(), threading.Lock()
        self.busy_s = 0.0
        """The time that agents have had work, added up."""
        self._agents = [_Agent() for _ in range(count)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(count):
            self._idle.put(index)
        threading.Thread(target=self._watch, args=(timeout_s,), daemon=True).start()

    @property
    def count(self) -> int:
        return len(self._agents)

    @property
    def process_ids(self) -> list[int]:
        return [agent.process.pid for agent in self._agents]

    def map(
        self,
        function: Callable[[Any, Argument], Result],
        arguments: Sequence[Argument],
        size: Callable[[Argument], float] = lambda _: 0,
    ) -> list[Result]:
        order = largest_first(arguments, size) if self.count > 1 else range(len(arguments))
        abandoned = threading.Event()
        futures: dict[int, Future[bytes]] = {}
        try:
            for index in order:
                self._raise_if_stopped()
                futures[index] = self._threads.submit(self.run, pack((function, arguments[index])), abandoned)
            pending = set(futures.values())
            while pending:
                self._raise_if_stopped()
                done, pending = wait(pending, POLL_S, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        except BaseException as error:
            self.abandon(abandoned)
            if isinstance(error, Failure):
                raise error.error() from None
            raise
        return [unpack_result(futures[index].result()) for index in range(len(arguments))]

    def run(self, task: bytes, abandoned: threading.Event) -> bytes:
        """The result of a packed task, or b"" if abandoned. A `Failure` abandons all that share the event."""
        index, started = self._idle.get(), time.perf_counter()
        try:
            return self._run_with_retries(index, task, abandoned)
        except Failure:
            self.abandon(abandoned)
            raise
        finally:
            with self._lock:
                self.busy_s += time.perf_counter() - started
            self._idle.put(index)

    def abandon(self, abandoned: threading.Event) -> None:
        """End the tasks that share this event. Compiled code cannot be interrupted, so their agents go."""
        with self._lock:
            abandoned.set()
            for agent in self._agents:
                if agent.task_abandoned is abandoned:
                    agent.process.kill()

    def _run_with_retries(self, index: int, task: bytes, abandoned: threading.Event) -> bytes:
        for attempt in range(1, _ATTEMPTS + 1):
            with self._lock:
                if abandoned.is_set():
                    return b""
                agent = self._agents[index]
                agent.task_abandoned = abandoned
            reply = agent.call(self._setup, task)
            with self._lock:
                if self._closing.is_set():
                    raise Interrupted
                agent.task_abandoned = None
                if reply is None or abandoned.is_set():
                    reply, self._agents[index] = None, _Agent()
            if isinstance(reply, Failure):
                raise reply
            if reply is not None:
                return reply
            ending = agent.end()
            if abandoned.is_set():
                return b""
            if attempt < _ATTEMPTS:
                self._notify(f"an agent was lost to {ending.splitlines()[0]}; running its work again")
        raise Failure.of(
            AgentsFailed(f"{_ATTEMPTS} agents in turn were lost on the same work, the last to {ending}")
        )

    def _raise_if_stopped(self) -> None:
        if self._stop.is_set() or self._closing.is_set():
            raise Interrupted

    def _watch(self, timeout_s: float) -> None:
        while not self._closing.wait(timeout_s / _CHECKS_IN_A_TIMEOUT):
            for agent in self._agents:
                agent.kill_if_hung()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            for agent in self._agents:
                agent.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for agent in self._agents:
            agent.end()
