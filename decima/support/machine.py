"""How much of this machine a run can use."""

import contextlib
import math
import os
from collections.abc import Callable
from pathlib import Path

import psutil

_AGENT_BYTES = 2**30
_CONTAINER_CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")
_CONTAINER_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, _CONTAINER_CPU_LIMIT.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def _usable_bytes() -> int:
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):
        free = min(free, int(_CONTAINER_MEMORY_LIMIT.read_text()))
    return free


def agent_count(requested: int | None, units: int, notice: Callable[[str], None]) -> int:
    most, reason = min(
        (usable_cores(), "the cores here"),
        (units, "the units in an update"),
        (max(1, _usable_bytes() // _AGENT_BYTES), "what free memory holds"),
    )
    if requested is not None and requested > most:
        notice(f"--num_agents {requested} is capped at {most}, {reason}; the result is the same")
    return min(most, requested or most)
