"""Computes the policy's advantages and the critic's errors from a unit's rollouts."""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from decima.policy.weights import Floats
from decima.training.algorithm.advantages import (
    advantages,
    input_dependent_baselines,
    normalised,
    value_errors,
)
from decima.training.algorithm.returns import Vector, discounts, lambda_returns, rewards, trace_decays
from decima.training.algorithm.rollouts import Rollout
from decima.training.algorithm.sampling import Sample
from decima.training.settings import Horizons, Recipe
from spark_env.objectives.objective import Objective, SumOverJobs, departures_ms

_SLOTS_AT_ONCE = 2**16
"""Jobs' returns are computed for about this many job slots at a time, which only saves memory."""


class Targets(NamedTuple):
    """What the loss holds fixed. Each array runs over the rollouts in turn."""

    advantages: Floats
    """[decisions]"""
    value_errors: Floats
    """[decisions]"""
    job_value_errors: Floats
    """[job slots]; empty if the critic does not learn each job's own cost."""
    weights: Floats
    """[decisions]: how many decisions each stands for. The other three are already multiplied by it."""

    def split(self, sample: Sample) -> tuple["Targets", "Targets"]:
        """The targets of the next sample's batch, and those of the decisions after its tape."""
        by_decision, by_job = sample.decision_weights, sample.job_weights
        whole = self if len(self.job_value_errors) else self._replace(job_value_errors=np.zeros_like(by_job))
        weights = (by_decision, by_decision, by_job, by_decision)
        kept = [(array[: len(row)] * row)[row > 0] for array, row in zip(whole, weights, strict=True)]
        rest = [array[len(row) :] for array, row in zip(self, weights, strict=True)]
        return Targets(*kept), Targets(*rest)


def learns_job_values(objective: Objective, recipe: Recipe) -> TypeGuard[SumOverJobs]:
    return recipe.has_critic and isinstance(objective, SumOverJobs)


def rollout_returns(
    recipe: Recipe, horizons: Horizons, objective: Objective, rollout: Rollout, average_cost_rate: float
) -> Vector:
    """Each decision's lambda-return, of shape [decisions]."""
    costs = objective.reward_scale * np.diff(objective.accrued_cost(rollout.outcome, rollout.times_ms))
    gaps = np.diff(rollout.times_ms) / objective.time_unit_ms
    return lambda_returns(
        rewards(costs, gaps, horizons.discount_rate, average_cost_rate if recipe.is_differential else 0.0),
        rollout.values,
        discounts(gaps, horizons.discount_rate, recipe.gamma),
        trace_decays(gaps, horizons.lambda_time),
    )


def unit_targets(
    recipe: Recipe,
    horizons: Horizons,
    objective: Objective,
    rollouts: Sequence[Rollout],
    returns: Sequence[Vector],
) -> Targets:
    # In completion times, so that the differences that `normalised` counts as too small have no unit.
    by_rollout = [
        (returned - rollout.values) / horizons.completion_time
        for returned, rollout in zip(returns, rollouts, strict=True)
    ]
    residuals = np.concatenate(by_rollout)
    if recipe.input_baseline:
        times = [rollout.times_ms.astype(np.float64) for rollout in rollouts]
        baselines = np.concatenate(input_dependent_baselines(times, by_rollout))
    else:
        baselines = np.full_like(residuals, residuals.mean())
    job_errors = np.zeros(0, np.float32)
    if learns_job_values(objective, recipe):
        by_job = np.concatenate([job_residuals(recipe, horizons, objective, rollout) for rollout in rollouts])
        job_errors = normalised(by_job / horizons.completion_time)
    weights = np.ones(len(residuals), np.float32)
    return Targets(advantages(residuals, baselines), value_errors(residuals, baselines), job_errors, weights)


def job_residuals(recipe: Recipe, horizons: Horizons, objective: SumOverJobs, rollout: Rollout) -> Floats:
    """Each job's lambda-return of its own cost, less its value, of shape [job slots].

    A job's stay is treated as an episode of its own, whose return is far less noisy than the whole cluster's.
    """
    outcome, slots = rollout.outcome, rollout.job_slots
    departure_ms, residuals = departures_ms(outcome), np.empty(len(slots), np.float32)
    job_ends = np.bincount(slots["job"]).cumsum()
    cuts = job_ends[:-1][np.diff(job_ends // _SLOTS_AT_ONCE) > 0]
    for order in np.split(np.argsort(slots["job"], kind="stable"), cuts):
        job, decision, values = (slots[name][order] for name in ("job", "decision", "value"))
        age_ms = rollout.times_ms[decision] - outcome.arrival_ms[job]
        next_age_ms = np.minimum(rollout.times_ms[decision + 1], departure_ms[job]) - outcome.arrival_ms[job]
        costs = objective.job_cost(outcome, job, next_age_ms) - objective.job_cost(outcome, job, age_ms)
        gaps = (next_age_ms - age_ms) / objective.time_unit_ms
        job_goes_on = np.diff(job, append=-1) == 0
        returns = lambda_returns(
            rewards(objective.reward_scale * costs, gaps, horizons.discount_rate),
            values,
            discounts(gaps, horizons.discount_rate, recipe.gamma) * job_goes_on,
            trace_decays(gaps, horizons.lambda_time),
        )
        residuals[order] = returns - values
    return residuals
