"""The evaluate command."""

from decima.cli.dispatch import invocation
from decima.evaluation.evaluating import run_evaluations, scenarios_over
from decima.evaluation.fine_tuning import fine_tuning_flags, needs_fine_tuning
from decima.evaluation.lineup import Lineup
from decima.evaluation.series import AXES, LOAD, SIZE
from decima.evaluation.settings import EvaluateOptions, ExportOptions
from decima.schedulers.settings import SchemeFlags
from decima.workers.settings import AgentOptions
from spark_env.scenario.reading import read_scenario, with_workloads_objective
from spark_env.scenario.scenario import Scenario
from spark_env.support.raw_settings import RawSettings, note_unused, section_from


def run(flags: RawSettings) -> int:
    options, agents = section_from(EvaluateOptions, flags), section_from(AgentOptions, flags)
    exports = section_from(ExportOptions, flags)
    # Every size meets the same arrivals, so a load refers to the first.
    firsts = {axis.setting: flags.get(axis.setting, [None])[0] for axis in AXES}
    scenario = Scenario.of(*read_scenario({**flags, **firsts}))
    scheme_flags = section_from(SchemeFlags, with_workloads_objective(flags, scenario))
    lineup = (Lineup if "test_schemes" in flags else Lineup.of_default_table)(scheme_flags, scenario.cluster)
    axis, scenarios = scenarios_over(scenario, flags.get(SIZE.setting, []), flags.get(LOAD.setting, []))
    note_unused(
        flags, scenario.spec.unused(scenario.workload), lineup.unused(has_table=True), options.unused(agents)
    )
    for value, evaluation in run_evaluations(axis, scenarios, lineup, options, exports, agents).items():
        if needs_fine_tuning(evaluation):
            print("\nlearn has no established lead over the heuristics. To fine-tune it for two minutes:")
            print(invocation("train"), *fine_tuning_flags(evaluation, scenarios[value]))
            break
    return 0
