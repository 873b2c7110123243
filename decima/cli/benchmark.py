"""The benchmark command."""

from collections.abc import Callable, Iterable
from pathlib import Path

from decima.studies.benchmark import (
    commands,
    distribution,
    job_size,
    learning,
    quality,
    report_cost,
    simulation,
    unseen,
)
from decima.studies.benchmark.figure import CLUSTER, Measured, MeasuredTable, stream_scenario
from decima.studies.benchmark.settings import BenchmarkOptions
from decima.support.files import make_folder, refuse_unless_ours, write_json
from decima.support.machine import usable_cores
from decima.support.text import aligned
from spark_env.scenario.scenario import Scenario
from spark_env.support.errors import InputError
from spark_env.support.raw_settings import RawSettings, note_unused, section_from
from spark_env.support.text_files import read_json
from spark_env.workload.settings import JobSource

_FORMAT = 1
_SPEED_PARTS: dict[str, Callable[[Scenario], Iterable[Measured | MeasuredTable]]] = {
    "episode": simulation.episode,
    "rules": simulation.rules,
    "scaling": simulation.scaling,
    "job_size": job_size.job_size,
    "throughput": learning.throughput,
    "agents": learning.agents,
    "memory": learning.memory,
    "start_up": commands.start_up,
    "gymnasium": simulation.env_steps,
    "distribution": distribution.distribution,
    "report": report_cost.report,
    "first_evaluation": commands.first_evaluation,
    "main_job": commands.main_job,
    "time_to_quality": commands.time_to_quality,
}
_QUALITY_PARTS = {"headline": quality.headline, "settings": quality.settings, "estimates": quality.estimates}


def run(flags: RawSettings) -> int:
    options, source = section_from(BenchmarkOptions, flags), section_from(JobSource, flags)
    if source.job_folder is None and {"headline", "estimates"} & set(options.parts):
        raise InputError("headline and estimates replay arrivals of TPC-H traces, so they need --job_folder")
    if options.output is not None:
        make_folder(Path(options.output).parent)
        refuse_unless_ours(Path(options.output), _holds_figures)
    scenario = stream_scenario(source)
    note_unused(flags, source.unused(), options.unused())
    print(f"Workload: {scenario.workload.origin}   Executors: {CLUSTER.exec_cap}   Cores: {usable_cores()}")
    figures: list[Measured | MeasuredTable] = []
    for part in options.parts:
        for figure in _measure(part, scenario, options):
            figures.append(figure)
            print(
                _line(figure) if isinstance(figure, Measured) else f"\n{figure.name}\n{aligned(figure.rows)}"
            )
    if options.output is not None:
        write_json(Path(options.output), {"format": _FORMAT, "figures": [each._asdict() for each in figures]})
    return 0


def _measure(part: str, scenario: Scenario, options: BenchmarkOptions) -> Iterable[Measured | MeasuredTable]:
    if part in _SPEED_PARTS:
        return _SPEED_PARTS[part](scenario)
    if part in _QUALITY_PARTS:
        return _QUALITY_PARTS[part](scenario, options.saved_model)
    return unseen.unseen(options.unseen_workloads, (options.saved_model, *options.other_models))


def _holds_figures(path: Path) -> bool:
    try:
        document = read_json(path)
        shapes = {tuple(each) for each in document["figures"]}
    except (InputError, OSError, KeyError, TypeError):
        return False
    return list(document) == ["format", "figures"] and shapes <= {Measured._fields, MeasuredTable._fields}


def _line(figure: Measured) -> str:
    name, value, unit, target = figure
    text = (
        value if isinstance(value, str) else f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
    )
    return f"{name:<66}{text:<30}{target and f'target: {target}'}".rstrip()
