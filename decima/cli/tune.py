"""The tune command."""

from dataclasses import replace

from decima.cli.dispatch import invocation
from decima.evaluation.headings import heading
from decima.evaluation.lineup import load_schemes
from decima.schedulers.labels import scheme_names
from decima.schedulers.parameters import given_parameters, tunable_named
from decima.schedulers.schemes import fitted
from decima.schedulers.settings import LEARNED, SchemeOptions, TunedSchemes, TuneOptions
from decima.support.flag_text import as_flags, scenario_flags
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.scenario.reading import read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.support.errors import InputError
from spark_env.support.raw_settings import RawSettings, note_unused, section_from


def run(flags: RawSettings) -> int:
    options, entries = section_from(TuneOptions, flags), section_from(TunedSchemes, flags).test_schemes
    scenario = Scenario.of(*read_scenario(flags, may_replay=False))
    entries = entries or _suitable_heuristics(scenario, options.objective)
    wanted = SchemeOptions(test_schemes=entries, tune_srpt=True, **vars(options))
    load_schemes(wanted)
    if not (names := [name for name in scheme_names(wanted) if tunable_named(name) is not None]):
        raise InputError(
            f"{', '.join(entries)}: there is no parameter to tune. A class declares each as an attribute, "
            "such as `share: Annotated[float, decima.Range(0, 1)] = 0.5`"
        )
    note_unused(flags, scenario.spec.unused(scenario.workload))
    print(heading(scenario, list(scenario.arrivals().values())))
    tuned = fitted(
        replace(wanted, test_schemes=tuple(dict.fromkeys((BASELINE, *entries, LEARNED)))), scenario
    )
    for name in names:
        parameters = given_parameters(tuned, name)._asdict()
        print(f"{name}: " + ", ".join(f"{field} {value:g}" for field, value in parameters.items()))
    schemes = as_flags(tuned, without=["tuning_jobs"])
    print("Next:", invocation("evaluate"), *schemes, *scenario_flags(scenario.spec, scenario.workload))
    return 0


def _suitable_heuristics(scenario: Scenario, objective: Objective) -> tuple[str, ...]:
    for_other_objectives = set(Objective.baselines) - set(objective.baselines)
    return tuple(
        name
        for name, each in HEURISTICS.items()
        if each.is_tunable
        and (scenario.cluster.classes or not each.for_classes)
        and name not in for_other_objectives
    )
