"""The evaluate command."""

from dataclasses import replace
from pathlib import Path

from decima.evaluation.evaluating import Evaluation, evaluate, save_sweep, sweep_of
from decima.evaluation.headings import heading, replay_lines, scheme_notes
from decima.evaluation.lineup import load_schemes
from decima.evaluation.results.folder import claim_result_folder
from decima.evaluation.results.table_files import claim_table_files, table_of_sweep, write_table
from decima.evaluation.series import AXES, LOAD, SIZE, Axis
from decima.evaluation.settings import EvaluateOptions, ExportOptions
from decima.evaluation.tables import sweep_table
from decima.schedulers.parameters import unused_by_schemes
from decima.schedulers.schemes import fitted
from decima.schedulers.settings import SchemeOptions, default_schemes
from decima.workers.settings import AgentOptions
from spark_env.scenario.reading import read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Pace
from spark_env.support.errors import InputError
from spark_env.support.raw_settings import RawSettings, note_unused, section_from


def run(flags: RawSettings) -> int:
    options, agents = section_from(EvaluateOptions, flags), section_from(AgentOptions, flags)
    wanted, exports = section_from(SchemeOptions, flags), section_from(ExportOptions, flags)
    load_schemes(wanted)  # A bad name or checkpoint should not wait for the rest.
    # Every size meets the same arrivals, so a load refers to the first.
    scenario = Scenario.of(
        *read_scenario({**flags, **{each.setting: flags.get(each.setting, [None])[0] for each in AXES}})
    )
    if "test_schemes" not in flags:
        wanted = replace(wanted, test_schemes=default_schemes(scenario.cluster, wanted.objective))
    axis, scenarios = _swept(scenario, flags)
    note_unused(
        flags,
        scenario.spec.unused(scenario.workload),
        unused_by_schemes(wanted, has_table=True),
        options.unused(agents),
    )
    if scenario.spec.replays_recording:
        print(replay_lines(scenario))

    folder, formats = Path(options.result_folder), exports.picture_formats
    pictured = list(scenario.arrivals(options.num_exp))[: options.episodes_to_draw]
    swept = (axis, sorted(scenarios)) if len(scenarios) > 1 else None
    replacing = claim_result_folder(folder, pictured, formats, swept, scenario.spec.replay.arrivals)
    claim_table_files(exports.tables)

    def evaluate_aloud(own: Scenario) -> Evaluation:
        print(heading(own, list(own.arrivals(options.num_exp).values())))
        chosen = fitted(wanted, own)
        schemes = load_schemes(chosen)
        print(scheme_notes(schemes))
        evaluation = evaluate(own, schemes, chosen, options, agents)
        print(f"{evaluation}\n")
        return evaluation

    if swept:
        evaluations = {value: evaluate_aloud(scenarios[value]) for value in sorted(scenarios)}
        print(f"{sweep_table(sweep := sweep_of(axis, evaluations))}\n")
        written, table = (
            save_sweep(axis, evaluations, next(iter(scenarios)), folder, formats),
            table_of_sweep(sweep),
        )
    else:
        evaluation = evaluate_aloud(scenario)
        written, table = evaluation.save(folder, formats), evaluation.table
    names = ", ".join(each.name for each in written)
    print(f"Wrote to {folder}{', replacing the earlier results' * replacing}: {names}")
    for path in write_table(table, exports.tables):
        print(f"Wrote {path}")
    return 0


def _swept(first: Scenario, flags: RawSettings) -> tuple[Axis, dict[float, Scenario]]:
    """The scenario for each value of the setting that has several, in the order given."""
    sizes = {
        each.cluster.exec_cap: each for each in (first, *map(first.resized, flags.get(SIZE.setting, [])[1:]))
    }
    loads = dict.fromkeys(Pace(each).load or 0.0 for each in flags.get(LOAD.setting, []))
    if len(loads) < 2:
        return SIZE, dict(sizes.items())
    if len(sizes) > 1:
        raise InputError("give several values of exec_cap or of load, not of both")
    if first.traffic.num_stream_dags == 0:
        raise InputError("a sweep of load needs streamed jobs, and num_stream_dags is 0")
    return LOAD, {load: first.at_load(load) for load in loads}
