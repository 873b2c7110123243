"""Finds the best of a few answers, with more futures for those that are still in contention."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.objectives.objective import Costs

FIRST_FUTURES = 2
_FEWEST_FUTURES, _FUTURES_TO_CONFIRM = 4, 16
_DROP_BEYOND, _SWITCH_BEYOND, _BEYOND_DOUBT = 1.0, 1.5, 3.0
"""These are in standard errors."""


class Race(NamedTuple):
    """How each answer did. The first is the base's own, which is played on every future."""

    winner: int
    expected_costs: Costs
    """The first answer's mean cost, plus each one's mean difference from it on the futures that both had."""
    futures: NDArray[np.int64]


def race(
    answers: int, costs_of: Callable[[NDArray[np.int64], range], Costs], may_go_on: Callable[[int], bool]
) -> Race:
    """Double the futures and halve the challengers, until none is left or `may_go_on(futures)` says no.

    Most early leads are luck, so a challenger with a lead gets more futures whatever `may_go_on` says.
    `costs_of` gives the costs of some of the answers, by their indices, on some futures. The first answer
    wins unless another has a clear lead.
    """
    differences, futures = np.zeros(answers), np.zeros(answers, np.int64)
    racing, costs = np.arange(answers), costs_of(np.arange(answers), range(FIRST_FUTURES))
    while True:
        played, by_future = costs.shape[1], costs[1:] - costs[0]
        means, errors = by_future.mean(axis=1), _standard_errors(by_future)
        differences[racing[1:]], futures[racing] = means, played
        has_chance = means - _DROP_BEYOND * errors < min(0.0, means.min())
        has_chance &= by_future.any(axis=1)
        kept = [place + 1 for place in np.argsort(means, kind="stable") if has_chance[place]][
            : max(1, len(racing) // 2)
        ]
        has_doubtful_lead = means.min() < 0 <= (means + _BEYOND_DOUBT * errors).min()
        must_go_on = played < (_FUTURES_TO_CONFIRM if has_doubtful_lead else _FEWEST_FUTURES)
        if not (kept and (must_go_on or may_go_on(played))):
            winner = racing[np.argmin([0.0, *(means + _SWITCH_BEYOND * errors)])]
            return Race(int(winner), costs[0].mean() + differences, futures)
        racing, costs = racing[[0, *kept]], costs[[0, *kept]]
        costs = np.hstack([costs, costs_of(racing, range(played, 2 * played))])


def _standard_errors(differences: Costs) -> Costs:
    """Each row's, moved halfway to that of all rows, as a few futures say little about one row's spread."""
    variances = differences.var(axis=1, ddof=1)
    return (np.sqrt(variances) + math.sqrt(variances.mean())) / (2 * math.sqrt(differences.shape[1]))
