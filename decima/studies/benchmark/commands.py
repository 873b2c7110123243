"""What whole commands cost, and how soon training reaches a given quality."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from decima.evaluation.results.results_file import RESULTS
from decima.evaluation.settings import EvaluateOptions
from decima.studies.benchmark.event_log import MadeUpQuery, MadeUpStage, write_event_log
from decima.studies.benchmark.figure import CLUSTER, STREAM, Measured
from decima.support.flag_text import as_flags
from decima.training.runs.folder import SUMMARY
from decima.training.runs.metrics import read_metrics
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Traffic
from spark_env.support.errors import RunError
from spark_env.support.settings import Settings
from spark_env.workload.jobs import Workload

_QUERIES, _EXECUTORS, _CORES, _LOAD = 1000, 25, 4, 0.85
_BYTES_IN_MAXRSS = 1 if sys.platform == "darwin" else 1024

_REPEATS = 7
MAIN_JOB = Traffic(num_init_dags=5, num_stream_dags=10)
_QUALITIES = (0.85, 0.82, 0.80, 0.79, 0.78)


def start_up(_: Scenario) -> Iterator[Measured]:
    with tempfile.TemporaryDirectory() as folder:
        small = _flags(MAIN_JOB, EvaluateOptions(folder, num_exp=2, canvs_visualization=False))
        for name, arguments in (
            ("--help", ["train", "--help"]),
            ("A small evaluation", ["evaluate", *small]),
        ):
            _wall_s(*arguments)
            yield Measured(name, statistics.median(_wall_s(*arguments) for _ in range(_REPEATS)), "s")


def first_evaluation(_: Scenario) -> Iterator[Measured]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as empty_cache:
        wall_s = _wall_s("evaluate", "--result_folder", folder, NUMBA_CACHE_DIR=empty_cache)
        yield Measured("The first evaluation, compiling included", wall_s, "s")


def main_job(scenario: Scenario) -> Iterator[Measured]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as empty_cache:
        flags = _flags(scenario.spec.source, MAIN_JOB)
        wall_s = _wall_s("train", "--model_folder", folder, *flags, NUMBA_CACHE_DIR=empty_cache)
        summary = json.loads(Path(folder, SUMMARY).read_text())
        yield Measured("Main job, first compile included", wall_s, "s")
        yield Measured("Main job's stop reason", summary["stop_reason"])
        yield Measured("Main job's validation after the warm start", summary["warm_start_jct_s"], "s")
        yield Measured("Main job's best validation", summary["best_jct_s"], "s")
        on_unseen_seed = ["--result_folder", folder, "--num_exp", "200", "--seed", "1000"]
        _wall_s("evaluate", "--saved_model", folder, *on_unseen_seed, *flags)
        schemes = json.loads(Path(folder, RESULTS).read_text())["schemes"]
        share = schemes["learn"]["mean_jct_s"] / schemes["dynamic_partition"]["mean_jct_s"]
        yield Measured("Main job's best.npz on an unseen seed", share, "of dynamic_partition")


def time_to_quality(scenario: Scenario) -> Iterator[Measured]:
    """When training reaches each quality, by the clock and by jobs seen, as one can buy the other."""
    with tempfile.TemporaryDirectory() as folder:
        flags = _flags(scenario.spec.source, CLUSTER, STREAM)
        _wall_s("train", "--model_folder", folder, "--time_budget", "600", *flags)
        validations = [line for line in read_metrics(Path(folder)) if "validation_reward" in line]
    for quality in _QUALITIES:
        name = f"Stream validation at {quality:.2f} of dynamic_partition"
        reached = next((line for line in validations if -line["validation_reward"] <= quality), None)
        yield Measured(f"{name}, by the clock", reached["wall_s"] if reached else "not reached", "s")
        yield Measured(f"{name}, by jobs in RL", reached["jobs"] if reached else "not reached", "jobs")


def _flags(*sections: Settings | None) -> list[str]:
    return shlex.split(" ".join(as_flags(*filter(None, sections))))


def _wall_s(*arguments: str, **environment: str) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "decima", *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RunError(f"decima {shlex.join(arguments)} failed: {done.stderr.strip()}")
    return time.perf_counter() - started


def report(scenario: Scenario) -> Iterator[Measured]:
    """What `decima report` costs on the log of a busy cluster."""
    with tempfile.TemporaryDirectory() as folder:
        for count in (10, _QUERIES):  # The short log compiles what the long one needs.
            queries = _busy_queries(scenario.workload, count, _EXECUTORS * _CORES)
            log = write_event_log(Path(folder, "log"), queries, _EXECUTORS, _CORES)
            cpu_s, peak_bytes = _report_cost(log)
    tasks = sum(len(stage.task_ms) for query in queries for stage in query.stages)
    name = f"A report on {_QUERIES:,} queries of {tasks:,} tasks"
    yield Measured(name, cpu_s, "CPU s")
    yield Measured(f"{name}, memory", peak_bytes / 1e6, "MB")


def _busy_queries(workload: Workload, count: int, slots: int) -> list[MadeUpQuery]:
    """The workload's jobs in a Poisson stream that nearly fills these slots."""
    random, queries = np.random.default_rng(0), []
    for arrival_ms in np.cumsum(random.exponential(workload.mean_work_ms / (_LOAD * slots), count)):
        job = workload.jobs[random.integers(len(workload.jobs))]
        stages = []
        for stage in job.stages:
            task_ms = np.ceil(stage.nominal_task_ms * random.lognormal(-0.08, 0.4, stage.tasks))
            stages.append(MadeUpStage(task_ms.astype(int).tolist(), stage.parents))
        queries.append(MadeUpQuery(int(arrival_ms), stages, planning_ms=200, description=job.name))
    return queries


def _report_cost(log: Path) -> tuple[float, int]:
    """The CPU seconds and peak memory of a report on this log."""
    flags = ["--output", str(log.with_name("report.html")), "--target", "p95=2min", "--price", "0.05"]
    command = [sys.executable, "-m", "decima", "report", str(log), *flags]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RunError("decima report failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _BYTES_IN_MAXRSS
