"""Each function on an example worked by hand."""

import math

import numpy as np
import pytest

from decima.training.algorithm.returns import discounts, lambda_returns, rewards, trace_decays

GAPS, HALVES_EACH_UNIT = np.array([0.0, 2.0, 4.0]), math.log(2)


def test_rewards():
    costs = np.array([0.0, 6.0, 4.0])
    assert rewards(costs, GAPS, 0).tolist() == [0, -6, -4]
    assert rewards(costs, GAPS, 0, average_cost_rate=2).tolist() == [0, -2, 4]
    assert rewards(costs, GAPS, HALVES_EACH_UNIT, average_cost_rate=2) == pytest.approx([0, -1, 1])


def test_discounts():
    assert discounts(GAPS, HALVES_EACH_UNIT, gamma=0.8) == pytest.approx([0.8, 0.2, 0.05])


def test_trace_decays():
    assert trace_decays(GAPS, 2) == pytest.approx([1, 1 / math.e, 1 / math.e**2])
    assert trace_decays(GAPS, math.inf).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("discount", "lambdas", "expected"),
    [
        ([0.5, 0.5, 0.5], [1, 1, 1], [3, 4, 4]),  # Plain returns.
        ([0.5, 0.5, 0.5], [0, 0, 0], [2, 6, 4]),  # One step, and then the critic.
        ([0.5, 0.25, 0.5], [0.25, 0.5, 0.5], [2.1875, 3.5, 4]),
        ([0.5, 0, 0.5], [1, 1, 1], [2, 2, 4]),  # Two trajectories.
    ],
)
def test_lambda_returns(discount, lambdas, expected):
    arrays = np.array([[1, 2, 4], [3, 2, 8], discount, lambdas], float)
    assert lambda_returns(*arrays).tolist() == expected
