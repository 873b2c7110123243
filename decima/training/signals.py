"""What a unit's rollouts teach: an advantage for each choice, and the critic's errors."""

from typing import NamedTuple

import numpy as np

from decima.config import Recipe
from decima.policy.weights import Floats
from decima.training.advantages import Vector, lambda_advantages, same_moment_baselines
from decima.training.costs import accrued_cost, ends_ms
from decima.training.rollouts import Rollout
from spark_env.jit import Records

_SMALLEST_SPREAD = 0.01
# Only differences between rollouts steer the policy, so the critic's shared error counts for less.
_SHARED_ERROR_WEIGHT = 0.3


class Signals(NamedTuple):
    """For one batch. An error is a target less a value."""

    advantages: Floats
    cluster_errors: Floats
    job_errors: Floats


class UnitSignals:
    """All times are in time units. Arrays run over the decisions of all rollouts in turn."""

    def __init__(
        self, recipe: Recipe, rollouts: list[Rollout], time_unit_ms: float, average_cost_rate: float
    ) -> None:
        self._recipe = recipe
        times, surprises = [], []
        for outcome, decisions in rollouts:
            times_ms = np.append(decisions["time_ms"], outcome.end_ms)
            gaps = np.diff(times_ms) / time_unit_ms
            rewards = -np.diff(accrued_cost(recipe, outcome, time_unit_ms, times_ms))
            if recipe.diff_reward_enabled:
                rewards += average_cost_rate * gaps
            surprises.append(self._surprises(rewards, decisions["value"], gaps))
            times.append(times_ms / time_unit_ms)
        baselines = np.concatenate(same_moment_baselines(times, surprises))
        if not recipe.input_baseline:
            baselines = np.full_like(baselines, np.concatenate(surprises).mean())
        advantages = np.concatenate(surprises) - baselines
        self._advantages = _to_unit_spread(advantages)
        self._errors = _to_unit_spread(advantages + _SHARED_ERROR_WEIGHT * baselines)

        self._times = np.concatenate([each[:-1] for each in times])
        self._next_times = np.concatenate([each[1:] for each in times])
        self._rollout = np.repeat(np.arange(len(rollouts)), [len(each.decisions) for each in rollouts])
        self._arrivals = rollouts[0].outcome.arrival_ms / time_unit_ms
        self._job_ends = np.array([ends_ms(each.outcome) for each in rollouts]) / time_unit_ms

    def for_batch(self, decisions: slice, job_slots: Records) -> Signals:
        decision = decisions.start + job_slots["decision"]
        job_errors = self._errors[decision]
        if self._recipe.critic_lr > 0 and self._recipe.learn_obj == "mean":
            job_errors = job_errors + _to_unit_spread(self._own_surprises(decision, job_slots))
        return Signals(self._advantages[decisions], self._errors[decisions], job_errors)

    def _own_surprises(self, decision: np.ndarray, job_slots: Records) -> Vector:
        """Each job's value against that job's own cost: far less noisy than the sum over all jobs."""
        order = np.lexsort((job_slots["job"], self._rollout[decision]))
        decision, job, values = decision[order], job_slots["job"][order], job_slots["value"][order]
        rollout = self._rollout[decision]
        now, then, end = self._times[decision], self._next_times[decision], self._job_ends[rollout, job]
        gaps = np.minimum(then, end) - now
        rewards = -gaps * (1 + self._recipe.age_penalty * (now + gaps / 2 - self._arrivals[job]))
        goes_on = np.append((np.diff(job) == 0) & (np.diff(rollout) == 0), False)
        # A job that outlasts the batch is taken to be worth what the critic says.
        cut_off = ~goes_on & (end > then)
        surprises = np.empty(len(order))
        surprises[order] = self._surprises(
            np.where(cut_off, values, rewards), values, gaps * ~cut_off, goes_on
        )
        return surprises

    def _surprises(
        self, rewards: Vector, values: Vector, gaps: Vector, goes_on: np.ndarray | bool = True
    ) -> Vector:
        recipe = self._recipe
        discounts = np.exp(-recipe.discount_rate * gaps)
        lambdas = np.exp(-gaps / recipe.lambda_time) if recipe.critic_lr > 0 else np.ones_like(gaps)
        # A gap's reward is spread through it, so it is discounted by half of the gap.
        return lambda_advantages(
            rewards * np.sqrt(discounts), values, recipe.gamma * discounts * goes_on, lambdas
        )


def _to_unit_spread(values: Vector) -> Floats:
    return (values / max(np.sqrt(np.mean(values**2)), _SMALLEST_SPREAD)).astype(np.float32)
