"""Opens a Dask pool, if the extra is installed."""

import importlib.util
import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from decima.options import AgentOptions
from spark_env.errors import InputError, shown

if TYPE_CHECKING:
    from decima.agents.dask_pool import DaskPool

_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}")


def connect(
    setup: object, options: AgentOptions, notify: Callable[[str], None], stop: threading.Event | None = None
) -> "DaskPool":
    address = str(options.dask_address)
    if not _ADDRESS.fullmatch(address):
        raise InputError(f"dask_address must be like tcp://host:8786, not {shown(address)}")
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "dask_address needs the dask extra; in a clone of the project, pip install '.[dask]'"
        )
    from decima.agents.dask_pool import DaskPool

    return DaskPool(setup, address, options.agent_timeout, stop or threading.Event(), notify)
