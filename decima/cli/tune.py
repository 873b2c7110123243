"""The tune command."""

from decima.cli.dispatch import invocation
from decima.evaluation.headings import heading
from decima.evaluation.lineup import load_schemes
from decima.schedulers.fitting import heuristics_to_tune, tune
from decima.schedulers.settings import LEARNED, SchemeOptions, SchemesToTune, TuneOptions
from decima.schedulers.shorthands import parameter_flags
from decima.support.flag_text import as_flags, scenario_flags
from spark_env.heuristics.registry import BASELINE
from spark_env.scenario.reading import read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.support.raw_settings import RawSettings, note_unused, section_from


def run(flags: RawSettings) -> int:
    tuning, entries = section_from(TuneOptions, flags), section_from(SchemesToTune, flags).test_schemes
    scenario = Scenario.of(*read_scenario(flags, may_replay=False))
    entries = entries or heuristics_to_tune(scenario.cluster, tuning.objective)
    options = SchemeOptions(test_schemes=entries, tune_srpt=True, **vars(tuning))
    schemes = load_schemes(options)
    note_unused(flags, scenario.spec.unused(scenario.workload))
    print(heading(scenario, list(scenario.arrivals().values())))
    tuned = tune(schemes, options, scenario)
    for scheme in tuned:
        values = scheme.parameters._asdict()
        print(f"{scheme.name}: " + ", ".join(f"{field} {value:g}" for field, value in values.items()))
    table = SchemeOptions(
        test_schemes=tuple(dict.fromkeys((BASELINE, *entries, LEARNED))), learn_obj=tuning.learn_obj
    )
    setting = scenario_flags(scenario.spec, scenario.workload)
    print("Next:", invocation("evaluate"), *as_flags(table), *parameter_flags(tuned), *setting)
    return 0
