"""Finds the strongest heuristic for a scenario and tunes it, in a few seconds.

Default tables, the table that ends a training run, and a warm start's teacher all take it from here.
"""

from decima.schedulers.effort import Effort, effort_within
from decima.schedulers.schemes import HeuristicScheme, load_scheme
from decima.schedulers.settings import SchemeOptions, TuneOptions, untuned_schemes
from decima.schedulers.tuning import FINAL_SCALE, Tuner
from spark_env.objectives.objective import Objective
from spark_env.scenario.scenario import Scenario
from spark_env.support.progress import progress_bar

_SECONDS_FOR_A_TRY = 0.02
"""What one try of some parameters may take, with the default `tuning_jobs`. There are about 200."""
_HEAT_SCALE, _LONG_FINAL_SCALE = 2, 10
"""The tries of these rounds are this many times as long."""
_FEWEST_GENERATIONS, _MOST_GENERATIONS = 3, 12
_FORECASTER, _PACKERS = "just_in_time", ("tetris", "graphene")
_ALPHAS = (-1.5, -1.0, -0.5, 0.5, 1.0)


def strongest_heuristic(
    scenario: Scenario, objective: Objective, tuning_jobs: int = TuneOptions.tuning_jobs
) -> HeuristicScheme:
    """The winner of a contest among the heuristics that may suit, on episodes that no evaluation uses.

    A first round finds good caps, and the heats rank every entrant. The best that has caps is tuned further.
    It meets the heats' best and a table's untuned rows in the final.
    """
    try_s = _SECONDS_FOR_A_TRY * tuning_jobs / TuneOptions.tuning_jobs

    def tuner_for(effort: Effort, scale: int) -> Tuner:
        jobs = max(1, min(scale * tuning_jobs, effort.jobs_in(scale * try_s)))
        return Tuner(scenario, objective, jobs, effort.longest)

    with progress_bar("finding the strongest heuristic"):
        effort = effort_within(scenario, try_s)
        heats = tuner_for(effort, _HEAT_SCALE)
        rows = [
            _named(name).under(scenario.cluster.rules)
            for name in untuned_schemes(scenario.cluster, objective)
        ]
        with_caps = _heuristics_with_caps(objective, effort)
        best_caps = heats.ranked(heats.guesses(with_caps[0]), "caps")[:2]
        capped = [scheme.with_parameters(caps.parameters) for scheme in with_caps for caps in best_caps]
        untuned = [variant for scheme in with_caps for variant in heats.untuned(scheme)]
        ranked = heats.ranked([*untuned, *rows, *capped, *_sharers_and_packers(scenario)], "heats")

        start = next(scheme for scheme in ranked if scheme in capped)
        generations = _generations(start, effort, try_s)
        evolved = tuner_for(effort, 1).evolved(start, generations) if generations else []

        best_rows = [scheme for scheme in ranked if scheme in rows][:2]
        finalists = tuner_for(effort, FINAL_SCALE).ranked([*ranked[:3], *best_rows, *evolved], "final")
        if not effort.is_cut_short:
            return finalists[0]
        # A short episode builds up no backlog, and may mislead. So the winner must also win on longer ones.
        challengers = [scheme for scheme in (*finalists, *untuned) if scheme.name != _FORECASTER]
        longer = tuner_for(effort_within(scenario, _LONG_FINAL_SCALE * try_s), _LONG_FINAL_SCALE)
        return longer.ranked([finalists[0], *challengers], "long final")[0]


def _named(name: str) -> HeuristicScheme:
    scheme = load_scheme(name, SchemeOptions())
    assert isinstance(scheme, HeuristicScheme)
    return scheme


def _heuristics_with_caps(objective: Objective, effort: Effort) -> list[HeuristicScheme]:
    """The likeliest winner first. That is srpt, unless the objective names heuristics of its own."""
    usual = ["srpt", _FORECASTER] if effort.can_forecast else ["srpt"]
    has_favourites = objective.baselines != Objective.baselines
    names = [*objective.baselines, *usual] if has_favourites else [*usual, *objective.baselines]
    return list(map(_named, names))


def _sharers_and_packers(scenario: Scenario) -> list[HeuristicScheme]:
    sharers = [_named("weighted_fair").with_parameters([alpha]) for alpha in _ALPHAS]
    return [*sharers, *map(_named, _PACKERS)] if scenario.cluster.classes else sharers


def _generations(start: HeuristicScheme, effort: Effort, try_s: float) -> int:
    """As many as there is time for, or none if they would be too few to help."""
    job_s = effort.forecasting_s if start.name == _FORECASTER else effort.usual_s
    jobs = max(effort.jobs_in(try_s), effort.longest if effort.is_cut_short else 1)
    generations = min(_MOST_GENERATIONS, round(_MOST_GENERATIONS * try_s / (jobs * job_s)))
    return generations if generations >= _FEWEST_GENERATIONS else 0
