"""The plug-in's figures, from the logs of its runs, each beside its target."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from decima.api import simulate
from decima.schedulers.settings import LEARNED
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
from decima.studies.real_spark.predict import labelled_queries
from decima.studies.real_spark.runs import DECISIONS, MEMORY
from decima.studies.real_spark.scores import recorded
from decima.studies.real_spark.settings import SparkCheckOptions
from spark_env.support.errors import InputError, located
from spark_env.workload.jobs import Workload

_MB = 2**20


class Figure(NamedTuple):
    name: str
    values: Sequence[float]
    """One for each repeat."""
    lowest: float = -math.inf
    highest: float = math.inf

    @property
    def median(self) -> float:
        return float(np.median(self.values))

    @property
    def target(self) -> str:
        if self.lowest == -math.inf:
            return "" if self.highest == math.inf else f"at most {self.highest:g}"
        return (
            f"at least {self.lowest:g}"
            if self.highest == math.inf
            else f"{self.lowest:g} to {self.highest:g}"
        )

    @property
    def is_met(self) -> bool:
        return self.lowest <= self.median <= self.highest


class _Logs(NamedTuple):
    check: str
    folder: Path
    options: SparkCheckOptions

    def folders(self, scheme: str) -> list[Path]:
        return [self.folder / run_name(self.check, scheme, each) for each in range(self.options.repeats)]

    def workloads(
        self, *schemes: str, read: Callable[[Path], Workload] = recorded
    ) -> dict[str, list[Workload]]:
        runs = {scheme: list(map(read, self.folders(scheme))) for scheme in schemes}
        if len({len(each.jobs) for own in runs.values() for each in own}) > 1:
            raise InputError(
                f"{self.folder}: the runs of {self.check} differ in their numbers of finished queries"
            )
        return runs


def plugin_figures(check: str, folder: Path, options: SparkCheckOptions) -> list[Figure]:
    return list(_FIGURES[check](_Logs(check, folder, options)))


def _stream(logs: _Logs) -> Iterator[Figure]:
    runs = logs.workloads(FAIR, LEARNED, NO_WORKLOAD)
    mean_s, slowest_s = (_by_scheme(runs, each) for each in (np.mean, np.max))
    foretold_s = np.array(
        [simulate(LEARNED, each, saved_model=logs.options.saved_model).mean_jct_s for each in runs[FAIR]]
    )
    yield from (Figure(f"mean of {scheme}, s", mean_s[scheme].tolist()) for scheme in runs)
    yield Figure("mean of learn over fair's", (mean_s[LEARNED] / mean_s[FAIR]).tolist(), highest=0.75)
    yield Figure(
        "slowest query of learn over fair's", (slowest_s[LEARNED] / slowest_s[FAIR]).tolist(), highest=1.5
    )
    yield Figure(
        "mean of no_workload over fair's", (mean_s[NO_WORKLOAD] / mean_s[FAIR]).tolist(), highest=1.05
    )
    yield Figure(
        "foretold mean of learn over the real one", (foretold_s / mean_s[LEARNED]).tolist(), 0.85, 1.15
    )


def _tpch(logs: _Logs) -> Iterator[Figure]:
    # The logs also hold the jobs that read the tables' schemas.
    mean_s = _by_scheme(logs.workloads(FIFO, FAIR, SRPT, LEARNED, read=labelled_queries), np.mean)
    yield from (Figure(f"mean of {scheme}, s", each.tolist()) for scheme, each in mean_s.items())
    yield Figure("mean of srpt over fair's", (mean_s[SRPT] / mean_s[FAIR]).tolist())
    yield Figure("mean of learn over fair's", (mean_s[LEARNED] / mean_s[FAIR]).tolist(), highest=1)


def _plan_time(logs: _Logs) -> Iterator[Figure]:
    runs = [_crowded_plans(each / DECISIONS) for each in logs.folders(LEARNED)]

    def percentiles(key: str, percent: int) -> list[float]:
        return [float(np.percentile([plan[key] for plan in plans], percent)) for plans in runs]

    yield Figure(f"plans with {CROWD} or more queries running", list(map(len, runs)))
    yield Figure("their median time, ms", percentiles("plan_ms", 50))
    yield Figure("their p99, ms", percentiles("plan_ms", 99), highest=15)
    yield Figure("the same with the driver's part, ms", percentiles("lag_ms", 99))


def _crowded_plans(path: Path) -> list[Any]:
    with located(path):
        plans = map(orjson.loads, path.read_bytes().splitlines())
        if not (crowded := [each for each in plans if each["queries"] >= CROWD]):
            raise InputError(f"{CROWD} queries never ran at once; give fewer --sleeping_slots")
    return crowded


def _throughput(logs: _Logs) -> Iterator[Figure]:
    rates = {
        scheme: np.array(list(map(_tasks_a_second, own)))
        for scheme, own in logs.workloads(STOCK, LEARNED).items()
    }
    yield from (Figure(f"tasks a second of {scheme}", each.tolist()) for scheme, each in rates.items())
    yield Figure("those of learn over stock's", (rates[LEARNED] / rates[STOCK]).tolist(), lowest=0.97)


def _tasks_a_second(run: Workload) -> float:
    span_ms = max((job.arrival_ms or 0) + (job.recorded_jct_ms or 0) for job in run.jobs) - (
        run.jobs[0].arrival_ms or 0
    )
    return 1000 * sum(stage.tasks for job in run.jobs for stage in job.stages) / span_ms


def _memory(logs: _Logs) -> Iterator[Figure]:
    with located(path := logs.folders(LEARNED)[0] / MEMORY):
        first, *_, last = orjson.loads(path.read_bytes())["samples"]
    begin, end = (QUERIES_IN_A_GROUP * each["groups"] for each in (first, last))
    for key, name in (("planner", "the planner's memory"), ("heap", "the driver's live heap")):
        yield Figure(f"{name} after {begin:,} queries, MB", [first[key] / _MB])
        yield Figure(f"its growth up to {end:,}, MB", [(last[key] - first[key]) / _MB], highest=5)


def _by_scheme(
    runs: dict[str, list[Workload]], statistic: Callable[..., float]
) -> dict[str, NDArray[np.float64]]:
    """Of the queries' times in seconds, for each repeat."""
    return {
        scheme: np.array([statistic([job.recorded_jct_ms for job in each.jobs]) / 1000 for each in own])
        for scheme, own in runs.items()
    }


_FIGURES = {
    "plugin_stream": _stream,
    "plugin_tpch": _tpch,
    "plugin_plan_time": _plan_time,
    "plugin_throughput": _throughput,
    "plugin_memory": _memory,
}
