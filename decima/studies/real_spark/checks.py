"""The checks on sleeping slots: which runs each one makes, and which it predicts from which."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from decima.spark.report.target import MEAN, TOTAL
from decima.studies.real_spark import traffic
from decima.studies.real_spark.runs import Launch, Run, local_settings
from decima.studies.real_spark.settings import SparkCheckOptions

_STREAM_QUERIES, _SCRIPT_QUERIES, _PRODUCTION_QUERIES, _DYNAMIC_QUERIES = 60, 20, 200, 30
WARM_UP_QUERIES = 12
_LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=240m"
# Many slots share few cores. These spare the processor, and have no bearing on who gets a slot.
_LIGHT = {
    "spark.driver.extraJavaOptions": _LIGHT_JVM,
    "spark.executor.extraJavaOptions": _LIGHT_JVM,
    "spark.shuffle.compress": "false",
    "spark.shuffle.sort.bypassMergeThreshold": "0",
    "spark.buffer.pageSize": "1m",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.ui.explainMode": "simple",
}
_EXECUTORS = 3
_ALLOCATION = {
    "minExecutors": "0",
    "initialExecutors": "1",
    "maxExecutors": str(_EXECUTORS),
    "executorIdleTimeout": "8s",
}
# A local cluster has no shuffle service, and would otherwise keep every executor that holds shuffle output.
_SWITCHES = {"enabled": "true", "shuffleTracking.enabled": "true", "shuffleTracking.timeout": "8s"}


class PredictionPair(NamedTuple):
    """A prediction of the run `target` from the log of the run `source`."""

    source: str
    target: str
    scheme: str
    settings: Mapping[str, Any]
    """What `decima.simulate` is given."""
    statistic: str = MEAN


class Check(NamedTuple):
    launches: Sequence[Launch]
    """Each run has a JVM of its own, or later ones would find its compiler warmer."""
    pairs: Sequence[PredictionPair]


def sleeping_check(name: str, options: SparkCheckOptions) -> Check:
    return _CHECKS[name](options, np.random.default_rng([options.seed, *name.encode()]))


def _stream(options: SparkCheckOptions, random: np.random.Generator) -> Check:
    slots = options.sleeping_slots
    groups = traffic.stream(scaled_count(_STREAM_QUERIES, options), slots, random)
    fifo, fair, half, twice = (
        Run(f"stream_{mode.lower()}_{size}", sleeping_settings(size, options.adaptive, mode), groups)
        for mode, size in (("FIFO", slots), ("FAIR", slots), ("FIFO", slots // 2), ("FIFO", 2 * slots))
    )
    warm_up = traffic.warm_up(scaled_count(WARM_UP_QUERIES, options), random)
    return Check(
        [Launch([run], warm_up) for run in (fifo, fair, half, twice)],
        [
            PredictionPair(fifo.name, fair.name, "spark_fair", {}),
            PredictionPair(fair.name, fifo.name, "spark_fifo", {}),
            PredictionPair(fifo.name, half.name, "spark_fifo", {"exec_cap": slots // 2}),
            PredictionPair(fifo.name, twice.name, "spark_fifo", {"exec_cap": 2 * slots}),
        ],
    )


def _script(options: SparkCheckOptions, random: np.random.Generator) -> Check:
    sizes = (options.sleeping_slots, options.sleeping_slots // 2, 2 * options.sleeping_slots)
    groups = traffic.script(scaled_count(_SCRIPT_QUERIES, options), random)
    source, *targets = runs = [
        Run(f"script_{size}", sleeping_settings(size, options.adaptive), groups) for size in sizes
    ]
    pairs = [
        PredictionPair(source.name, target.name, "spark_fifo", {"exec_cap": size})
        for target, size in zip(targets, sizes[1:], strict=True)
    ]
    warm_up = traffic.warm_up(scaled_count(WARM_UP_QUERIES, options), random)
    return Check([Launch([run], warm_up) for run in runs], pairs)


def _production(options: SparkCheckOptions, random: np.random.Generator) -> Check:
    """A long script of short queries. It has no warm-up, as a nightly job has none."""
    sizes = (options.sleeping_slots, options.sleeping_slots // 3)
    groups = traffic.production_script(scaled_count(_PRODUCTION_QUERIES, options), random)
    runs = {size: Run(f"production_{size}", sleeping_settings(size, True), groups) for size in sizes}
    pairs = [
        PredictionPair(runs[source].name, runs[target].name, "spark_fifo", {"exec_cap": target}, TOTAL)
        for source, target in (sizes, sizes[::-1])
    ]
    return Check([Launch([run]) for run in runs.values()], pairs)


def _dynamic(options: SparkCheckOptions, random: np.random.Generator) -> Check:
    cores = options.sleeping_slots // _EXECUTORS
    slots = cores * _EXECUTORS
    groups = traffic.bursts(scaled_count(_DYNAMIC_QUERIES, options), slots, random)
    cluster = sleeping_settings(slots, options.adaptive) | {
        "spark.master": f"local-cluster[{_EXECUTORS},{cores},1024]",
        "spark.executor.cores": str(cores),
        "spark.executor.memory": "1g",
    }
    allocation = {
        f"spark.dynamicAllocation.{name}": value for name, value in (_SWITCHES | _ALLOCATION).items()
    }
    wait_for_executors = {"spark.cores.max": str(slots), "spark.scheduler.minRegisteredResourcesRatio": "1"}
    dynamic = Run(f"dynamic_up_to_{slots}", cluster | allocation, groups)
    fixed = Run(f"dynamic_off_{slots}", cluster | wait_for_executors, groups)
    settings = {
        "dynamic_allocation": True,
        "allocation_settings": [f"{name}={value}" for name, value in _ALLOCATION.items()],
    }
    return Check(
        [Launch([dynamic]), Launch([fixed])],
        [PredictionPair(fixed.name, dynamic.name, "spark_fifo", settings)],
    )


def sleeping_settings(slots: int, adaptive: bool, mode: str = "FIFO") -> dict[str, str]:
    return local_settings(slots, adaptive=adaptive, mode=mode) | _LIGHT


def scaled_count(usual: int, options: SparkCheckOptions) -> int:
    return max(2, round(usual * options.length))


_CHECKS: dict[str, Callable[[SparkCheckOptions, np.random.Generator], Check]] = {
    "stream": _stream,
    "script": _script,
    "production": _production,
    "dynamic": _dynamic,
}
