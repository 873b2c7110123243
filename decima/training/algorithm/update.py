"""One update: the units' gradients, added in unit order, move the weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decima.policy.networks import critic_weights
from decima.policy.weights import is_graph_weight
from decima.training.algorithm.diagnostics import Diagnostics, diagnose
from decima.training.algorithm.optimiser import Adam, clip_by_group
from decima.training.algorithm.piece import UnitResult, UnitStatistics
from decima.training.algorithm.returns import Vector
from decima.training.algorithm.schedules import Hyperparameters
from decima.training.algorithm.state import TrainingState
from decima.training.settings import TrainConfig
from spark_env.objectives.objective import relative_cost

_COST_RATE_DECAY = 0.9


class UpdateStatistics(NamedTuple):
    reward: float
    """Minus the objective as a share of the reference heuristic's on the same arrivals: -1 is a tie."""
    entropy: float
    non_finite_units: int
    diagnostics: Diagnostics

    def with_kl(self, approx_kl: float) -> "UpdateStatistics":
        return self._replace(diagnostics=self.diagnostics._replace(approx_kl=approx_kl))


def update(
    config: TrainConfig, state: TrainingState, schedule: Hyperparameters, results: Sequence[UnitResult]
) -> tuple[TrainingState, UpdateStatistics]:
    usable = [
        unit for unit in results if np.isfinite(unit.gradient).all() and np.isfinite(unit.statistics.entropy)
    ]
    used, diagnostics = _totals(usable), Diagnostics()
    if usable:
        gradient = _mean_gradient(usable, schedule)
        if not config.recipe.graph_embedding:
            gradient[is_graph_weight(config.architecture)] = 0
        of_critic = critic_weights(config.architecture)
        diagnostics = diagnose(used, gradient, of_critic, has_critic=config.recipe.has_critic)
        if schedule.explores_weights:
            diagnostics = Diagnostics(gradient_norm=diagnostics.gradient_norm)
        state = _step(config, state, schedule, gradient)

    costs = [relative_cost(unit.statistics.cost, unit.statistics.reference_cost) for unit in results]
    report = UpdateStatistics(
        reward=-float(np.mean(costs)),
        entropy=used.entropy / max(1, used.decisions),
        non_finite_units=len(results) - len(usable),
        diagnostics=diagnostics,
    )
    state = replace(
        state, iteration=state.iteration + 1, average_cost_rate=_average_cost_rate(state, _totals(results))
    )
    if state.iteration == config.recipe.warm_start_iterations:
        # The sizes of imitation's gradients say nothing about RL's.
        state = replace(state, adam=Adam.at_rest(len(state.weights)))
    if not schedule.imitate:
        window = config.checks.convergence_window
        state = replace(
            state,
            jobs=state.jobs + used.jobs,
            decisions=state.decisions + used.decisions,
            recent_rewards=(*state.recent_rewards, report.reward)[-window:],
            recent_entropies=(*state.recent_entropies, report.entropy)[-window:],
        )
    return state, report


def _mean_gradient(results: Sequence[UnitResult], schedule: Hyperparameters) -> Vector:
    """The mean gradient of one decision, over all units.

        g = sum(gradient[u] / sqrt(decisions[u])) / sum(sqrt(decisions[u]))

    Each unit brings the same noise, so that one with many decisions cannot drown the others.
    Gradients from noise in the weights already do.
    """
    if schedule.explores_weights:
        return np.mean([unit.gradient for unit in results], axis=0, dtype=np.float64)
    roots = np.sqrt([max(1, unit.statistics.decisions) for unit in results])
    return sum(unit.gradient / root for unit, root in zip(results, roots, strict=True)) / roots.sum()


def _step(
    config: TrainConfig, state: TrainingState, schedule: Hyperparameters, gradient: Vector
) -> TrainingState:
    """Clip, take Adam's step, and bring the moving average of the weights up to date."""
    of_critic = critic_weights(config.architecture)
    adam = state.adam.after(clip_by_group(gradient, of_critic))
    weights = state.weights + np.where(of_critic, schedule.critic_lr, schedule.policy_lr) * adam.direction()
    # The average starts short, or it would lag far behind a young run.
    decay = 0.0 if schedule.imitate else min(config.recipe.weight_averaging, adam.steps / (adam.steps + 9))
    averaged = decay * state.averaged_weights + (1 - decay) * weights
    return replace(
        state, adam=adam, weights=weights.astype(np.float32), averaged_weights=averaged.astype(np.float32)
    )


def _average_cost_rate(state: TrainingState, totals: UnitStatistics) -> float:
    """The moving average that differential rewards subtract."""
    cost_rate = totals.accrued_cost / totals.duration if totals.duration else 0.0
    decay = _COST_RATE_DECAY if state.iteration else 0.0
    return decay * state.average_cost_rate + (1 - decay) * cost_rate


def _totals(results: Sequence[UnitResult]) -> UnitStatistics:
    return UnitStatistics(
        *(sum(getattr(unit.statistics, name) for unit in results) for name in UnitStatistics._fields)
    )
