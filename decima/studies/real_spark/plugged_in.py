"""The driver process's part in a run with the plug-in."""

from pathlib import Path
from typing import Any

import psutil

from decima.api import spark_conf
from decima.studies.real_spark.predict import recorded
from decima.studies.real_spark.runs import DECISIONS, MEMORY, Plugin
from decima.support.files import write_json

_MEMORY_SAMPLES = 5


def plugin_settings(plugin: Plugin, folder: Path, logs: Path) -> dict[str, str]:
    workload = recorded(folder / plugin.earlier_run) if plugin.earlier_run else None
    return spark_conf(plugin.scheduler, workload, decision_log=logs / DECISIONS, **plugin.settings)


def is_plugged_in(spark: Any) -> bool:
    return "decima" in spark._jsc.sc().taskScheduler().rootPool().getClass().getName()


def planners(spark: Any) -> list[psutil.Process]:
    return children_with(spark.sparkContext._gateway.proc.pid, "decima.spark.plugin.planner")


def children_with(pid: int, argument: str) -> list[psutil.Process]:
    """The children that were given this argument. Spark's launcher leaves a zombie, which has none."""
    children = psutil.Process(pid).children()
    return [child for child in children if argument in (child.as_dict(["cmdline"])["cmdline"] or ())]


class MemorySampler:
    """Five times in a run, it notes the planner's memory and what is alive on the driver's heap."""

    def __init__(self, logs: Path, groups: int) -> None:
        self._path, self._interval, self._groups = logs / MEMORY, max(1, groups // _MEMORY_SAMPLES), 0
        self._samples: list[dict[str, int]] = []

    def __call__(self, spark: Any) -> None:
        self._groups += 1
        if self._groups % self._interval == 0:
            runtime, [planner] = spark._jvm.java.lang.Runtime.getRuntime(), planners(spark)
            runtime.gc()
            heap = runtime.totalMemory() - runtime.freeMemory()
            self._samples.append({"groups": self._groups, "planner": planner.memory_info().rss, "heap": heap})
            write_json(self._path, {"format": 1, "samples": self._samples})
