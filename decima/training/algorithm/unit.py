"""The unit of work: one arrival sequence, its rollouts, and the gradient that they give."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decima.policy.actor import ActingMode
from decima.policy.features.registry import needs_time_unit
from decima.policy.weights import Floats, Policy
from decima.training.algorithm.rollouts import opening_entropy, play_rollouts
from decima.training.algorithm.schedules import Hyperparameters
from decima.training.algorithm.setup import WorkerSetup, training_entry, training_episode
from decima.training.algorithm.targets import learns_job_values, rollout_returns, unit_targets
from decima.training.algorithm.teachers import teacher_for
from decima.training.algorithm.weight_noise import play_with_noise
from decima.training.settings import Recipe
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.jit.heartbeat import beat
from spark_env.objectives.objective import Objective, stays_ms
from spark_env.objectives.outcome import UNFINISHED, Outcome
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic

_CRITIC_UNITS_IN_COMPLETION = 100


class Unit(NamedTuple):
    weights: Floats
    iteration: int
    number: int
    schedule: Hyperparameters
    average_cost_rate: float

    def episode(self, setup: WorkerSetup) -> Episode:
        return training_episode(setup, self.iteration, self.number, self.schedule.reset_prob)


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


def expected_work(setup: WorkerSetup, unit: Unit) -> float:
    episode = unit.episode(setup)
    stages = episode.catalogue.jobs["unfinished_stages"][episode.arrivals.job_in_workload].sum()
    return stages * episode.cluster.exec_cap**0.5


class _Piece(NamedTuple):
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


def run_unit(setup: WorkerSetup, unit: Unit) -> UnitResult:
    recipe, policy = setup.config.recipe, Policy(setup.config.architecture, unit.weights)
    episode, reference = _affordable_piece(setup.with_attributes(unit.episode(setup)), recipe)
    objective = setup.objective(training_entry(setup, unit.iteration, unit.number), episode)
    piece = _Piece(episode, objective, reference)
    if not unit.schedule.explores_weights:
        return _explore_choices(setup, unit, policy, piece)
    gradient, outcomes = play_with_noise(episode, policy, objective, recipe)
    decisions = sum(outcome.decisions for outcome in outcomes)
    return UnitResult(
        gradient, piece.statistics(outcomes, decisions, decisions * opening_entropy(episode, policy))
    )


def _explore_choices(setup: WorkerSetup, unit: Unit, policy: Policy, piece: _Piece) -> UnitResult:
    """Play rollouts that sample their choices, and let TensorFlow differentiate the loss on those."""
    from decima.training.algorithm.gradient import loss_gradient

    recipe, schedule, (episode, objective, reference) = setup.config.recipe, unit.schedule, piece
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
        rollout_returns(recipe, horizons, objective, rollout, unit.average_cost_rate) for rollout in rollouts
    ]
    targets = unit_targets(recipe, horizons, objective, rollouts, returns)
    if schedule.imitate:
        targets = targets._replace(advantages=np.ones_like(targets.advantages))

    gradient, policy_loss, entropy = np.zeros_like(unit.weights), 0.0, 0.0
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


def _affordable_piece(episode: Episode, recipe: Recipe) -> tuple[Episode, Outcome]:
    """Halve a piece until it needs few enough decisions, and give its outcome under the reference heuristic.

    A few wide jobs can cost as much as a hundred usual pieces.
    """
    while True:
        reference, jobs = run_heuristic(episode, HEURISTICS[BASELINE]), len(episode.arrivals.time_ms)
        if not (recipe.piece_jobs and jobs > 1 and 0 < recipe.piece_decisions < reference.decisions):
            return episode, reference
        episode = episode.first_jobs(jobs // 2)


def _typical_completion_ms(outcome: Outcome) -> float:
    """The mean completion time, weighted by itself as the cost is, so tiny jobs cannot shorten a horizon."""
    times_ms = stays_ms(outcome).astype(np.float64)
    return max(1.0, float(np.sum(times_ms**2) / max(1.0, times_ms.sum())))
