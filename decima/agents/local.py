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
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, Self

import psutil

from decima.agents.pool import AgentsFailed, Argument, Interrupted, Result, largest_first
from decima.options import AgentOptions
from spark_env.errors import InputError

_ATTEMPTS = 4
_POLL_S, _EXIT_WAIT_S = 0.1, 3
_LOOKS_IN_A_TIMEOUT = 10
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


class _Agent:
    """A fresh interpreter, since TensorFlow does not survive a fork. It never imports the user's script."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._needs_setup = True
        self.has_work = self.has_hung = False
        self._cpu_s, self._still_looks = 0.0, 0
        self.process: subprocess.Popen[Any] = subprocess.Popen(
            [sys.executable, "-P", "-m", "decima.agents.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _AGENT_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the trainer alone.
        )

    def call(self, setup: object, task: object) -> Any:
        assert self.process.stdin and self.process.stdout
        self.has_work, self._still_looks = True, 0
        for message in (setup, task) if self._needs_setup else (task,):
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
        self.process.stdin.flush()
        self._needs_setup = False
        reply = pickle.load(self.process.stdout)
        self.has_work = False
        return reply

    def kill_if_hung(self) -> None:
        """Work can take any time, but not without CPU. Looks are counted, as the machine may have slept."""
        with contextlib.suppress(psutil.Error):
            before_s, self._cpu_s = self._cpu_s, sum(psutil.Process(self.process.pid).cpu_times()[:2])
            self._still_looks = self._still_looks + 1 if self.has_work and self._cpu_s == before_s else 0
            if self._still_looks >= _LOOKS_IN_A_TIMEOUT:
                self.has_hung = True
                self.process.kill()

    def end(self) -> str:
        """Return how it ended, with the last that it printed."""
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
        self._setup, self._stop, self._notify = setup, stop or threading.Event(), notify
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
        futures = {index: self._threads.submit(self._run, (function, arguments[index])) for index in order}
        while not self._stop.is_set():
            done, pending = wait(futures.values(), _POLL_S, FIRST_EXCEPTION)
            results = {future: future.result() for future in done}
            if not pending:
                return [results[futures[index]] for index in range(len(arguments))]
        raise Interrupted

    def _run(self, task: object) -> Any:
        index, started = self._idle.get(), time.perf_counter()
        try:
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    reply = self._agents[index].call(self._setup, task)
                except (OSError, EOFError, pickle.UnpicklingError):
                    ending = self._replace(index)
                    if attempt < _ATTEMPTS:
                        self._notify(f"an agent was lost to {ending.splitlines()[0]}; running its work again")
                    continue
                if isinstance(reply, InputError):
                    raise reply
                return reply
            raise AgentsFailed(f"{_ATTEMPTS} agents in turn were lost on the same work, the last to {ending}")
        finally:
            with self._lock:
                self.busy_s += time.perf_counter() - started
            self._idle.put(index)

    def _watch(self, timeout_s: float) -> None:
        while not self._closing.wait(timeout_s / _LOOKS_IN_A_TIMEOUT):
            for agent in self._agents:
                agent.kill_if_hung()

    def _replace(self, index: int) -> str:
        with self._lock:
            if self._closing.is_set() or self._stop.is_set():
                raise Interrupted
            ending = self._agents[index].end()
            self._agents[index] = _Agent()
        return ending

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
