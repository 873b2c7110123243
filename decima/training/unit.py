"""The unit of work: one arrival sequence, its rollouts, and the gradient that they give."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from decima.config import Recipe
from decima.policy.actor import Actor, Conduct
from decima.policy.batch import Batch, to_batch
from decima.policy.tape import Tape
from decima.policy.weights import Floats, Policy
from decima.training.advantages import Vector, lambda_advantages, same_moment_baselines
from decima.training.costs import accrued_cost, total_cost
from decima.training.problem import Problem, training_episode
from decima.training.schedules import Schedule
from spark_env.heuristics import HEURISTICS, run_heuristic
from spark_env.heuristics.shortest_first import SrptNumbers
from spark_env.jit import Records
from spark_env.simulator.episode import Episode, Outcome, outcome, start
from spark_env.simulator.state import NONE

REFERENCE_SCHEME = "dynamic_partition"
KEPT_BATCH_BYTES = 256 * 2**20
"""Beyond this, a unit keeps no batches, and plays its rollouts again when it needs them."""
_SMALLEST_SPREAD = 0.01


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


class _Rollout(NamedTuple):
    outcome: Outcome
    decisions: Records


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
    rollouts, batches = _collect(episode, policy, conduct, recipe.rollouts)
    advantages, value_errors = _learning_signals(recipe, unit, rollouts, time_unit_ms)

    gradient, entropy, done = np.zeros_like(unit.weights), 0.0, 0
    for batch in batches:
        own = slice(done, done := done + len(batch.chosen_option))
        errors = value_errors[own] if with_critic else None
        batch_gradient, batch_entropy = loss_gradient(
            policy, batch, advantages[own], errors, unit.schedule.entropy_weight
        )
        gradient += batch_gradient
        entropy += batch_entropy

    reference = run_heuristic(episode, HEURISTICS[REFERENCE_SCHEME])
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


def _collect(
    episode: Episode, policy: Policy, conduct: Conduct, count: int
) -> tuple[list[_Rollout], Iterable[Batch]]:
    outcomes: list[Outcome] = []
    ends: list[int] = []
    decisions: list[Records] = []

    def tapes() -> Iterator[Tape]:
        actor, earlier_decisions = Actor(policy, conduct), 0
        for rollout in range(count):
            sim = start(episode, rollout=rollout)
            for tape in actor.play(sim):
                earlier_decisions += tape.used["decisions"]
                yield tape
            outcomes.append(outcome(sim))
            ends.append(earlier_decisions + actor.tape.used["decisions"])
        yield actor.tape

    kept: list[Batch] = []
    size = 0
    for tape in tapes():
        decisions.append(tape.decisions[: tape.used["decisions"]].copy())
        if size <= KEPT_BATCH_BYTES:
            kept.append(to_batch(tape))
            size += sum(field.nbytes for field in kept[-1])
    rollouts = list(map(_Rollout, outcomes, np.split(np.concatenate(decisions), ends[:-1])))
    return rollouts, kept if size <= KEPT_BATCH_BYTES else map(to_batch, tapes())


def _learning_signals(
    recipe: Recipe, unit: Unit, rollouts: list[_Rollout], time_unit_ms: float
) -> tuple[Floats, Floats]:
    """Each decision's advantage and the critic's error there, both scaled to a spread of 1."""
    times: list[Vector] = []
    surprises: list[Vector] = []
    for result, decisions in rollouts:
        times_ms = np.append(decisions["time_ms"], result.end_ms)
        gaps = np.diff(times_ms) / time_unit_ms
        rewards = -np.diff(accrued_cost(recipe, result, time_unit_ms, times_ms))
        if recipe.diff_reward_enabled:
            rewards += unit.average_cost_rate * gaps
        discounts = np.exp(-recipe.discount_rate * gaps)
        lambdas = np.exp(-gaps / recipe.lambda_time) if recipe.critic_lr > 0 else np.ones_like(gaps)
        # A gap's reward is spread through it, so it is discounted by half of the gap.
        surprises.append(
            lambda_advantages(rewards * discounts**0.5, decisions["value"], recipe.gamma * discounts, lambdas)
        )
        times.append(times_ms / time_unit_ms)
    baselines = np.concatenate(same_moment_baselines(times, surprises))
    advantages = np.concatenate(surprises) - baselines
    value_errors = _to_unit_spread(advantages + recipe.critic_level * baselines)
    return np.ones_like(value_errors) if unit.schedule.imitate else _to_unit_spread(advantages), value_errors


def _to_unit_spread(values: Vector) -> Floats:
    return (values / max(np.sqrt(np.mean(values**2)), _SMALLEST_SPREAD)).astype(np.float32)
