"""A Dask worker's side. It hands its tasks to local agents, so they compute exactly as in a local run."""

import functools
import hashlib
import pickle
import platform
import threading
import time
from importlib import metadata
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, get_worker

import decima
import spark_env
from decima.agents.local import Agents
from spark_env.errors import InputError

_IDLE_S = 120
"""A trainer that was killed never says so, and its agents must not stay for good."""


@functools.cache
def versions() -> dict[str, str]:
    """All that decides a result's bytes, apart from the processor."""
    sources = hashlib.sha256()
    for package in (decima, spark_env):
        for path in sorted(Path(str(package.__file__)).parent.rglob("*.py")):
            sources.update(path.read_bytes().replace(b"\r\n", b"\n"))
    libraries = {
        name: metadata.version(name) for name in ("numpy", "numba", "tensorflow", "tensorflow-probability")
    }
    python = ".".join(platform.python_version_tuple()[:2])
    return {
        "decima": decima.__version__,
        "decima's sources": sources.hexdigest()[:12],
        "python": python,
    } | libraries


class AgentsPlugin(WorkerPlugin):  # type: ignore[misc]
    """The scheduler keeps it and gives it to each worker once, also to those that join later."""

    def __init__(self, setup: object, expected: dict[str, str], timeout_s: float) -> None:
        # As bytes, it can cross to a worker of another version, which can then say so.
        self._setup, self._expected, self._timeout_s = pickle.dumps(setup), expected, timeout_s
        self._agents: Agents | None = None
        self._running, self._last_used = 0, 0.0

    def setup(self, worker: Any) -> None:
        self._address, self._threads = worker.address, worker.state.nthreads
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._end_idle_agents, daemon=True).start()

    def teardown(self, worker: Any) -> None:
        self._closed.set()

    def check_versions(self) -> None:
        for name, expected in self._expected.items():
            if (found := versions().get(name)) != expected:
                raise InputError(
                    f"the Dask worker {self._address} has {name} {found}, and this machine {expected}"
                )

    def run(self, task: bytes) -> Any:
        self.check_versions()
        with self._lock:
            agents = self._agents = self._agents or Agents(
                pickle.loads(self._setup), self._threads, timeout_s=self._timeout_s
            )
            self._running += 1
        try:
            function, argument = pickle.loads(task)
            return agents.map(function, [argument])[0]
        finally:
            with self._lock:
                self._running, self._last_used = self._running - 1, time.monotonic()

    def _end_idle_agents(self) -> None:
        is_closed = False
        while not is_closed:
            is_closed = self._closed.wait(_IDLE_S / 4)
            with self._lock:
                is_idle = not self._running and time.monotonic() - self._last_used > _IDLE_S
                if self._agents and (is_closed or is_idle):
                    self._agents.close()
                    self._agents = None


def run_task(plugin_name: str, task: bytes) -> Any:
    return get_worker().plugins[plugin_name].run(task)


def check_worker(plugin_name: str, dask_worker: Any) -> None:
    if plugin_name in dask_worker.plugins:  # One that is just joining is checked with its first task.
        dask_worker.plugins[plugin_name].check_versions()
