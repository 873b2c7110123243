"""Baselines, advantages and the critic's errors, as pure functions of arrays (docs/research/algorithm.md).

They start from residuals: each decision's lambda-return less the critic's value. A residual is the
generalised advantage estimate of Schulman et al. (2016).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from decima.policy.weights import Floats
from decima.training.algorithm.returns import Vector

_SMALLEST_SCALE = 0.01
_BASELINE_SHARE = 0.3


def input_dependent_baselines(times: Sequence[Vector], residuals: Sequence[Vector]) -> list[Vector]:
    """The mean residual of the other rollouts of the same arrivals, at the same moment (Mao et al., 2019).

        b[i][k] = mean over rollouts j != i of residuals[j], interpolated at times[i][k]

    `times[i]` has shape [decisions + 1], and ends with the rollout's end, where its residual is 0.
    `residuals[i]` and `b[i]` have shape [decisions]. Of decisions at the same moment, the first counts.
    """
    curves = []
    for rollout_times, rollout_residuals in zip(times, residuals, strict=True):
        moments, first_at_moment = np.unique(rollout_times, return_index=True)
        curves.append((moments, np.append(rollout_residuals, 0.0)[first_at_moment]))
    baselines = []
    for rollout, rollout_times in enumerate(times):
        others = curves[:rollout] + curves[rollout + 1 :]
        baselines.append(np.mean([np.interp(rollout_times[:-1], *curve, right=0.0) for curve in others], 0))
    return baselines


def advantages(residuals: Vector, baselines: Vector) -> Floats:
    """How much better than expected each choice turned out: REINFORCE's weight (Williams, 1992).

        A = normalised(residuals - baselines)

    All arrays have shape [decisions], over all of a unit's rollouts.
    """
    return normalised(residuals - baselines)


def value_errors(residuals: Vector, baselines: Vector) -> Floats:
    """How far, and which way, the critic should move each decision's value.

        e = normalised(residuals - 0.7 * baselines)

    TD(lambda) would use the whole residual. But an error that all rollouts share cancels out of the
    advantages, so here it counts for less. All arrays have shape [decisions], over all of a unit's rollouts.
    """
    return normalised(residuals - (1 - _BASELINE_SHARE) * baselines)


def normalised(values: NDArray[np.floating]) -> Floats:
    """Scale to a root mean square of 1, unless that would magnify differences that hardly matter.

    normalised(x) = x / max(sqrt(mean(x^2)), 0.01)
    """
    scale = max(float(np.sqrt(np.mean(values**2, dtype=np.float64))), _SMALLEST_SCALE)
    return (values / scale).astype(np.float32, copy=False)
