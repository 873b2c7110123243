"""Sets what the simulator says of a run beside what Spark did."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.api import simulate
from decima.studies.real_spark.checks import Measure, PredictionPair
from spark_env.importers.importing import import_paths
from spark_env.importers.settings import ImportFilters
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Workload


class Score(NamedTuple):
    source_s: float
    """The measure in the source run, which shows how much there was to predict."""
    measured_s: float
    predicted_s: float
    task_time_ratio: float
    """The target's task time over the source's. The simulator takes it to be 1."""

    @property
    def error(self) -> float:
        return self.predicted_s / self.measured_s - 1


def recorded(logs: Path) -> Workload:
    findings = import_paths([logs], ImportFilters()).findings
    if not findings.jobs:
        raise InputError(f"{logs}: holds no finished query")
    return findings.workload(str(logs))


def score(pair: PredictionPair, source: Workload, target: Workload) -> Score:
    if len(source.jobs) != len(target.jobs):
        raise InputError(
            f"{source.origin} has {len(source.jobs)} finished queries and {target.origin} has "
            f"{len(target.jobs)}, so they are not runs of the same queries"
        )
    schedule = simulate(pair.scheme, source, **pair.settings)
    return Score(
        _recorded_s(pair.measure, source),
        _recorded_s(pair.measure, target),
        _measured_s(pair.measure, schedule.arrival_ms, schedule.completion_ms),
        target.mean_work_ms / source.mean_work_ms,
    )


def _recorded_s(measure: Measure, workload: Workload) -> float:
    arrival_ms, jct_ms = np.array([(job.arrival_ms, job.recorded_jct_ms) for job in workload.jobs]).T
    return _measured_s(measure, arrival_ms, arrival_ms + jct_ms)


def _measured_s(measure: Measure, arrival_ms: NDArray[np.int64], completion_ms: NDArray[np.int64]) -> float:
    if measure == Measure.TOTAL:
        return float(completion_ms.max() - arrival_ms.min()) / 1000
    return float(np.mean(completion_ms - arrival_ms)) / 1000
