import numpy as np
import pytest

from decima.schedulers.lookahead.race import race

LUCK = np.random.default_rng(0).normal(100, 30, 64)
"""What each future costs under every answer, which a paired comparison must see through."""


def race_of(extra_costs, most_futures=16):
    table = LUCK + np.array([np.resize(row, len(LUCK)) for row in extra_costs])
    return race(
        len(table), lambda racing, futures: table[racing][:, futures], lambda played: played < most_futures
    )


def test_a_small_steady_gain_wins_and_the_others_are_dropped_early():
    result = race_of([0, 5, [-0.9, -1.1], 9])
    assert result.winner == 2
    assert result.futures.tolist() == [16, 2, 16, 2]
    assert result.expected_costs == pytest.approx(LUCK[:16].mean() + np.array([0, 5, -1, 9]))


def test_the_first_answer_stays_when_a_gain_is_within_the_noise():
    result = race_of([0, [-20.1, 20]])
    assert result.expected_costs[1] < result.expected_costs[0]
    assert result.winner == 0


def test_answers_that_change_nothing_end_the_race_at_once():
    result = race_of([0, 0, 0])
    assert (result.winner, result.futures.tolist()) == (0, [2, 2, 2])


def test_a_doubtful_lead_gets_more_futures_than_the_budget_allows():
    lucky, steady = ([-9, -3, -8, 4, *[2] * 60], [-1, -1.1])
    assert race_of([0, lucky], most_futures=2).futures.tolist() == [16, 16]
    assert race_of([0, lucky], most_futures=2).winner == 0
    assert race_of([0, steady], most_futures=2).futures.tolist() == [4, 4]
