"""Rewards and returns, as pure functions of arrays (docs/research/algorithm.md).

Decisions come at uneven times, so discounts follow simulated time, as in a semi-Markov decision process
(Bradtke and Duff, 1994). Entry k of each array belongs to the gap from decision k to the next decision, or
to the episode's end. Gaps are in time units.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import entry_point

Vector: TypeAlias = NDArray[np.float64]


def rewards(costs: Vector, gaps: Vector, discount_rate: float, average_cost_rate: float = 0.0) -> Vector:
    """Minus each gap's cost. With an average cost rate, the differential reward (Mao et al., 2019).

        r[k] = (average_cost_rate * gaps[k] - costs[k]) * exp(-discount_rate * gaps[k] / 2)

    A cost is spread through its gap, so it is discounted by half of the gap.
    `costs`, `gaps` and the result have shape [decisions].
    """
    return (average_cost_rate * gaps - costs) * np.exp(-discount_rate * gaps / 2)


def discounts(gaps: Vector, discount_rate: float, gamma: float) -> Vector:
    """What the next decision's return is worth at this one (Bradtke and Duff, 1994).

        discount[k] = gamma * exp(-discount_rate * gaps[k])

    `gaps` and the result have shape [decisions].
    """
    return gamma * np.exp(-discount_rate * gaps)


def trace_decays(gaps: Vector, lambda_time: float) -> Vector:
    """The lambda of TD(lambda) for each gap (Sutton and Barto, 2018, section 12.8).

        lambda[k] = exp(-gaps[k] / lambda_time)

    `gaps` and the result have shape [decisions].
    """
    return np.exp(-gaps / lambda_time)


def lambda_returns(rewards: Vector, values: Vector, discounts: Vector, lambdas: Vector) -> Vector:
    """The critic's targets (Sutton and Barto, 2018, section 12.8).

        G[k] = rewards[k] + discounts[k] * ((1 - lambdas[k]) * values[k + 1] + lambdas[k] * G[k + 1])

    Nothing follows the last decision. A discount of 0 ends a trajectory, so several can lie end to end.
    With every lambda 1, these are plain discounted returns. All arrays have shape [decisions].
    """
    returns = rewards + discounts * (1 - lambdas) * np.append(values[1:], 0.0)
    _accumulate_backwards(returns, discounts * lambdas)
    return returns


@entry_point
def _accumulate_backwards(terms: Vector, factors: Vector) -> None:
    for index in range(len(terms) - 2, -1, -1):
        terms[index] += factors[index] * terms[index + 1]
