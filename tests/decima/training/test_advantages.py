"""Each function on an example worked by hand."""

import numpy as np
import pytest

from decima.training.algorithm.advantages import (
    advantages,
    input_dependent_baselines,
    normalised,
    value_errors,
)


def test_a_baseline_is_the_other_rollouts_at_the_same_moment():
    times = [np.array([0.0, 5, 20, 30]), np.array([0.0, 0, 10]), np.array([0.0, 40])]
    residuals = [np.array([9.0, 6, 3]), np.array([4.0, 100]), np.array([8.0])]
    baselines = input_dependent_baselines(times, residuals)
    assert [baseline.tolist() for baseline in baselines] == [[6, 4.5, 2], [8.5, 8.5], [6.5]]


def test_advantages():
    # The differences are 1 and -7, whose root mean square is 5.
    assert advantages(np.array([11.0, 13]), np.array([10.0, 20])) == pytest.approx([0.2, -1.4])


def test_value_errors():
    assert value_errors(np.array([8.0, 7]), np.array([10.0, 20])) == pytest.approx([0.2, -1.4])


def test_rounding_errors_are_not_magnified():
    assert normalised(np.array([0, 1e-5])) == pytest.approx([0, 1e-3])
