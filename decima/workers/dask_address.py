"""Finds the Dask scheduler that `--dask_address` means: an address, or a file that holds one."""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from decima.workers.pool import POLL_S, Interrupted
from spark_env.support.errors import InputError, located, refuse_credentials
from spark_env.support.text_files import read_json

_WRITING_S = 2
"""Dask writes its file in place, so one that is broken may only be unfinished."""


def scheduler_address(
    given: str, timeout_s: float, stop: threading.Event, notify: Callable[[str], None]
) -> str:
    """The address in a scheduler file, once that appears. Anything but a path is left for Dask to judge."""
    path = Path(given)
    with located(given):
        if "://" in given or not (path.suffix == ".json" or os.sep in given or path.is_file()):
            return given
        if not path.exists():
            notify(f"waiting up to {timeout_s:g} s for the Dask scheduler file {given}")
            if not _comes_true(path.exists, timeout_s, stop):
                raise InputError(f"no Dask scheduler file appeared there in {timeout_s:g} s")
        _comes_true(lambda: _address_in(path), min(_WRITING_S, timeout_s), stop)
        if not (address := _address_in(path)):
            raise InputError('not a Dask scheduler file, which is a JSON object with an "address"')
        refuse_credentials("its address", address)
        return address


def _address_in(path: Path) -> str | None:
    try:
        document = read_json(path)
    except InputError:
        return None
    address = document.get("address") if isinstance(document, dict) else None
    return address if isinstance(address, str) else None


def _comes_true(condition: Callable[[], object], timeout_s: float, stop: threading.Event) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() >= deadline:
            return False
        if stop.wait(POLL_S):
            raise Interrupted
    return True
