"""What every part of the benchmark shares."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from decima.evaluation.lineup import load_schemes
from decima.schedulers.fitting import fitted
from decima.schedulers.schemes import Scheme
from decima.schedulers.settings import SchemeOptions
from decima.support.text import aligned
from spark_env.cluster.settings import Cluster
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import ScenarioSpec, Traffic
from spark_env.simulator.episode import Episode
from spark_env.workload.settings import JobSource
from spark_env.workload.sources import load_workload

CLUSTER = Cluster(exec_cap=50, level_mixing="reference")
STREAM = Traffic(num_init_dags=1, num_stream_dags=200)


def stream_scenario(source: JobSource) -> Scenario:
    """The setting that every part starts from."""
    return Scenario.of(ScenarioSpec(source, CLUSTER, STREAM), load_workload(source))


def varied(scenario: Scenario, **changes: Any) -> Scenario:
    """The scenario with another cluster or other traffic."""
    return replace(scenario, spec=replace(scenario.spec, **changes))


def tuned_schemes(names: tuple[str, ...], scenario: Scenario, jobs: int) -> dict[str, Scheme]:
    options = SchemeOptions(test_schemes=names, tune_srpt=True, tuning_jobs=jobs)
    schemes = fitted(load_schemes(options), options, scenario)
    return {f"{name}, tuned": scheme for name, scheme in schemes.items()}


def cpu_s(scheme: Scheme, episodes: Sequence[Episode], repeats: int) -> float:
    """The CPU time of all the episodes together, as the median over the repeats."""
    scheme(episodes[0]._replace(horizon_ms=0))  # Loads the compiled code.
    times = []
    for _ in range(repeats):
        started = time.process_time()
        for episode in episodes:
            scheme(episode)
        times.append(time.process_time() - started)
    return statistics.median(times)


class Measured(NamedTuple):
    name: str
    value: float | str
    unit: str = ""

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f"{self.name:<66}{self.value}"
        return f"{self.name:<66}{self.value:{',.0f' if self.value >= 100 else '.3g'}} {self.unit}"


class MeasuredTable(NamedTuple):
    name: str
    rows: list[list[str]]

    def __str__(self) -> str:
        return f"\n{self.name}\n{aligned(self.rows)}"
