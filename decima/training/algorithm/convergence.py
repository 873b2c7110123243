"""Decides whether training has settled, and what it has settled on."""

import math
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

_LEARNED_GAIN = 0.01
_COLLAPSE_LOSS = 0.10
VALIDATIONS_BEHIND, BEHIND_LOSS = 3, 0.05


class Verdict(StrEnum):
    CONVERGED = "converged"
    COLLAPSED = "collapsed"
    NEVER_LEARNED = "never_learned"
    FELL_BEHIND = "fell_behind"


def drift(values: Sequence[float]) -> float:
    """How far the best straight line moves over the window, in standard deviations of the noise about it."""
    position = np.linspace(-0.5, 0.5, len(values))
    centred = np.asarray(values) - np.mean(values)
    rise = np.sum(position * centred) / np.sum(position**2)
    noise = math.sqrt(np.sum((centred - rise * position) ** 2) / (len(values) - 2))
    # The floor keeps rounding errors in a constant series from passing for a trend.
    return float(abs(rise) / max(noise, 1e-9))


def is_flat(rewards: Sequence[float], entropies: Sequence[float], window: int, sigmas: float) -> bool:
    return len(rewards) >= window and all(
        drift(series[-window:]) <= sigmas for series in (rewards, entropies)
    )


def keeps_falling_behind(relative_costs: Sequence[float]) -> bool:
    """Whether the latest validations are all well behind the best, and the last is not the best of them."""
    latest = relative_costs[-VALIDATIONS_BEHIND:]
    return min(latest) > min(relative_costs) * (1 + BEHIND_LOSS) and latest[-1] >= min(latest[:-1])


def judge(relative_costs: Sequence[float], *, began_trained: bool) -> Verdict:
    """What a flat run has come to, from its validations in order. The first is from before RL."""
    first, best, latest = relative_costs[0], min(relative_costs), relative_costs[-1]
    if latest > best * (1 + _COLLAPSE_LOSS):
        return Verdict.COLLAPSED
    return Verdict.CONVERGED if began_trained or best < first * (1 - _LEARNED_GAIN) else Verdict.NEVER_LEARNED
