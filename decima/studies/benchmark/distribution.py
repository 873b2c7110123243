"""What a unit of work costs to compute and to send, and what that implies for larger clusters."""

import copy
import heapq
import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.studies.benchmark.figure import Measured, MeasuredTable
from decima.studies.benchmark.learning import stream_setup, warm_started
from decima.training.algorithm.piece import UnitResult
from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.setup import WorkerSetup
from decima.training.algorithm.unit import Unit, expected_work, run_unit
from decima.training.algorithm.update import update
from decima.workers.connect import connect
from decima.workers.local import Agents
from decima.workers.pool import largest_first
from decima.workers.settings import AgentOptions
from spark_env.scenario.scenario import Scenario

_UNITS = 256
_CLUSTERS = ((16, 16), (16, 64), (256, 256), (256, 1024), (256, 4096), (256, 16_384))
"""Workers, and units in an update."""


class _Overhead(NamedTuple):
    iteration_s: float
    task_s: float
    unit_s: float
    sorting_unit_s: float = 0.0


def distribution(scenario: Scenario) -> Iterator[Measured | MeasuredTable]:
    setup, state = stream_setup(scenario), warm_started(scenario)
    schedule = hyperparameters_at(setup.config.recipe, state.iteration)
    units = [Unit(state.weights, state.iteration, number, schedule, 0.0) for number in range(_UNITS)]
    with Agents(setup, 1) as pool:
        pool.map(run_unit, units[:1])
        timed = pool.map(_timed_unit, units)
    unit_s = np.array([seconds for seconds, _ in timed])
    yield Measured("A unit, mean", 1000 * unit_s.mean(), "ms")
    yield Measured("A unit, p99", 1000 * float(np.percentile(unit_s, 99)), "ms")
    for name, message in (("The setup, sent once", setup), ("A unit", units[0]), ("Its result", timed[0][1])):
        yield Measured(name, len(pickle.dumps(message)) / 1000, "kB")
    overhead = _dask_overhead(units[0], timed[0][1])
    results = [result for _, result in timed]
    overhead = overhead._replace(
        unit_s=overhead.unit_s + _unit_share_s(lambda: update(setup.config, state, schedule, results)),
        sorting_unit_s=_unit_share_s(lambda: largest_first(units, partial(expected_work, setup))),
    )
    yield Measured("Dask on loopback, for each iteration", 1000 * overhead.iteration_s, "ms")
    yield Measured("Dask on loopback, for each task", 1000 * overhead.task_s, "ms")
    yield Measured("Dask on loopback and the trainer, for each unit", 1000 * overhead.unit_s, "ms")
    yield Measured("Sorting by size, for each unit", 1000 * overhead.sorting_unit_s, "ms")

    rows = [["workers", "units", "iteration, s", "speed-up over one agent"]]
    for workers, count in _CLUSTERS:
        draws = np.random.default_rng(0).choice(unit_s, (20, count))
        iteration_s = np.mean([_iteration_s(draw, workers, overhead) for draw in draws])
        rows.append(
            [str(workers), str(count), f"{iteration_s:.2f}", f"{count * unit_s.mean() / iteration_s:.0f}"]
        )
    yield MeasuredTable("An estimate, not a measurement: one scheduler hands out tasks in turn", rows)


def _timed_unit(setup: WorkerSetup, unit: Unit) -> tuple[float, UnitResult]:
    started = time.perf_counter()
    result = run_unit(setup, unit)
    return time.perf_counter() - started, result


def _unit_share_s(work_on_all_units: Callable[[], object]) -> float:
    started = time.perf_counter()
    work_on_all_units()
    return (time.perf_counter() - started) / _UNITS


def _dask_overhead(unit: Unit, result: UnitResult) -> _Overhead:
    """Fit Dask's overheads to tasks that take real units, compute nothing, and return real-sized results."""
    from distributed import LocalCluster  # Dask is an extra.

    from decima.workers.dask_pool import task_count

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster,
        connect(result, AgentOptions(cluster.scheduler_address), print) as pool,
    ):
        counts, times_s = [4, 64, 1024] * 6, []
        for count in counts:
            started = time.perf_counter()
            pool.map(_copy_of_setup, [unit._replace(number=number) for number in range(count)])
            times_s.append(time.perf_counter() - started)
    sizes = [[1, task_count(count, 2), count] for count in counts]
    fitted_s, *_ = np.linalg.lstsq(sizes[3:], times_s[3:])  # The first three start the agents.
    return _Overhead(*np.maximum(fitted_s, 0))


def _copy_of_setup(result: UnitResult, _: Unit) -> UnitResult:
    return copy.deepcopy(result)


def _iteration_s(unit_s: NDArray[np.float64], workers: int, overhead: _Overhead) -> float:
    """Estimate an iteration's time. No overhead of a unit is taken to overlap with any work."""
    from decima.workers.dask_pool import is_worth_sorting, task_count

    units = len(unit_s)
    free_at, tasks = [0.0] * workers, task_count(units, workers)
    for task in range(tasks):
        heapq.heapreplace(free_at, max(free_at[0], (task + 1) * overhead.task_s) + unit_s[task::tasks].sum())
    sorting_s = units * overhead.sorting_unit_s if is_worth_sorting(units, tasks) else 0.0
    return overhead.iteration_s + sorting_s + units * overhead.unit_s + max(free_at)
