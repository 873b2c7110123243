"""Predicts one run on Spark from the log of another, and sets that beside what Spark did."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from decima.api import simulate
from decima.evaluation.compare import compare
from decima.evaluation.lineup import load_schemes
from decima.schedulers.settings import SchemeOptions
from decima.spark.report.target import Times
from decima.studies.real_spark.checks import PredictionPair
from decima.studies.real_spark.tpch import LABEL
from spark_env.cluster.settings import Cluster
from spark_env.importers.importing import import_paths
from spark_env.importers.settings import ImportFilters
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import ScenarioSpec, Traffic
from spark_env.simulator.arrivals import Arrivals
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Job, Workload


class Prediction(NamedTuple):
    measured_s: float
    predicted_s: float

    @property
    def error(self) -> float:
        return self.predicted_s / self.measured_s - 1

    @property
    def cells(self) -> list[str]:
        return [f"{self.measured_s:.2f}", f"{self.predicted_s:.2f}", f"{self.error:+.1%}"]


def recorded(logs: Path) -> Workload:
    findings = import_paths([logs], ImportFilters()).findings
    if not findings.jobs:
        raise InputError(f"{logs}: holds no finished query")
    return findings.workload(str(logs))


def labelled_queries(logs: Path) -> Workload:
    """The TPC-H queries in a log, under their labels alone."""
    findings = import_paths([logs], ImportFilters(keep_names=True)).findings
    jobs = [job for job in findings.jobs if job.name.split()[-1].startswith(LABEL)]
    if not jobs:
        raise InputError(f"{logs}: holds no finished TPC-H query")
    for job in jobs:
        job.name = job.name.split()[-1]
        for stage in job.stages:
            stage.name = None
    return Workload(jobs, str(logs), findings.cluster)


def without_times(workload: Workload) -> Workload:
    return Workload([Job(job.name, job.stages) for job in workload.jobs], workload.origin, workload.cluster)


def predict_queries(profile: Workload, measured: Workload, scheme: str, at_once: int) -> list[Prediction]:
    """Predict each query from a profile of it alone, and its arrival time. A group finds the slots empty."""
    groups = [measured.jobs[first : first + at_once] for first in range(0, len(measured.jobs), at_once)]
    scenario = Scenario.of(ScenarioSpec(None, Cluster(**profile.cluster), Traffic(seed=0)), profile)
    schemes, predictions = load_schemes(SchemeOptions(test_schemes=(scheme,))), []
    for jobs in groups:
        arrivals = Arrivals(
            np.array([job.arrival_ms for job in jobs]), np.array([profile.index(job.name) for job in jobs])
        )
        [outcome] = compare(scenario, {0: arrivals}, schemes).outcomes[scheme]
        predictions += [
            Prediction((job.recorded_jct_ms or 0) / 1000, jct_ms / 1000)
            for job, jct_ms in zip(jobs, outcome.completion_ms - outcome.arrival_ms, strict=True)
        ]
    return predictions


def predict_run(pair: PredictionPair, source: Workload, target: Workload) -> Prediction:
    """Predict the target run's statistic from the source's log alone."""
    if len(source.jobs) != len(target.jobs):
        raise InputError(
            f"{source.origin} has {len(source.jobs)} finished queries and {target.origin} has "
            f"{len(target.jobs)}, so they are not runs of the same queries"
        )
    schedule = simulate(pair.scheme, source, **pair.settings)
    predicted = Times.between(schedule.arrival_ms, schedule.completion_ms)
    return Prediction(recorded_s(pair.statistic, target), predicted.statistic(pair.statistic))


def recorded_s(statistic: str, workload: Workload) -> float:
    arrival_ms, jct_ms = np.array([(job.arrival_ms, job.recorded_jct_ms) for job in workload.jobs]).T
    return Times.between(arrival_ms, arrival_ms + jct_ms).statistic(statistic)
