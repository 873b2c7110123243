"""The unit of work: one arrival sequence, its rollouts, and the gradient that they give."""

from typing import NamedTuple

import numpy as np

from decima.policy.choice import Conduct
from decima.policy.weights import Floats, Policy
from decima.training.costs import total_cost
from decima.training.problem import Problem, training_episode
from decima.training.rollouts import collect
from decima.training.schedules import Schedule
from decima.training.signals import UnitSignals
from spark_env.heuristics import BASELINE, HEURISTICS, run_heuristic
from spark_env.heuristics.shortest_first import SrptNumbers
from spark_env.simulator.state import NONE


class Unit(NamedTuple):
    weights: Floats
    iteration: int
    number: int
    schedule: Schedule
    average_cost_rate: float


class UnitStatistics(NamedTuple):
    """Sums over the unit's rollouts."""

    jobs: int
    decisions: int
    entropy: float
    cost: float
    reference_cost: float
    """What the reference heuristic costs on the same arrivals."""
    duration: float


class UnitResult(NamedTuple):
    gradient: Floats
    statistics: UnitStatistics


def run_unit(problem: Problem, unit: Unit) -> UnitResult:
    from decima.training.gradient import loss_gradient  # Only agents load TensorFlow.

    recipe, policy = problem.config.recipe, Policy(problem.config.architecture, unit.weights)
    episode = training_episode(problem, unit.iteration, unit.number, unit.schedule.reset_prob)
    time_unit_ms, with_critic = episode.catalogue.time_unit_ms, recipe.critic_lr > 0
    conduct = Conduct(
        explore=True,
        estimate_values=with_critic,
        record_teacher=unit.schedule.imitate,
        teacher=SrptNumbers().for_time_unit(time_unit_ms),
        teacher_holds_back=recipe.teacher_holds_back,
    )
    rollouts, recordings = collect(episode, policy, conduct, recipe.rollouts)
    unit_signals = UnitSignals(recipe, rollouts, time_unit_ms, unit.average_cost_rate)

    gradient, entropy, done = np.zeros_like(unit.weights), 0.0, 0
    for batch, job_slots in recordings:
        signals = unit_signals.for_batch(slice(done, done + len(batch.chosen_option)), job_slots)
        done += len(batch.chosen_option)
        if unit.schedule.imitate:
            signals = signals._replace(advantages=np.ones_like(signals.advantages))
        batch_gradient, batch_entropy = loss_gradient(
            policy, batch, signals, unit.schedule.entropy_weight, with_critic
        )
        gradient += batch_gradient
        entropy += batch_entropy

    reference = run_heuristic(episode, HEURISTICS[BASELINE])
    outcomes = [rollout.outcome for rollout in rollouts]
    statistics = UnitStatistics(
        jobs=sum(int(np.count_nonzero(each.completion_ms != NONE)) for each in outcomes),
        decisions=done,
        entropy=entropy,
        cost=sum(total_cost(recipe, each, time_unit_ms) for each in outcomes),
        reference_cost=len(outcomes) * total_cost(recipe, reference, time_unit_ms),
        duration=sum(each.end_ms for each in outcomes) / time_unit_ms,
    )
    return UnitResult(gradient, statistics)
