"""The gradient from exploring choices, and from imitating a teacher's (docs/research/algorithm.md)."""

from dataclasses import replace

import numpy as np

from decima.policy.actor import ActingMode
from decima.policy.features.registry import needs_time_unit
from decima.policy.weights import Policy
from decima.training.algorithm.piece import Piece, UnitResult
from decima.training.algorithm.rollouts import play_rollouts
from decima.training.algorithm.schedules import Hyperparameters
from decima.training.algorithm.setup import WorkerSetup
from decima.training.algorithm.targets import learns_job_values, rollout_returns, unit_targets
from decima.training.algorithm.teachers import teacher_for
from spark_env.jit.heartbeat import beat
from spark_env.objectives.objective import stays_ms
from spark_env.objectives.outcome import Outcome

_CRITIC_UNITS_IN_COMPLETION = 100


def explore_choices(
    setup: WorkerSetup, piece: Piece, policy: Policy, schedule: Hyperparameters, average_cost_rate: float
) -> UnitResult:
    """Play rollouts that sample their choices, and let TensorFlow differentiate the loss on those."""
    from decima.training.algorithm.gradient import loss_gradient

    recipe, (episode, objective, reference) = setup.config.recipe, piece
    explore_chance = 1.0 if schedule.imitate else recipe.explore_chance
    # Returns step from one explored decision to the next, and gamma counts those in between too.
    recipe = replace(recipe, gamma=recipe.gamma ** (1 / explore_chance))
    completion_ms = _typical_completion_ms(reference)
    horizons = recipe.horizons(completion_ms / objective.time_unit_ms)
    keeps_time_unit = needs_time_unit(policy.architecture.feature_blocks)
    mode = ActingMode(
        explore=True,
        record=True,
        estimate_values=recipe.has_critic,
        critic_unit_ms=None if keeps_time_unit else completion_ms / _CRITIC_UNITS_IN_COMPLETION,
        teacher_holds_back=recipe.teacher_holds_back,
        explore_chance=explore_chance,
    )
    rollouts, samples = play_rollouts(
        episode,
        policy,
        mode,
        recipe.rollouts,
        keep_job_slots=learns_job_values(objective, recipe),
        # A pupil learns most where it is sure and wrong.
        least_keep_chance=1.0 if schedule.imitate else recipe.least_keep_chance,
        teacher=teacher_for(episode, setup.teacher, objective) if schedule.imitate else None,
    )
    returns = [
        rollout_returns(recipe, horizons, objective, rollout, average_cost_rate) for rollout in rollouts
    ]
    targets = unit_targets(recipe, horizons, objective, rollouts, returns)
    if schedule.imitate:
        targets = targets._replace(advantages=np.ones_like(targets.advantages))

    gradient, policy_loss, entropy = np.zeros_like(policy.weights), 0.0, 0.0
    for sample in samples:
        beat()
        batch_targets, targets = targets.split(sample)
        batch_gradient, batch_loss, batch_entropy = loss_gradient(
            policy, sample.batch, batch_targets, schedule.entropy_weight, recipe.has_critic
        )
        gradient += batch_gradient
        policy_loss += batch_loss
        entropy += batch_entropy

    outcomes, all_returns = [rollout.outcome for rollout in rollouts], np.concatenate(returns)
    residuals = all_returns - np.concatenate([rollout.values for rollout in rollouts])
    statistics = piece.statistics(outcomes, len(residuals), entropy)._replace(
        policy_loss=policy_loss,
        squared_residuals=float(np.sum(residuals**2)),
        residual_variation=len(residuals) * float(np.var(residuals)),
        return_variation=len(residuals) * float(np.var(all_returns)),
    )
    return UnitResult(gradient, statistics)


def _typical_completion_ms(outcome: Outcome) -> float:
    """The mean completion time, weighted by itself as the cost is, so tiny jobs cannot shorten a horizon."""
    times_ms = stays_ms(outcome).astype(np.float64)
    return max(1.0, float(np.sum(times_ms**2) / max(1.0, times_ms.sum())))
