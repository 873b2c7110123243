"""Generates jobs that resemble TPC-H on Spark, from summary figures alone (docs/research/workloads.md).

A query is a tree of joins over table scans. Its shape and its stages' characters are drawn once, and
each input size scales them.
"""

import re
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from spark_env.support.errors import InputError, shown
from spark_env.support.randomness import generator
from spark_env.workload import tpch
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.memory_requests import draw_memory

_LEVELS = np.array([5, 20, 50, 100])
_SCAN_SLOWDOWN = np.array([1.0, 1.02, 1.16, 1.53])
_SHUFFLE_SLOWDOWN = np.array([1.0, 1.22, 1.56, 2.07])
_SCAN_VARIATION, _SHUFFLE_VARIATION = 0.08, 0.3
_SAMPLE_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / 16) for rank in range(16)])

# Scan tasks per GB of input: one of TPC-H's large tables leads each query, and mostly small ones join it.
_LEAD_TABLES, _LEAD_CHANCES = (5.9, 1.35, 0.9), (0.75, 0.15, 0.1)
_JOINED_TABLES, _JOINED_CHANCES = (5.9, 1.35, 0.9, 0.2, 0.01), (0.07, 0.2, 0.06, 0.27, 0.4)
_SCAN_COUNTS, _SCAN_COUNT_CHANCES = range(1, 9), (0.08, 0.25, 0.16, 0.13, 0.11, 0.13, 0.07, 0.07)
_SHUFFLE_TASKS = 200
_MAX_STAGES, _MAX_DEPTH = 18, 9
_REFERENCE_GB = 20


class _Operator(NamedTuple):
    """A stage before its input size is known. A scan has no parents."""

    parents: tuple[int, ...]
    tasks: float
    """Its tasks or, for a scan, its tasks for each GB."""
    steady_ms: float
    start_up_ms: float


def generate_workload(
    seed: int = 0, sizes: Sequence[str] = tpch.SIZES, queries: Sequence[int] = range(1, tpch.QUERIES + 1)
) -> Workload:
    plans = {query: _draw_plan(generator(seed, "query", query)) for query in queries}
    jobs = [
        Job(f"synthetic-{size}-{query}", [_stage(operator, _gigabytes(size)) for operator in plan])
        for size in sizes
        for query, plan in plans.items()
    ]
    return draw_memory(Workload(jobs, "synthetic TPC-H-like jobs"), seed)


def _gigabytes(size: str) -> float:
    if not re.fullmatch(r"[1-9][0-9]{0,5}g", size):
        raise InputError(f"tpch_size must be gigabytes from 1g to 999999g, not {shown(size)}")
    return float(size[:-1])


def _draw_plan(random: np.random.Generator) -> list[_Operator]:
    while True:
        plan = _draw_any_plan(random)
        depths: list[int] = []
        for operator in plan:
            depths.append(1 + max((depths[parent] for parent in operator.parents), default=0))
        if len(plan) <= _MAX_STAGES and max(depths) <= _MAX_DEPTH:
            return plan


def _draw_any_plan(random: np.random.Generator) -> list[_Operator]:
    scans = random.choice(_SCAN_COUNTS, p=_SCAN_COUNT_CHANCES)
    tables = [
        random.choice(_LEAD_TABLES, p=_LEAD_CHANCES),
        *random.choice(_JOINED_TABLES, scans - 1, p=_JOINED_CHANCES),
    ]
    plan = [_draw_scan(random, tasks_per_gb) for tasks_per_gb in random.permutation(tables)]
    unjoined = list(range(scans))

    def add_shuffle(parents: tuple[int, ...], tasks: int) -> int:
        steady_ms = 58 * random.lognormal(0, 1.0)
        plan.append(_Operator(parents, tasks, steady_ms, 90 * random.lognormal(0, 0.8) + 0.3 * steady_ms))
        return len(plan) - 1

    while len(unjoined) > 1:
        # Most plans are left-deep: the latest result meets the next table.
        left = unjoined.pop() if random.random() < 0.75 else unjoined.pop(0)
        if random.random() < 0.22:
            left = add_shuffle((left,), _SHUFFLE_TASKS)
        reused = (int(random.integers(len(plan))),) if random.random() < 0.14 else ()
        unjoined.append(add_shuffle((left, unjoined.pop(0), *reused), _SHUFFLE_TASKS))
    for _ in range(random.choice((0, 1, 2), p=(0.2, 0.35, 0.45))):
        add_shuffle(
            (len(plan) - 1,), _SHUFFLE_TASKS if random.random() < 0.55 else int(random.integers(2, 60))
        )
    add_shuffle((len(plan) - 1,), 1 if random.random() < 0.55 else _SHUFFLE_TASKS)
    return plan


def _draw_scan(random: np.random.Generator, tasks_per_gb: float) -> _Operator:
    return _Operator((), tasks_per_gb, 2000 * random.lognormal(0, 0.22), 1150 * random.lognormal(0, 0.15))


def _stage(operator: _Operator, gigabytes: float) -> Stage:
    if operator.parents:
        tasks = int(operator.tasks)
        steady_ms = operator.steady_ms * (gigabytes / _REFERENCE_GB) ** 0.4
        first_ms = steady_ms + operator.start_up_ms
        cold_ms = first_ms + 1000
        slowdown, variation = _SHUFFLE_SLOWDOWN, _SHUFFLE_VARIATION
    else:
        blocks = operator.tasks * gigabytes
        tasks = max(2, round(blocks))
        # A table smaller than its two tasks' blocks is read sooner.
        steady_ms = operator.steady_ms * min(1.0, 0.12 + blocks / tasks)
        first_ms = steady_ms + 100
        cold_ms = steady_ms + operator.start_up_ms
        slowdown, variation = _SCAN_SLOWDOWN, _SCAN_VARIATION

    spread = np.exp(variation * _SAMPLE_QUANTILES - variation**2 / 2)

    def by_level(mean_ms: float, factors: np.ndarray) -> dict[int, np.ndarray]:
        return dict(zip(_LEVELS.tolist(), np.outer(mean_ms * factors, spread), strict=True))

    # As in a trace, the nominal time averages over all levels, whose first waves grow with their width.
    first_wave_share = np.minimum(tpch.LEVELS, tasks) / tasks
    first_wave_ms = first_ms if operator.parents else cold_ms
    level_ms = np.interp(tpch.LEVELS, _LEVELS, slowdown) * (
        steady_ms + first_wave_share * (first_wave_ms - steady_ms)
    )
    return Stage(
        tasks,
        by_level(steady_ms, slowdown),
        parents=operator.parents,
        first_task_ms=by_level(first_ms, slowdown),
        cold_task_ms=by_level(cold_ms, _SCAN_SLOWDOWN),
        nominal_task_ms=level_ms.mean(),
    )
