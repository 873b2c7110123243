"""Spark's own modes, the pools that each puts queries in, and the file that declares pools."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Records
from spark_env.simulator.spark.packing import RecordedPool
from spark_env.simulator.spark.state import BY_FIFO, BY_PLAN, BY_POOLS, POOL
from spark_env.support.errors import InputError, first_few, located, shown
from spark_env.support.notices import notice_once
from spark_env.workload.jobs import Workload
from spark_env.workload.recording import DEFAULT_POOL, FAIR, FIFO

PLANNED, AS_RECORDED = "planned", "as recorded"
_HIGHEST = 2**31 - 1


class Pool(NamedTuple):
    """A FAIR pool's settings. The defaults are those of a pool that Spark makes on the fly."""

    weight: int = 1
    min_share: int = 0
    is_fair: bool = False


class SchedulingMode(NamedTuple):
    """What orders the task sets: FIFO, FAIR with a pool for each query, AS_RECORDED or PLANNED."""

    name: str = PLANNED
    declared_pools: Mapping[str, Pool] | None = None
    """A pool file's pools, for AS_RECORDED. They make an application FAIR even if it was not."""


class Pooling(NamedTuple):
    order: int
    pools: Records
    pool_of_query: NDArray[np.intp]


def pool_queries(mode: SchedulingMode, recorded: Sequence[RecordedPool], replays: bool) -> Pooling:
    """Put each query in the pool that it has in this mode. `recorded` is by position in the episode."""
    if mode.name == FAIR:
        # Ties go by name, and on few slots most pools tie. Drawn arrivals have no names of their own.
        return _pooling([(pool.name if replays else "", place) for place, pool in enumerate(recorded)], {})
    if mode.name == AS_RECORDED:
        named = [_recorded_pool(pool, mode.declared_pools) for pool in recorded]
        return _pooling([name for name, _ in named], dict(named))
    order = BY_FIFO if mode.name == FIFO else BY_PLAN
    return Pooling(order, np.zeros(1, POOL), np.zeros(len(recorded), np.intp))


def _recorded_pool(recorded: RecordedPool, declared: Mapping[str, Pool] | None) -> tuple[str, Pool]:
    if declared is not None:
        return recorded.name, declared.get(recorded.name, Pool())
    if recorded.application_mode == FIFO:
        return "", Pool()
    return recorded.name, Pool(is_fair=recorded.name == DEFAULT_POOL and recorded.default_pool_mode == FAIR)


def _pooling(keys: Sequence[Any], pools: Mapping[Any, Pool]) -> Pooling:
    """Make a pool for each distinct key, numbered in the keys' order."""
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    records = np.zeros(len(numbers), POOL)
    records[list(Pool._fields)] = [pools.get(key, Pool()) for key in numbers]
    return Pooling(BY_POOLS, records, np.array([numbers[key] for key in keys]))


def note_unused_pools(path: str | Path, workload: Workload) -> None:
    """Name the pools of a pool file that no query is in. A misspelt name would otherwise pass unseen."""
    used = {job.spark.pool if job.spark else DEFAULT_POOL for job in workload.jobs}
    if unused := [name for name in read_pool_file(path) if name not in used]:
        notice_once(f"{path}: no query is in {_listed(unused)}. The queries are in {_listed(sorted(used))}")


def _listed(pools: Sequence[str]) -> str:
    names = first_few(list(map(shown, pools)), most=10)
    return f"the pool {names}" if len(pools) == 1 else f"the pools {names}"


def read_pool_file(path: str | Path) -> dict[str, Pool]:
    """Read the pools of a fairscheduler.xml, by name."""
    with located(path):
        try:
            root = ElementTree.fromstring(Path(path).read_bytes().lstrip())
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"not valid XML ({error})") from None
        pools: dict[str, Pool] = {}
        for element in root.iterfind("{*}pool"):
            if not (name := element.get("name")) or name in pools:
                raise InputError(f"two pools are named {shown(name)}" if name else "a pool has no name")
            with located(f"pool {shown(name)}"):
                pools[name] = _pool(element)
        if not pools:
            raise InputError('it declares no pool, as <allocations><pool name="etl"> would')
        return pools


def _pool(element: ElementTree.Element) -> Pool:
    texts = {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in element}
    for name in texts.keys() - {"weight", "minShare", "schedulingMode"}:
        raise InputError(f"Spark would ignore <{name}>: it reads weight, minShare and schedulingMode")
    if (mode := texts.get("schedulingMode", "").upper() or FIFO) not in (FIFO, FAIR):
        raise InputError(f"schedulingMode must be {FIFO} or {FAIR}, not {shown(mode)}")
    return Pool(_number(texts, "weight", lowest=1), _number(texts, "minShare", lowest=0), mode == FAIR)


def _number(texts: Mapping[str, str], name: str, lowest: int) -> int:
    """Read a pool's whole number. The lowest value is also Spark's default."""
    text = texts.get(name) or str(lowest)
    if not (text.isdecimal() and len(text) <= len(str(_HIGHEST)) and lowest <= int(text) <= _HIGHEST):
        raise InputError(f"{name} must be a whole number of at least {lowest}, not {shown(text)}")
    return int(text)
