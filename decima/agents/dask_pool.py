"""The pool of a Dask cluster."""

import contextlib
import pickle
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, wait
from typing import Any, Self

import distributed

from decima.agents.dask_worker import AgentsPlugin, check_worker, run_task, versions
from decima.agents.pool import AgentsFailed, Argument, Interrupted, Result, largest_first
from spark_env.errors import InputError

_POLL_S = 0.5
_CONNECT_S, _FAREWELL_S = 10, 5


class DaskPool:
    def __init__(
        self,
        setup: object,
        address: str,
        timeout_s: float,
        stop: threading.Event,
        notify: Callable[[str], None],
    ) -> None:
        self._address, self._timeout_s, self._stop, self._notify = address, timeout_s, stop, notify
        try:
            self._client = distributed.Client(
                address, timeout=min(_CONNECT_S, timeout_s), set_as_default=False
            )
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"{address}: no Dask scheduler could be reached there ({error})") from None
        self._plugin_name = f"decima-{self._client.id}"
        try:
            self._client.register_plugin(AgentsPlugin(setup, versions(), timeout_s), name=self._plugin_name)
            self._client.run(check_worker, self._plugin_name)
        except BaseException as error:
            self.__exit__()
            if isinstance(error, ImportError | AttributeError):
                raise InputError(
                    f"{address}: the scheduler and every worker need this Decima ({error})"
                ) from None
            raise

    @property
    def count(self) -> int:
        return sum(self._client.nthreads().values())

    def map(
        self,
        function: Callable[[Any, Argument], Result],
        arguments: Sequence[Argument],
        size: Callable[[Argument], float] = lambda _: 0,
    ) -> list[Result]:
        order = largest_first(arguments, size)
        tasks = [pickle.dumps((function, arguments[index]), pickle.HIGHEST_PROTOCOL) for index in order]
        try:
            futures = self._client.map(run_task, [self._plugin_name] * len(tasks), tasks, pure=False)
            results = dict(zip(order, self._gather(futures), strict=True))
        except distributed.KilledWorker:
            raise AgentsFailed("several Dask workers in turn died on the same work") from None
        except (OSError, CancelledError, distributed.client.ClosedClientError):
            raise AgentsFailed(f"lost the Dask scheduler at {self._address}") from None
        return [results[index] for index in range(len(arguments))]

    def _gather(self, futures: list[Any]) -> list[Any]:
        """Dask's own wait never ends once the last worker has gone."""
        results, alone_s = _in_background(self._client.gather, futures), 0.0
        while not self._stop.is_set():
            if wait([results], _POLL_S).done:
                return results.result()
            alone_s = 0.0 if self.count else alone_s + _POLL_S
            if alone_s == _POLL_S:
                self._notify(f"the Dask cluster has no workers; waiting up to {self._timeout_s:g} s for one")
            if alone_s >= self._timeout_s:
                raise AgentsFailed(
                    f"the Dask cluster at {self._address} has had no workers for {self._timeout_s:g} s"
                )
        raise Interrupted

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The cluster may be gone or hung, and neither may keep the trainer from ending.
        wait([_in_background(self._client.unregister_worker_plugin, self._plugin_name)], _FAREWELL_S)
        with contextlib.suppress(OSError):
            self._client.close(timeout=_FAREWELL_S)


def _in_background(function: Callable[[Any], Result], argument: Any) -> Future[Result]:
    """On a daemon thread, as an executor's would be waited for at exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(function(argument))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
