"""Fits loaded schemes to a scenario, by tuning what the options leave to tuning."""

from collections.abc import Mapping

from decima.schedulers.schemes import HeuristicScheme, LookaheadScheme, Scheme, Tunable, UnchosenHeuristic
from decima.schedulers.settings import SchemeOptions
from decima.schedulers.strongest import strongest_heuristic
from decima.schedulers.tuning import Tuner
from spark_env.cluster.settings import Cluster
from spark_env.heuristics.heuristic import Evolution, GridSearch
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.scenario.scenario import Scenario
from spark_env.support.errors import InputError
from spark_env.support.settings import Reasons


def fitted(schemes: Mapping[str, Scheme], options: SchemeOptions, scenario: Scenario) -> dict[str, Scheme]:
    """The schemes by label, each with the parameters that it runs with in this scenario."""
    scenario.check_objective(options.learn_obj)
    for label, scheme in schemes.items():
        scenario.check_attributes(scheme.attributes_read, label)
    tuner = Tuner(scenario, options.objective, options.tuning_jobs)
    to_tune = _left_to_tuning(schemes, options)

    def fit(label: str, scheme: Scheme) -> Scheme:
        if isinstance(scheme, UnchosenHeuristic):
            return strongest_heuristic(scenario, options.objective, options.tuning_jobs)
        if label in to_tune:
            return tuner.tuned(to_tune[label])
        return scheme.under(scenario.cluster.rules) if isinstance(scheme, HeuristicScheme) else scheme

    return {label: fit(label, scheme) for label, scheme in schemes.items()}


def tune(schemes: Mapping[str, Scheme], options: SchemeOptions, scenario: Scenario) -> list[Tunable]:
    """Just the schemes that have parameters, tuned. It is an error if none has any."""
    if not (to_tune := _left_to_tuning(schemes, options)):
        raise InputError(
            f"{', '.join(schemes)}: there is no parameter to tune. A class declares each as an attribute, "
            "such as `share: Annotated[float, decima.Range(0, 1)] = 0.5`"
        )
    tuned = fitted({scheme.name: scheme for scheme in to_tune.values()}, options, scenario)
    return [scheme for scheme in tuned.values() if isinstance(scheme, Tunable)]


def unused_by_tuning(schemes: Mapping[str, Scheme], options: SchemeOptions, *, has_table: bool) -> Reasons:
    to_tune = _left_to_tuning(schemes, options).values()
    if options.tune_srpt and not any(isinstance(scheme.tuning, Evolution) for scheme in to_tune):
        yield "no scheme is left for it to tune", ["tune_srpt"]
    if not (to_tune or any(isinstance(scheme, UnchosenHeuristic) for scheme in schemes.values())):
        needs_objective = has_table or any(isinstance(scheme, LookaheadScheme) for scheme in schemes.values())
        yield "nothing is tuned", ["tuning_jobs"] if needs_objective else ["tuning_jobs", "learn_obj"]


def _left_to_tuning(schemes: Mapping[str, Scheme], options: SchemeOptions) -> dict[str, Tunable]:
    """The schemes that were given no parameters, if their search is quick or has been asked for."""
    return {
        label: scheme
        for label, scheme in schemes.items()
        if isinstance(scheme, Tunable)
        and not isinstance(scheme, UnchosenHeuristic)
        and scheme.is_left_to_tune
        and (options.tune_srpt or isinstance(scheme.tuning, GridSearch))
    }


def heuristics_to_tune(cluster: Cluster, objective: Objective) -> tuple[str, ...]:
    """The heuristics that have parameters, but for those that are meant for other clusters or objectives."""
    for_other_objectives = set(Objective.baselines) - set(objective.baselines)
    return tuple(
        name
        for name, heuristic in HEURISTICS.items()
        if heuristic.is_tunable
        and (cluster.classes or not heuristic.for_classes)
        and name not in for_other_objectives
    )
