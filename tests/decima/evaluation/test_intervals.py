"""Intervals hold the true difference as often as they say."""

import numpy as np
import pytest

from decima.evaluation.intervals import difference_over_seeds, paired_difference
from spark_env.objectives.objective import Scores
from spark_env.objectives.thresholds import TailCompletionTime
from tests.helpers import outcome_of

TRIALS = 400


def coverage(differences, truth=0.0):
    return np.mean([abs(mean - truth) <= interval for mean, interval in differences])


@pytest.mark.parametrize(("seed_spread", "episode_spread"), [(3, 0.1), (0.1, 3), (1, 2)])
def test_an_interval_over_seeds_counts_both_kinds_of_luck(seed_spread, episode_spread):
    random, weights = np.random.default_rng(0), np.ones(12)

    def trial():
        by_episode = random.normal(0, episode_spread, 12)
        seeds = [
            Scores(random.normal(0, seed_spread) + random.normal(by_episode, 0.3), weights) for _ in range(4)
        ]
        return seeds, [Scores(np.zeros(12), weights)]

    trials = [trial() for _ in range(TRIALS)]
    assert 0.92 <= coverage(difference_over_seeds(*trial) for trial in trials) <= 0.99
    if seed_spread > episode_spread:
        by_episodes = (
            paired_difference(np.mean([seed.values for seed in seeds], 0), weights) for seeds, _ in trials
        )
        assert coverage(by_episodes) < 0.2


def test_the_interval_of_a_p95_holds_the_true_one():
    random = np.random.default_rng(1)

    def scores(scale_ms):
        stays = random.exponential(scale_ms, (10, 100)).astype(int)
        return [TailCompletionTime(1000).scores([outcome_of([0] * 100, stay_ms) for stay_ms in stays])]

    differences = (difference_over_seeds(scores(20_000), scores(10_000)) for _ in range(TRIALS))
    assert 0.92 <= coverage(differences, truth=10 * np.log(20)) <= 0.99
