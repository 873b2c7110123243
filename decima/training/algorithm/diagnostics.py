"""Figures that show how learning is going. None of them changes the weights."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.weights import Floats, Policy
from decima.training.algorithm.piece import UnitStatistics
from decima.training.algorithm.returns import Vector
from decima.training.algorithm.rollouts import opening_batch
from decima.training.algorithm.setup import WorkerSetup
from decima.training.algorithm.unit import Unit
from decima.workers.pool import WorkerPool

_KL_SAMPLE_SLOTS = 512
"""A tape of this size holds a few dozen decisions on TPC-H."""


class Diagnostics(NamedTuple):
    """The figures of one update (docs/research/algorithm.md). One that has no meaning for it is NaN."""

    policy_loss: float = math.nan
    value_loss: float = math.nan
    explained_variance: float = math.nan
    gradient_norm: float = math.nan
    policy_gradient_norm: float = math.nan
    approx_kl: float = math.nan

    def finite(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if math.isfinite(value)}


def diagnose(
    totals: UnitStatistics, gradient: Vector, of_critic: NDArray[np.bool_], *, has_critic: bool
) -> Diagnostics:
    """Compute all figures but `approx_kl`, from the used units' statistics and unclipped gradient."""
    diagnostics = Diagnostics(
        policy_loss=totals.policy_loss / totals.decisions,
        gradient_norm=math.sqrt(np.sum(gradient**2)),
        policy_gradient_norm=math.sqrt(np.sum(gradient[~of_critic] ** 2)),
    )
    if not has_critic:
        return diagnostics
    unexplained = totals.residual_variation / totals.return_variation if totals.return_variation else math.nan
    return diagnostics._replace(
        value_loss=totals.squared_residuals / totals.decisions / 2, explained_variance=1 - unexplained
    )


def approx_kl(old_log_probabilities: Floats, new_log_probabilities: Floats) -> float:
    """KL(old || new), estimated from choices that the old policy sampled (Schulman, 2020).

        KL = mean(ratio - 1 - log(ratio)), where ratio = new probability / old probability

    Both arrays have shape [decisions].
    """
    with np.errstate(over="ignore", invalid="ignore"):
        log_ratio = new_log_probabilities.astype(np.float64) - old_log_probabilities
        return float(np.mean(np.expm1(log_ratio) - log_ratio))


def measure_kl(agents: WorkerPool, unit: Unit, new_weights: Floats) -> float:
    """How far the policy has moved from the unit's, on the opening decisions of the unit's first rollout."""
    return agents.map(_kl_on_opening, [(unit, new_weights)])[0]


def _kl_on_opening(setup: WorkerSetup, move: tuple[Unit, Floats]) -> float:
    from decima.training.algorithm.gradient import estimates

    unit, new_weights = move
    old, new = (Policy(setup.config.architecture, weights) for weights in (unit.weights, new_weights))
    batch = opening_batch(setup.with_attributes(unit.episode(setup)), old, _KL_SAMPLE_SLOTS)
    return approx_kl(estimates(old, batch)[0], estimates(new, batch)[0])
