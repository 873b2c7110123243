"""How good the schedules are. The heuristics are tuned afresh for every row."""

import dataclasses
from collections.abc import Iterator, Sequence

from decima.evaluation.compare import compare
from decima.evaluation.statistics import figures_by_scheme, paired_share, time_figures
from decima.schedulers.schemes import PolicyScheme
from decima.schedulers.settings import LEARNED, SchemeOptions
from decima.studies.benchmark.figure import (
    CLUSTER,
    STREAM,
    MeasuredTable,
    baselines,
    best_heuristic,
    stream_scenario,
    varied,
)
from decima.support.files import shipped_folder
from spark_env.cluster.settings import NO_ESTIMATES, Cluster
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.arrivals import interval_at_load, read_arrivals
from spark_env.scenario.episodes import traffic_like
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Traffic
from spark_env.simulator.arrivals import Arrivals
from spark_env.workload.settings import JobSource

_TUNED = ("srpt", "just_in_time")
_BATCH = Traffic(num_init_dags=20, num_stream_dags=0)
_CONTENDERS = (BASELINE, "sjf_cp", "fair", "weighted_fair", "srpt")
_HEADLINE = tuple(
    name
    for name in HEURISTICS
    if name not in ("tetris", "graphene", "just_in_time", "mwkr", *Objective.baselines)
)
_JOBS_A_ROW = 8000


def headline(scenario: Scenario, saved_model: str) -> Iterator[MeasuredTable]:
    stream, batch = (
        _outcomes(scenario, arrivals, _HEADLINE, saved_model) for arrivals in _benchmark_arrivals(scenario)
    )

    def cells(outcomes: dict[str, list[Outcome]], name: str) -> list[str]:
        figures = figures_by_scheme(outcomes, CLUSTER.exec_cap)
        share = paired_share(outcomes[name], outcomes[BASELINE])
        tail = figures[name].p99_jct_s / figures[BASELINE].p99_jct_s
        return [f"{figures[name].mean_jct_s:.1f}", str(share), f"{tail:.2f}"]

    header = ["scheme", "stream, s", "share", "p99 share", "batch, s", "share", "p99 share"]
    rows = [[name, *cells(stream, name), *cells(batch, name)] for name in stream]
    yield MeasuredTable(
        "Mean completion time, and shares of dynamic_partition's with paired 95% intervals", [header, *rows]
    )


def settings(scenario: Scenario, saved_model: str) -> Iterator[MeasuredTable]:
    synthetic = stream_scenario(JobSource())

    def stream(executors: int, load: float) -> Scenario:
        interval_ms = interval_at_load(scenario.workload.mean_work_ms, load, executors)
        return varied(
            scenario.resized(executors), traffic=dataclasses.replace(STREAM, stream_interval=interval_ms)
        )

    cases = {
        **{f"{executors} executors, 70% load": stream(executors, 0.7) for executors in (10, 25, 100, 200)},
        **{f"50 executors, {load:.0%} load": stream(50, load) for load in (0.25, 0.5, 0.9)},
        "5,000-job streams": varied(scenario, traffic=dataclasses.replace(STREAM, num_stream_dags=4999)),
        **{
            f"{executors} executors, 20-job batches": varied(
                scenario, cluster=Cluster(executors), traffic=_BATCH
            )
            for executors in (10, 200)
        },
        "linear mixing": varied(scenario, cluster=Cluster(50)),
        "synthetic, 50 executors": varied(synthetic, cluster=Cluster(50)),
        "synthetic, default flags": varied(synthetic, cluster=Cluster(), traffic=Traffic()),
    }
    rows = [["setting", "best heuristic", "its share", LEARNED, f"{LEARNED} over the best"]]
    for name, case in cases.items():
        arrivals = case.arrivals(max(4, _JOBS_A_ROW // case.traffic.jobs))
        outcomes = _outcomes(case, arrivals, _CONTENDERS, saved_model)
        means, best = _means_s(outcomes), best_heuristic(outcomes)
        shares = (f"{means[scheme] / means[BASELINE]:.3f}" for scheme in (best, LEARNED))
        rows.append([name, best, *shares, str(paired_share(outcomes[LEARNED], outcomes[best]))])
    yield MeasuredTable("Mean completion time as a share of dynamic_partition's", rows)


def estimates(scenario: Scenario, saved_model: str) -> Iterator[MeasuredTable]:
    levels = (0.5, 1.0, NO_ESTIMATES)
    noisy = [varied(scenario, cluster=dataclasses.replace(CLUSTER, duration_noise=level)) for level in levels]
    for name, arrivals in zip(("stream", "batch"), _benchmark_arrivals(scenario), strict=True):
        columns = [_means_s(_outcomes(case, arrivals, _CONTENDERS, saved_model)) for case in noisy]
        rows = [["duration_noise", *map(str, levels)]]
        for scheme in columns[0]:
            rows.append([scheme, *(f"{means[scheme] / means[BASELINE]:.3f}" for means in columns)])
        yield MeasuredTable(f"Share of dynamic_partition's mean on the {name}", rows)


def _means_s(outcomes: dict[str, list[Outcome]]) -> dict[str, float]:
    return {scheme: time_figures(episodes).mean_jct_s for scheme, episodes in outcomes.items()}


def _benchmark_arrivals(scenario: Scenario) -> list[dict[int, Arrivals]]:
    folder = shipped_folder("benchmark")
    return [read_arrivals(folder / f"{name}.csv", scenario.workload) for name in ("stream", "batch")]


def _outcomes(
    scenario: Scenario, arrivals: dict[int, Arrivals], heuristics: Sequence[str], saved_model: str
) -> dict[str, list[Outcome]]:
    """The outcomes of `heuristics`, then of the tuned ones, then of the policy."""
    scenario = varied(scenario, traffic=traffic_like(list(arrivals.values()), Traffic()))
    schemes = baselines(scenario, heuristics, _TUNED, SchemeOptions.tuning_jobs)
    schemes[LEARNED] = PolicyScheme.load(saved_model)
    return compare(scenario, arrivals, schemes).outcomes
