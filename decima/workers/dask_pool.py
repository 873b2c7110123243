"""The pool of a Dask cluster.

Any call to Dask can block for long, so each runs in the background while this thread watches for a stop.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from itertools import chain
from typing import Any, Self

import distributed

from decima.workers.dask_address import scheduler_address
from decima.workers.dask_scheduler import register_while_connected
from decima.workers.dask_worker import AgentsPlugin, abandon_batch, check_worker, run_task, versions
from decima.workers.messages import Failure, pack, unpack_result
from decima.workers.pool import (
    POLL_S,
    AgentsFailed,
    Argument,
    Interrupted,
    Result,
    largest_first,
    run_in_turn,
)
from spark_env.support.errors import InputError

_COUNT_WORKERS_S = 0.5
_CONNECT_S, _FAREWELL_S = 10, 0.3
FEWEST_TASKS = 64
"""Up to this many, each piece of work is a task of its own, which keeps unequal workers busy."""
_PIECES_THAT_EVEN_OUT = 16


def task_count(pieces: int, threads: int) -> int:
    """How many tasks to make. Each costs the scheduler milliseconds, so many pieces share a task."""
    return min(pieces, threads * math.ceil(FEWEST_TASKS / threads) if threads else FEWEST_TASKS)


def is_worth_sorting(pieces: int, tasks: int) -> bool:
    """Whether to size the pieces. Agents wait meanwhile, and tasks of many come out nearly equal anyway."""
    return pieces < _PIECES_THAT_EVEN_OUT * tasks


class _Client(distributed.Client):  # type: ignore[misc]
    def start(self, **options: Any) -> None:
        """Connect, or else close. Dask leaves a client with a malformed address open, and hangs at exit."""
        try:
            super().start(**options)
        except Exception:
            self.close()
            raise


class DaskPool:
    """A pool of Dask workers. If stopped while it connects, it opens, and `map` raises `Interrupted`."""

    def __init__(
        self,
        setup: object,
        address: str,
        timeout_s: float,
        stop: threading.Event,
        notify: Callable[[str], None],
    ) -> None:
        self._address, self._timeout_s, self._stop, self._notify = address, timeout_s, stop, notify
        self._closing = threading.Event()
        self._batch = 0
        """Tasks are abandoned a batch at a time, and the next map then begins a new one."""
        self._connecting = _in_background(self._connect, setup)
        try:
            with contextlib.suppress(Interrupted):
                self._result_of(self._connecting)
        except BaseException:
            self.close()
            raise

    @property
    def _client(self) -> Any:
        return self._connecting.result()

    @property
    def count(self) -> int:
        try:
            return self._result_of(_in_background(self._count_threads))
        except Interrupted:
            return 0

    def map(
        self,
        function: Callable[[Any, Argument], Result],
        arguments: Sequence[Argument],
        size: Callable[[Argument], float] = lambda _: 0,
    ) -> list[Result]:
        self._result_of(self._connecting)
        pieces = len(arguments)
        count = pieces if pieces <= FEWEST_TASKS else task_count(pieces, self.count)
        order = largest_first(arguments, size) if is_worth_sorting(pieces, count) else range(pieces)
        shares = [order[first::count] for first in range(count)]
        tasks = [(run_in_turn, (function, [arguments[index] for index in share])) for share in shares]
        submitting = _in_background(self._submit, tasks, self._batch)
        try:
            by_share = self._gather(self._result_of(submitting))
        except BaseException as error:
            _in_background(self._abandon, submitting, self._batch)
            self._batch += 1
            raise self._explained(error) from None
        results = dict(zip(chain(*shares), chain(*map(unpack_result, by_share)), strict=True))
        return [results[index] for index in range(pieces)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect, and leave the tidying to the scheduler. If that has hung, do not wait for it."""
        self._closing.set()
        wait([_in_background(lambda: self._client.close())], _FAREWELL_S)

    def _connect(self, setup: object) -> Any:
        packed_setup = bytes(pack(setup))
        address = scheduler_address(self._address, self._timeout_s, self._closing, self._notify)
        place = address if address == self._address else f"{self._address}: {address}"
        try:
            client = _Client(address, timeout=min(_CONNECT_S, self._timeout_s), set_as_default=False)
        except Exception as error:  # Each of Dask's transports refuses an address in its own way.
            raise InputError(
                f"{place}: no Dask scheduler could be reached there ({error}); "
                "dask_address takes an address such as tcp://host:8786, or the path of a scheduler file"
            ) from None
        try:
            plugin = AgentsPlugin(client.id, packed_setup, versions(), self._timeout_s)
            client.run_on_scheduler(register_while_connected, bytes(pack(plugin)), client.id)
            client.run(check_worker, client.id)
        except Exception as error:
            client.close()
            if isinstance(error, ImportError | AttributeError):
                raise InputError(
                    f"{place}: the scheduler and every worker need this Decima ({error})"
                ) from None
            raise
        return client

    def _count_threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _submit(self, tasks: list[Any], batch: int) -> list[Any]:
        packed = [bytes(pack(task)) for task in tasks]
        return self._client.map(run_task, packed, client_id=self._client.id, batch=batch, pure=False)

    def _gather(self, futures: list[Any]) -> list[bytes]:
        """Wait for the results while there are workers. Dask's own wait goes on once the last has gone."""
        gathering, alone_s = _in_background(self._client.gather, futures), 0.0
        while not self._wait_for_any([gathering], _COUNT_WORKERS_S):
            counting = _in_background(self._count_threads)
            self._wait_for_any([gathering, counting])
            if gathering.done():
                break
            alone_s = 0.0 if counting.result() else alone_s + _COUNT_WORKERS_S
            if alone_s == _COUNT_WORKERS_S:
                self._notify(f"the Dask cluster has no workers; waiting up to {self._timeout_s:g} s for one")
            if alone_s >= self._timeout_s:
                raise AgentsFailed(
                    f"the Dask cluster at {self._address} has had no workers for {self._timeout_s:g} s"
                )
        return gathering.result()

    def _abandon(self, submitting: Future[list[Any]], batch: int) -> None:
        """End a batch's tasks. Dask drops those that are queued, but cannot end those that are running."""
        self._client.cancel(submitting.result())
        self._client.run(abandon_batch, self._client.id, batch, on_error="ignore")

    def _explained(self, error: BaseException) -> BaseException:
        match error:
            case Failure():
                return error.error()
            case distributed.KilledWorker():
                return AgentsFailed("several Dask workers in turn died on the same work")
            case OSError() | CancelledError() | distributed.client.ClosedClientError():
                return AgentsFailed(f"lost the Dask scheduler at {self._address}")
        return error

    def _result_of(self, call: Future[Result]) -> Result:
        self._wait_for_any([call])
        return call.result()

    def _wait_for_any(self, calls: list[Future[Any]], timeout_s: float = math.inf) -> bool:
        deadline = time.monotonic() + timeout_s
        while not self._stop.is_set():
            if wait(calls, POLL_S, FIRST_COMPLETED).done:
                return True
            if time.monotonic() >= deadline:
                return False
        raise Interrupted


def _in_background(function: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Call the function on a daemon thread, as an executor's would be waited for at exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
