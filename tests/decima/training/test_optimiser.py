import numpy as np
import pytest

from decima.training.algorithm.optimiser import Adam, clip_by_group


def test_adams_first_two_steps():
    first = Adam.at_rest(3).after(np.array([2.0, -1e-8, 0]))
    assert first.direction() == pytest.approx([-1, 0.5, 0])
    momentum, mean_square = (0.9 * 2 - 1) / 1.9, (0.99 * 4 + 1) / 1.99
    assert first.after(np.array([-1.0, 0, 0])).direction()[0] == pytest.approx(-momentum / mean_square**0.5)


def test_each_group_is_clipped_by_its_own_norm():
    clipped = clip_by_group(np.array([3.0, 0.3, 4.0, 0.4]), np.array([True, False, True, False]))
    assert clipped == pytest.approx([0.6, 0.3, 0.8, 0.4])
