"""What every part of the benchmark shares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from decima.evaluation.lineup import load_schemes
from decima.evaluation.statistics import time_figures
from decima.schedulers.fitting import fitted
from decima.schedulers.schemes import Scheme
from decima.schedulers.settings import LEARNED, TUNED_HEURISTIC, SchemeOptions
from decima.support.text import aligned
from spark_env.cluster.settings import Cluster
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import ScenarioSpec, Traffic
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


def baselines(
    scenario: Scenario, names: Sequence[str], to_tune: Sequence[str], jobs: int
) -> dict[str, Scheme]:
    """The named heuristics, others after a long search on this many jobs, and `tuned_heuristic`."""
    usual = SchemeOptions(test_schemes=(*names, TUNED_HEURISTIC))
    searching = SchemeOptions(test_schemes=tuple(to_tune), tune_srpt=True, tuning_jobs=jobs)
    schemes, tuned = (fitted(load_schemes(options), options, scenario) for options in (usual, searching))
    return schemes | {f"{name}, tuned": scheme for name, scheme in tuned.items()}


def best_heuristic(outcomes: Mapping[str, list[Outcome]]) -> str:
    """The best on these episodes, which can only favour the heuristics. All were tuned on others."""
    heuristics = (name for name in outcomes if name != LEARNED)
    return min(heuristics, key=lambda name: time_figures(outcomes[name]).mean_jct_s)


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
