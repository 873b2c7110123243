"""Predicts runs of TPC-H from a profile, which is one run of each query alone."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from decima.evaluation.compare import compare
from decima.evaluation.lineup import load_schemes
from decima.schedulers.settings import SchemeOptions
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
    query: str
    measured_s: float
    predicted_s: float

    @property
    def error(self) -> float:
        return self.predicted_s / self.measured_s - 1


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


def predict(profile: Workload, measured: Workload, scheme: str, at_once: int) -> list[Prediction]:
    """Predict a run from its arrival times alone. Each group of its queries found the slots empty."""
    groups = [measured.jobs[first : first + at_once] for first in range(0, len(measured.jobs), at_once)]
    scenario = Scenario.of(ScenarioSpec(None, Cluster(**profile.cluster), Traffic(seed=0)), profile)
    schemes, predictions = load_schemes(SchemeOptions(test_schemes=(scheme,))), []
    for jobs in groups:
        arrivals = Arrivals(
            np.array([job.arrival_ms for job in jobs]), np.array([profile.index(job.name) for job in jobs])
        )
        [outcome] = compare(scenario, {0: arrivals}, schemes).outcomes[scheme]
        predictions += [
            Prediction(job.name, (job.recorded_jct_ms or 0) / 1000, jct_ms / 1000)
            for job, jct_ms in zip(jobs, outcome.completion_ms - outcome.arrival_ms, strict=True)
        ]
    return predictions
