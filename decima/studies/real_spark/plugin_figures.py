"""The plug-in's figures, from the logs of its runs."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import ArrayLike

from decima.api import simulate
from decima.schedulers.settings import LEARNED, LEARNING_SRPT
from decima.spark.report.target import MEAN, TOTAL
from decima.studies.real_spark.plugin_checks import (
    ALONE,
    CROWD,
    FAIR,
    FIFO,
    QUERIES_IN_A_GROUP,
    STOCK,
    WEIGHTED,
    WITH_WORKLOAD,
    run_name,
)
from decima.studies.real_spark.predict import labelled_queries, recorded, recorded_s
from decima.studies.real_spark.runs import DECISIONS, MEMORY
from decima.studies.real_spark.settings import SparkCheckOptions
from spark_env.support.errors import InputError, located
from spark_env.workload.jobs import Workload

_MB = 2**20


_Figures = Iterator[tuple[str, Sequence[float]]]
"""Each figure's name, and its value in each repeat."""


class _Logs(NamedTuple):
    check: str
    folder: Path
    options: SparkCheckOptions

    def folders(self, scheme: str) -> list[Path]:
        return [self.folder / run_name(self.check, scheme, repeat) for repeat in range(self.options.repeats)]

    def workloads(
        self, *schemes: str, read: Callable[[Path], Workload] = recorded
    ) -> dict[str, list[Workload]]:
        runs = {scheme: list(map(read, self.folders(scheme))) for scheme in schemes}
        if len({len(run.jobs) for repeats in runs.values() for run in repeats}) > 1:
            raise InputError(
                f"{self.folder}: the runs of {self.check} differ in their numbers of finished queries"
            )
        return runs


def plugin_figures(check: str, folder: Path, options: SparkCheckOptions) -> dict[str, Sequence[float]]:
    return dict(_FIGURES[check](_Logs(check, folder, options)))


def _stream(logs: _Logs) -> _Figures:
    runs = logs.workloads(FAIR, ALONE, WITH_WORKLOAD, LEARNED)
    yield from _over_fair(runs)
    mean_s = _by_scheme(runs, MEAN)
    yield "mean of alone over with_workload's", _ratios(mean_s[ALONE], mean_s[WITH_WORKLOAD])
    foretold_s = [simulate(LEARNING_SRPT, run).mean_jct_s for run in runs[FAIR]]
    yield "foretold mean of alone over the real one", _ratios(foretold_s, mean_s[ALONE])


def _novel(logs: _Logs) -> _Figures:
    runs = logs.workloads(FAIR, ALONE, WEIGHTED)
    yield from _over_fair({scheme: runs[scheme] for scheme in (FAIR, ALONE)})
    real_s = [_by_session(run, [job.recorded_jct_ms or 0 for job in run.jobs]) for run in runs[WEIGHTED]]
    schedules = [simulate(LEARNING_SRPT, run) for run in runs[FAIR]]
    foretold_s = [
        _by_session(run, schedule.completion_ms - schedule.arrival_ms)
        for run, schedule in zip(runs[FAIR], schedules, strict=True)
    ]
    (heavy_s, light_s), (foretold_heavy_s, foretold_light_s) = np.transpose([real_s, foretold_s], (0, 2, 1))
    yield "mean of the heavy session over the light one's", _ratios(heavy_s, light_s)
    yield "foretold mean of the heavy session over the real one", _ratios(foretold_heavy_s, heavy_s)
    yield "foretold mean of the light session over the real one", _ratios(foretold_light_s, light_s)


def _by_session(run: Workload, times_ms: ArrayLike) -> tuple[float, float]:
    """The mean time of the queries that have a weight, and that of the others, in seconds."""
    times_s, is_heavy = np.divide(times_ms, 1000), np.array([job.weight is not None for job in run.jobs])
    return times_s[is_heavy].mean(), times_s[~is_heavy].mean()


def _tpch(logs: _Logs) -> _Figures:
    # The logs also hold the jobs that read the tables' schemas.
    return _over_fair(logs.workloads(FAIR, FIFO, ALONE, WITH_WORKLOAD, LEARNED, read=labelled_queries))


def _over_fair(runs: dict[str, list[Workload]]) -> _Figures:
    for name, statistic in (("mean", MEAN), ("slowest query", "max")):
        times_s = _by_scheme(runs, statistic)
        yield f"{name} of fair, s", (fair_s := times_s.pop(FAIR))
        yield from (
            (f"{name} of {scheme} over fair's", _ratios(own_s, fair_s)) for scheme, own_s in times_s.items()
        )


def _plan_time(logs: _Logs) -> _Figures:
    runs = [_crowded_plans(folder / DECISIONS) for folder in logs.folders(LEARNED)]

    def percentiles(key: str, percent: int) -> list[float]:
        return [float(np.percentile([plan[key] for plan in plans], percent)) for plans in runs]

    yield f"plans with {CROWD} or more queries running", list(map(len, runs))
    yield "their median time, ms", percentiles("plan_ms", 50)
    yield "their p99, ms", percentiles("plan_ms", 99)
    yield "the same with the driver's part, ms", percentiles("lag_ms", 99)


def _crowded_plans(path: Path) -> list[Any]:
    with located(path):
        plans = map(orjson.loads, path.read_bytes().splitlines())
        if not (crowded := [plan for plan in plans if plan["queries"] >= CROWD]):
            raise InputError(f"{CROWD} queries never ran at once; give fewer --sleeping_slots")
    return crowded


def _throughput(logs: _Logs) -> _Figures:
    rates = {
        scheme: list(map(_tasks_a_second, runs)) for scheme, runs in logs.workloads(STOCK, ALONE).items()
    }
    yield from ((f"tasks a second of {scheme}", values) for scheme, values in rates.items())
    yield "those of alone over stock's", _ratios(rates[ALONE], rates[STOCK])


def _tasks_a_second(run: Workload) -> float:
    return sum(stage.tasks for job in run.jobs for stage in job.stages) / recorded_s(TOTAL, run)


def _memory(logs: _Logs) -> _Figures:
    with located(path := logs.folders(LEARNED)[0] / MEMORY):
        samples = orjson.loads(path.read_bytes())["samples"]
    for key, name in (("planner", "the planner's memory"), ("heap", "the driver's live heap")):
        for sample in samples:
            yield f"{name} after {QUERIES_IN_A_GROUP * sample['groups']:,} queries, MB", [sample[key] / _MB]


def _by_scheme(runs: dict[str, list[Workload]], statistic: str) -> dict[str, list[float]]:
    """A statistic of the queries' times, in seconds, for each repeat."""
    return {scheme: [recorded_s(statistic, run) for run in repeats] for scheme, repeats in runs.items()}


def _ratios(values: Sequence[float], baselines: Sequence[float]) -> list[float]:
    return [value / baseline for value, baseline in zip(values, baselines, strict=True)]


_FIGURES = {
    "plugin_stream": _stream,
    "plugin_novel": _novel,
    "plugin_tpch": _tpch,
    "plugin_plan_time": _plan_time,
    "plugin_throughput": _throughput,
    "plugin_memory": _memory,
}
