"""Paired differences between schemes, with 95% intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from spark_env.objectives.objective import Scores

ROUNDING = 64 * float(np.finfo(np.float64).eps)
"""How far apart two equal means may be computed, as a share of their size."""


class Difference(NamedTuple):
    """A mean difference between two schemes, with its 95% interval."""

    mean: float
    interval: float | None
    """Half the interval's width. It is None for one episode, and where nothing varied."""


def paired_difference(differences: ArrayLike, weights: ArrayLike, scale: float = 0.0) -> Difference:
    """The weighted mean of the episodes' differences, with its t interval.

    Jobs of one episode delay each other, so the episodes are the independent samples. If they all give
    the same difference, there is no interval. `scale` is the size of the numbers that were subtracted.
    """
    counted = np.greater(weights, 0)
    values, shares = np.asarray(differences)[counted], np.asarray(weights)[counted] / np.sum(weights)
    mean, count = float(np.sum(shares * values)), len(values)
    if not (count and varies(values, scale)):
        return Difference(mean, None)
    variance = np.sum((shares * (values - mean)) ** 2) * count / (count - 1)
    return Difference(mean, _t(count - 1) * float(np.sqrt(variance)))


def is_established(lead: Difference, leader: Scores) -> bool:
    """Whether the episodes show that a lead is real. Every verdict and all advice go by this.

    A lead that is the same in every episode is exact for these arrivals. One episode shows nothing.
    """
    return len(leader.values) > 1 and lead.mean > (
        lead.interval or ROUNDING * float(np.abs(leader.values).max())
    )


def difference_over_seeds(scores: Sequence[Scores], others: Sequence[Scores]) -> Difference:
    """One scheme's figure less another's. Each has the scores of one or more seeds, on the same episodes.

    The variance is that of the paired episodes plus that of each side's mean over its seeds, with Welch's
    degrees of freedom. What one seed does in one episode is in both parts, so the interval errs wide.
    """
    means, other_means = (np.mean([seed.values for seed in side], axis=0) for side in (scores, others))
    weights = scores[0].weights
    mean, interval = paired_difference(means - other_means, weights, float(np.abs(means).max()))
    by_seed = [np.array([seed.figure for seed in side]) for side in (scores, others) if scores is not others]
    parts = [(figures.var(ddof=1) / len(figures), len(figures) - 1) for figures in by_seed if varies(figures)]
    if not parts or len(weights) < 2:
        return Difference(mean, interval)
    if interval is not None:
        freedom = int(np.count_nonzero(weights)) - 1
        parts.append(((interval / _t(freedom)) ** 2, freedom))
    variances, freedoms = np.array(parts).T
    welch = variances.sum() ** 2 / np.sum(variances**2 / freedoms)
    return Difference(mean, _t(welch) * float(np.sqrt(variances.sum())))


def interval_of_mean(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """Half the width of a mean's 95% interval, for two or more independent samples along the first axis."""
    return _t(len(samples) - 1) * samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def varies(values: NDArray[np.float64], scale: float = 0.0) -> bool:
    """Whether the values differ by more than rounding."""
    return bool(np.ptp(values) > ROUNDING * max(scale, np.abs(values).max()))


def _t(degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, 0.975))
