"""Fits an objective to the size of a run's costs, and checks a user's own before the run begins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decima.training.settings import Recipe
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import Objective, stays_ms
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError
from spark_env.support.notices import notice
from spark_env.support.users_code import call_users_code


def calibrated(recipe: Recipe, episodes: Sequence[Episode]) -> Objective:
    """Fit the objective to what the reference heuristic costs on these episodes, each in its time unit."""
    outcomes = [run_heuristic(episode, HEURISTICS[BASELINE]) for episode in episodes]
    references = list(zip(outcomes, (episode.catalogue.time_unit_ms for episode in episodes), strict=True))

    def costs() -> tuple[float, float]:
        usual = float(np.mean([recipe.objective(unit_ms).cost(outcome) for outcome, unit_ms in references]))
        objectives = [replace(recipe.objective(unit_ms), usual_cost=usual) for _, unit_ms in references]
        return usual, sum(map(_accrued_while_running, objectives, outcomes))

    usual_cost, accrued = call_users_code(f"{recipe.learn_obj}: on a first episode", costs, role="objective")
    if not np.isfinite([usual_cost, accrued]).all():
        raise InputError(
            f"{recipe.learn_obj}: the cost of an episode is not a finite number. "
            "Note that a job with no deadline has an infinite deadline_ms"
        )
    if not accrued:
        notice(
            f"{recipe.learn_obj}: these jobs cost nothing under {BASELINE}, so there may be nothing to learn"
        )
    job_time = sum(float(stays_ms(outcome).sum()) / unit_ms for outcome, unit_ms in references)
    return replace(
        recipe.objective(1.0), usual_cost=usual_cost, reward_scale=job_time / abs(accrued) if accrued else 1.0
    )


def _accrued_while_running(objective: Objective, outcome: Outcome) -> float:
    """The cost by the end, asked for along with times at which jobs are present, as training will."""
    return float(objective.accrued_cost(outcome, np.linspace(0, outcome.end_ms, 9).astype(np.int64))[-1])
