"""Opens a Dask pool, if the extra is installed."""

import importlib.util
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from decima.workers.settings import AgentOptions
from spark_env.support.errors import InputError

if TYPE_CHECKING:
    from decima.workers.dask_pool import DaskPool


def connect(
    setup: object, options: AgentOptions, notify: Callable[[str], None], stop: threading.Event | None = None
) -> "DaskPool":
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "dask_address needs the dask extra; in a clone of the project, pip install '.[dask]'"
        )
    from decima.workers.dask_pool import DaskPool

    return DaskPool(
        setup, str(options.dask_address), options.agent_timeout, stop or threading.Event(), notify
    )
