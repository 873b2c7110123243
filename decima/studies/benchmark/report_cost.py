"""What `decima report` costs on the log of a busy cluster."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from decima.studies.benchmark.event_log import MadeUpQuery, MadeUpStage, write_event_log
from decima.studies.benchmark.figure import Measured
from spark_env.scenario.scenario import Scenario
from spark_env.support.errors import RunError
from spark_env.workload.jobs import Workload

_QUERIES, _EXECUTORS, _CORES, _LOAD = 1000, 25, 4, 0.85
_BYTES_IN_MAXRSS = 1 if sys.platform == "darwin" else 1024


def report(scenario: Scenario) -> Iterator[Measured]:
    with tempfile.TemporaryDirectory() as folder:
        for count in (10, _QUERIES):  # The short log compiles what the long one needs.
            queries = busy_queries(scenario.workload, count, _EXECUTORS * _CORES)
            cpu_s, peak_bytes = _cost(write_event_log(Path(folder, "log"), queries, _EXECUTORS, _CORES))
    tasks = sum(len(stage.task_ms) for query in queries for stage in query.stages)
    name = f"A report on {_QUERIES:,} queries of {tasks:,} tasks"
    yield Measured(name, cpu_s, "CPU s")
    yield Measured(f"{name}, memory", peak_bytes / 1e6, "MB")


def busy_queries(workload: Workload, count: int, slots: int) -> list[MadeUpQuery]:
    """The workload's jobs in a Poisson stream that nearly fills these slots."""
    random, queries = np.random.default_rng(0), []
    for arrival_ms in np.cumsum(random.exponential(workload.mean_work_ms / (_LOAD * slots), count)):
        job = workload.jobs[random.integers(len(workload.jobs))]
        stages = [
            MadeUpStage(
                np.ceil(stage.nominal_task_ms * random.lognormal(-0.08, 0.4, stage.tasks))
                .astype(int)
                .tolist(),
                stage.parents,
            )
            for stage in job.stages
        ]
        queries.append(MadeUpQuery(int(arrival_ms), stages, planning_ms=200, description=job.name))
    return queries


def _cost(log: Path) -> tuple[float, int]:
    """The CPU seconds and peak memory of a report on this log."""
    flags = ["--output", str(log.with_name("report.html")), "--target", "p95=2min", "--price", "0.05"]
    command = [sys.executable, "-m", "decima", "report", str(log), *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RunError("decima report failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _BYTES_IN_MAXRSS
