"""The Dask scheduler's side. It keeps a run's worker plug-in for as long as that run is connected."""

import asyncio
import contextlib
from typing import Any

_POLL_S = 0.2


def plugin_name(client_id: str) -> str:
    return f"decima-{client_id}"


def is_connected(client_id: str, dask_scheduler: Any) -> bool:
    return client_id in dask_scheduler.clients


async def register_while_connected(plugin: bytes, client_id: str, dask_scheduler: Any) -> None:
    """Add the plug-in and arrange its removal in one call, as a trainer that is killed cannot tidy up."""
    dask_scheduler.loop.add_callback(_unregister_when_gone, client_id, dask_scheduler)
    await dask_scheduler.register_worker_plugin(None, plugin, plugin_name(client_id), idempotent=False)


async def _unregister_when_gone(client_id: str, scheduler: Any) -> None:
    while is_connected(client_id, scheduler):
        await asyncio.sleep(_POLL_S)
    with contextlib.suppress(OSError):  # A worker that cannot be reached has gone, and its agents with it.
        await scheduler.unregister_worker_plugin(None, plugin_name(client_id))
