"""One run of the benchmark from end to end."""

from collections.abc import Callable, Iterable
from pathlib import Path

from decima.studies.benchmark import (
    commands,
    distribution,
    learning,
    own_network,
    quality,
    simulation,
    unseen,
)
from decima.studies.benchmark.figure import CLUSTER, Measured, MeasuredTable, stream_scenario
from decima.studies.benchmark.settings import BenchmarkOptions
from decima.support.files import json_bytes
from decima.support.machine import usable_cores
from decima.support.our_files import claiming
from spark_env.scenario.scenario import Scenario
from spark_env.support.errors import InputError
from spark_env.workload.settings import JobSource

FORMAT = 2
_SPEED_PARTS: dict[str, Callable[[Scenario], Iterable[Measured | MeasuredTable]]] = {
    "episode": simulation.episode,
    "rules": simulation.rules,
    "scaling": simulation.scaling,
    "job_size": simulation.job_size,
    "throughput": learning.throughput,
    "agents": learning.agents,
    "memory": learning.memory,
    "start_up": commands.start_up,
    "gymnasium": simulation.env_steps,
    "distribution": distribution.distribution,
    "report": commands.report,
    "first_evaluation": commands.first_evaluation,
    "main_job": commands.main_job,
    "time_to_quality": commands.time_to_quality,
}
_QUALITY_PARTS = {"headline": quality.headline, "settings": quality.settings, "estimates": quality.estimates}


def benchmark(options: BenchmarkOptions, source: JobSource) -> None:
    """Print each figure as it is measured, and write them all to any output file."""
    if source.job_folder is None and {"headline", "estimates"} & set(options.parts):
        raise InputError("headline and estimates replay arrivals of TPC-H traces, so they need --job_folder")
    if options.output is None:
        _measure_aloud(options, source)
        return
    with claiming(output := Path(options.output), "benchmark") as claim:
        claim.check([output])
        figures = [figure._asdict() for figure in _measure_aloud(options, source)]
        claim.write({output: json_bytes({"format": FORMAT, "figures": figures})})


def _measure_aloud(options: BenchmarkOptions, source: JobSource) -> list[Measured | MeasuredTable]:
    scenario, figures = stream_scenario(source), []
    print(f"Workload: {scenario.workload.origin}   Executors: {CLUSTER.exec_cap}   Cores: {usable_cores()}")
    for part in options.parts:
        for figure in _measure(part, scenario, options):
            print(figure)
            figures.append(figure)
    return figures


def _measure(part: str, scenario: Scenario, options: BenchmarkOptions) -> Iterable[Measured | MeasuredTable]:
    if part in _SPEED_PARTS:
        return _SPEED_PARTS[part](scenario)
    if part in _QUALITY_PARTS:
        return _QUALITY_PARTS[part](scenario, options.saved_model)
    if part == "own_network":
        return own_network.own_network(scenario, options.network)
    return unseen.unseen(options.unseen_workloads, (options.saved_model, *options.other_models))
