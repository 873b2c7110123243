"""Runs an evaluation, or a series of them over sizes or loads, and prints and saves all that it finds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from decima.evaluation.evaluating import Evaluation, evaluate, save_series, series_of
from decima.evaluation.headings import heading, replay_lines, scheme_notes
from decima.evaluation.results.folder import claiming_results
from decima.evaluation.results.table_files import claiming_tables, table_of_series, write_table
from decima.evaluation.roster import Roster
from decima.evaluation.series import LOAD, SIZE, Axis
from decima.evaluation.settings import EvaluateOptions, ExportOptions
from decima.evaluation.tables import series_table
from decima.workers.settings import AgentOptions
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Pace
from spark_env.support.errors import InputError


def run_evaluations(
    axis: Axis,
    scenarios: Mapping[float, Scenario],
    roster: Roster,
    options: EvaluateOptions,
    exports: ExportOptions,
    agents: AgentOptions,
) -> None:
    """Evaluate the roster in each scenario. The files are claimed first, so that no work is done in vain."""
    first_value, scenario = next(iter(scenarios.items()))
    scenario.check_figures()
    if scenario.spec.replays_recording:
        print(replay_lines(scenario))

    folder, formats = Path(options.result_folder), exports.picture_formats
    pictured = list(scenario.arrivals(options.num_exp))[: options.episodes_to_draw]
    series = (axis, sorted(scenarios)) if len(scenarios) > 1 else None

    def evaluate_aloud(setting: Scenario) -> Evaluation:
        print(heading(setting, list(setting.arrivals(options.num_exp).values())))
        print(scheme_notes(schemes := roster.fitted(setting)))
        evaluation = evaluate(setting, schemes, roster.options, options, agents)
        print(f"{evaluation}\n")
        return evaluation

    with (
        claiming_results(folder, pictured, formats, series, scenario.spec.replay.arrivals) as is_replacing,
        claiming_tables(exports.tables),
    ):
        evaluations = {value: evaluate_aloud(scenarios[value]) for value in sorted(scenarios)}
        if series:
            print(f"{series_table(figures := series_of(axis, evaluations))}\n")
            written = save_series(axis, evaluations, first_value, folder, formats)
            table = table_of_series(figures)
        else:
            [evaluation] = evaluations.values()
            written, table = evaluation.save(folder, formats), evaluation.table
        names = ", ".join(path.name for path in written)
        print(f"Wrote to {folder}{', replacing the earlier results' if is_replacing else ''}: {names}")
        for path in write_table(table, exports.tables):
            print(f"Wrote {path}")


def scenarios_over(
    first: Scenario, sizes: Sequence[int], loads: Sequence[float]
) -> tuple[Axis, dict[float, Scenario]]:
    """The scenario for each value of the setting that has several, in the order given."""
    by_size = {scenario.cluster.exec_cap: scenario for scenario in (first, *map(first.resized, sizes[1:]))}
    checked_loads = dict.fromkeys(Pace(load).load or 0.0 for load in loads)
    if len(checked_loads) < 2:
        return SIZE, dict(by_size.items())
    if len(by_size) > 1:
        raise InputError("give several values of exec_cap or of load, not of both")
    if first.traffic.num_stream_dags == 0:
        raise InputError("a series of loads needs streamed jobs, and num_stream_dags is 0")
    return LOAD, {load: first.at_load(load) for load in checked_loads}
