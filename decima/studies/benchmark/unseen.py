"""How good the policy is on kinds of jobs that it was neither trained nor selected on."""

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from decima.evaluation.compare import compare
from decima.evaluation.statistics import Share, paired_share
from decima.schedulers.schemes import PolicyScheme, Scheme, load_scheme
from decima.schedulers.settings import SPARK_FAIR, SchemeOptions, untuned_schemes
from decima.schedulers.tuning import affordable_jobs
from decima.studies.benchmark.figure import MeasuredTable, baselines, best_heuristic
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.reading import read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.shapes import LEFT_OUT

_STREAM = {"num_init_dags": 1, "num_stream_dags": 100, "load": 0.7}
_TUNED = ("weighted_fair", "srpt", "just_in_time")
_JOBS_A_ROW, _FEWEST_EPISODES = 20_000, 10


def unseen(workloads: Sequence[str], models: Sequence[str]) -> Iterator[MeasuredTable]:
    """Compare each of the `models` with the heuristics. The user's `workloads` run on 50 executors."""
    policies = {f"checkpoint {model}": PolicyScheme.load(model) for model in models}
    rows, shares = [], []
    for name, given in unseen_cases(workloads).items():
        scenario = Scenario.of(*read_scenario(_STREAM | given))
        untuned = (*untuned_schemes(scenario.cluster), "sjf_cp", "just_in_time")
        tuning_jobs = affordable_jobs(scenario.workload, SchemeOptions.tuning_jobs)
        by_heuristic = _run(scenario, baselines(scenario, untuned, _TUNED, tuning_jobs))
        best = best_heuristic(by_heuristic)
        shares.append(_shares(scenario, policies, by_heuristic[best]))
        rows.append([name, f"{scenario.cluster.exec_cap:,}", best, *map(str, shares[-1])])
    means = [
        statistics.geometric_mean(share.value for share in column) for column in zip(*shares, strict=True)
    ]
    rows.append(["geometric mean", "", "", *(f"{mean:.3f}" for mean in means)])
    header = ["jobs", "executors", "best heuristic", *models]
    yield MeasuredTable("Mean completion time over the best heuristic's, at 70% load", [header, *rows])

    rows = []
    for name, (baseline, given) in _special_cases().items():
        scenario = Scenario.of(*read_scenario(given))
        outcomes = _run(scenario, {baseline: load_scheme(baseline, SchemeOptions())})[baseline]
        rows.append([name, baseline, *map(str, _shares(scenario, policies, outcomes))])
    yield MeasuredTable(
        "Mean completion time over a fair scheduler's", [["jobs", "scheduler", *models], *rows]
    )


def unseen_cases(workloads: Sequence[str]) -> dict[str, dict[str, Any]]:
    cases: dict[str, dict[str, Any]] = {family: {"family": family} for family in LEFT_OUT}
    cases["tpch-local"] = {"workload": "tpch-local", "exec_cap": 10, "reoffer": True}
    return cases | {f"the file {path}": {"workload": path, "exec_cap": 50} for path in workloads}


def _special_cases() -> dict[str, tuple[str, dict[str, Any]]]:
    wide = {
        "one stage of 200 tasks": [Stage(200, 60_000)],
        "200 stages of one task": [Stage(1, 60_000)] * 200,
        "a fan of 300 stages": [Stage(1, 1000), *(Stage(4, 10_000, parents=[0]) for _ in range(300))],
    }
    alone = {"num_init_dags": 1, "num_stream_dags": 0, "reoffer": False}
    cases = {
        f"{name}, alone on {executors} executors": (
            "fair",
            alone | {"workload": Workload([Job("wide", stages)]), "exec_cap": executors},
        )
        for name, stages in wide.items()
        for executors in (50, 200)
    }
    on_spark = _STREAM | {"rules": "spark", "exec_cap": 12, "num_stream_dags": 200, "load": 0.85}
    return cases | {"synthetic queries on 12 slots of Spark at 85% load": (SPARK_FAIR, on_spark)}


def _shares(scenario: Scenario, policies: dict[str, PolicyScheme], baseline: list[Outcome]) -> list[Share]:
    return [paired_share(outcomes, baseline) for outcomes in _run(scenario, dict(policies)).values()]


def _run(scenario: Scenario, schemes: dict[str, Scheme]) -> dict[str, list[Outcome]]:
    episodes = affordable_jobs(scenario.workload, _JOBS_A_ROW) // max(scenario.traffic.jobs, 100)
    return compare(scenario, scenario.arrivals(max(_FEWEST_EPISODES, episodes)), schemes).outcomes
