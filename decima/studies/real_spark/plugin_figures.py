"""The plug-in's figures, from the logs of its runs."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from decima.api import simulate
from decima.schedulers.settings import LEARNED
from decima.spark.report.target import MEAN, TOTAL
from decima.studies.real_spark.plugin_checks import (
    CROWD,
    FAIR,
    FIFO,
    NO_WORKLOAD,
    QUERIES_IN_A_GROUP,
    SRPT,
    STOCK,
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
    runs = logs.workloads(FAIR, LEARNED, NO_WORKLOAD)
    mean_s, slowest_s = _by_scheme(runs, MEAN), _by_scheme(runs, "max")
    foretold_s = [
        simulate(LEARNED, run, saved_model=logs.options.saved_model).mean_jct_s for run in runs[FAIR]
    ]
    yield from ((f"mean of {scheme}, s", values) for scheme, values in mean_s.items())
    yield "mean of learn over fair's", _ratios(mean_s[LEARNED], mean_s[FAIR])
    yield "slowest query of learn over fair's", _ratios(slowest_s[LEARNED], slowest_s[FAIR])
    yield "mean of no_workload over fair's", _ratios(mean_s[NO_WORKLOAD], mean_s[FAIR])
    yield "foretold mean of learn over the real one", _ratios(foretold_s, mean_s[LEARNED])


def _tpch(logs: _Logs) -> _Figures:
    # The logs also hold the jobs that read the tables' schemas.
    mean_s = _by_scheme(logs.workloads(FIFO, FAIR, SRPT, LEARNED, read=labelled_queries), MEAN)
    yield from ((f"mean of {scheme}, s", values) for scheme, values in mean_s.items())
    yield "mean of srpt over fair's", _ratios(mean_s[SRPT], mean_s[FAIR])
    yield "mean of learn over fair's", _ratios(mean_s[LEARNED], mean_s[FAIR])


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
        scheme: list(map(_tasks_a_second, runs)) for scheme, runs in logs.workloads(STOCK, LEARNED).items()
    }
    yield from ((f"tasks a second of {scheme}", values) for scheme, values in rates.items())
    yield "those of learn over stock's", _ratios(rates[LEARNED], rates[STOCK])


def _tasks_a_second(run: Workload) -> float:
    return sum(stage.tasks for job in run.jobs for stage in job.stages) / recorded_s(TOTAL, run)


def _memory(logs: _Logs) -> _Figures:
    with located(path := logs.folders(LEARNED)[0] / MEMORY):
        first, *_, last = orjson.loads(path.read_bytes())["samples"]
    begin, end = (QUERIES_IN_A_GROUP * sample["groups"] for sample in (first, last))
    for key, name in (("planner", "the planner's memory"), ("heap", "the driver's live heap")):
        yield f"{name} after {begin:,} queries, MB", [first[key] / _MB]
        yield f"the growth of {name} up to {end:,}, MB", [(last[key] - first[key]) / _MB]


def _by_scheme(runs: dict[str, list[Workload]], statistic: str) -> dict[str, list[float]]:
    """A statistic of the queries' times, in seconds, for each repeat."""
    return {scheme: [recorded_s(statistic, run) for run in repeats] for scheme, repeats in runs.items()}


def _ratios(values: Sequence[float], baselines: Sequence[float]) -> list[float]:
    return [value / baseline for value, baseline in zip(values, baselines, strict=True)]


_FIGURES = {
    "plugin_stream": _stream,
    "plugin_tpch": _tpch,
    "plugin_plan_time": _plan_time,
    "plugin_throughput": _throughput,
    "plugin_memory": _memory,
}
