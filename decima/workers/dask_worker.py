"""A Dask worker's side. It hands its tasks to local agents, so they compute exactly as in a local run."""

import functools
import hashlib
import platform
import threading
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, get_worker

from decima.support.version import __version__
from decima.workers.dask_scheduler import is_connected, plugin_name
from decima.workers.local import Agents
from decima.workers.messages import Failure, Packed, pack
from decima.workers.pool import AgentsFailed
from spark_env.support.errors import InputError

_DROPPED = "the Dask cluster dropped this run when its connection broke"


@functools.cache
def versions() -> dict[str, str]:
    """All that decides a result's bytes, apart from the processor."""
    sources = hashlib.sha256()
    for package in ("decima", "spark_env"):
        for path in sorted((Path(__file__).parents[2] / package).rglob("*.py")):
            sources.update(path.read_bytes().replace(b"\r\n", b"\n"))
    libraries = {
        name: metadata.version(name) for name in ("numpy", "numba", "tensorflow", "tensorflow-probability")
    }
    python = ".".join(platform.python_version_tuple()[:2])
    return {
        "decima": __version__,
        "decima's sources": sources.hexdigest()[:12],
        "python": python,
    } | libraries


class AgentsPlugin(WorkerPlugin):  # type: ignore[misc]
    """One run's agents on a worker. The scheduler gives it to each worker once, also to late ones."""

    def __init__(self, client_id: str, setup: bytes, expected: dict[str, str], timeout_s: float) -> None:
        # As bytes, the setup can cross to a worker of another version, which can then say so.
        self._client_id, self._setup, self._expected, self._timeout_s = client_id, setup, expected, timeout_s

    def setup(self, worker: Any) -> None:
        self._address, self._threads = worker.address, worker.state.nthreads
        self._agents: Agents | None = None
        self._lock, self._is_removed = threading.Lock(), False
        self._abandoned_by_batch: dict[int, threading.Event] = defaultdict(threading.Event)
        worker.loop.add_callback(self._leave_if_orphaned, worker)

    def teardown(self, worker: Any) -> None:
        with self._lock:
            self._is_removed = True
            if self._agents:
                self._agents.close()

    def check_versions(self) -> None:
        for name, expected in self._expected.items():
            if (found := versions().get(name)) != expected:
                raise InputError(
                    f"the Dask worker {self._address} has {name} {found}, and this machine {expected}"
                )

    def run(self, task: bytes, batch: int) -> bytes:
        self.check_versions()
        with self._lock:
            if self._is_removed:
                raise AgentsFailed(_DROPPED)
            self._agents = self._agents or Agents(
                Packed(self._setup), self._threads, timeout_s=self._timeout_s
            )
            abandoned = self._abandoned_by_batch[batch]
        return self._agents.run(task, abandoned)

    def abandon(self, batch: int) -> None:
        with self._lock:
            self._abandoned_by_batch[batch].set()
            if self._agents:
                self._agents.abandon(self._abandoned_by_batch[batch])

    async def _leave_if_orphaned(self, worker: Any) -> None:
        """Remove this plug-in if its run has gone. The order to do so can overtake it, being far smaller."""
        reply = await worker.scheduler.run_function(
            function=bytes(pack(is_connected)), args=bytes(pack((self._client_id,)))
        )
        if reply.get("result") is False:
            await worker.plugin_remove(name=plugin_name(self._client_id))


def run_task(task: bytes, client_id: str, batch: int) -> bytes:
    try:
        if not (plugin := get_worker().plugins.get(plugin_name(client_id))):
            raise AgentsFailed(_DROPPED)
        return plugin.run(task, batch)
    except Failure:
        raise
    except Exception as error:
        raise Failure.of(error) from None


def abandon_batch(client_id: str, batch: int, dask_worker: Any) -> None:
    if plugin := dask_worker.plugins.get(plugin_name(client_id)):
        plugin.abandon(batch)


def check_worker(client_id: str, dask_worker: Any) -> None:
    # One that is just joining is checked with its first task.
    if plugin := dask_worker.plugins.get(plugin_name(client_id)):
        plugin.check_versions()
