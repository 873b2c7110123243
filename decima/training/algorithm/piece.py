"""The piece of an episode that one unit of work plays, and what the unit reports about it."""

from typing import NamedTuple

import numpy as np

from decima.policy.weights import Floats
from decima.training.settings import Recipe
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.objectives.outcome import UNFINISHED, Outcome
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic


class UnitStatistics(NamedTuple):
    """Sums over the unit's rollouts or their decisions, so that those of several units add up."""

    jobs: int
    decisions: int
    cost: float
    reference_cost: float
    """What the reference heuristic costs on the same arrivals."""
    accrued_cost: float
    """The cost that the rewards follow. It differs from `cost` only if it is a surrogate."""
    duration: float
    entropy: float
    policy_loss: float = 0.0
    squared_residuals: float = 0.0
    residual_variation: float = 0.0
    """Squared deviations of the residuals from their mean in this unit."""
    return_variation: float = 0.0


class UnitResult(NamedTuple):
    gradient: Floats
    statistics: UnitStatistics


class Piece(NamedTuple):
    """The episode that a unit plays, and what it is judged by."""

    episode: Episode
    objective: Objective
    reference: Outcome

    def statistics(self, outcomes: list[Outcome], decisions: int, entropy: float) -> UnitStatistics:
        objective = self.objective
        return UnitStatistics(
            jobs=sum(int(np.count_nonzero(outcome.completion_ms != UNFINISHED)) for outcome in outcomes),
            decisions=decisions,
            cost=sum(map(objective.cost, outcomes)),
            reference_cost=len(outcomes) * objective.cost(self.reference),
            accrued_cost=objective.reward_scale * sum(map(objective.accrued_by_end, outcomes)),
            duration=sum(outcome.end_ms for outcome in outcomes) / objective.time_unit_ms,
            entropy=entropy,
        )


def affordable_piece(episode: Episode, recipe: Recipe) -> tuple[Episode, Outcome]:
    """Halve a piece until it needs few enough decisions, and give its outcome under the reference heuristic.

    A few wide jobs can cost as much as a hundred usual pieces.
    """
    while True:
        reference, jobs = run_heuristic(episode, HEURISTICS[BASELINE]), len(episode.arrivals.time_ms)
        if not (recipe.piece_jobs and jobs > 1 and 0 < recipe.piece_decisions < reference.decisions):
            return episode, reference
        episode = episode.first_jobs(jobs // 2)
