"""From rollouts to what the loss holds fixed, on examples worked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest

from decima.training.algorithm import targets
from decima.training.algorithm.advantages import normalised
from decima.training.algorithm.rollouts import JOB_VALUE, Rollout
from decima.training.algorithm.sampling import Sample
from decima.training.algorithm.targets import job_residuals, rollout_returns, unit_targets
from decima.training.settings import Recipe
from tests.helpers import outcome_of

# Job 0 is there from 0 to 3 s, and job 1 from 2 to 9 s. The decisions are at 0, 2 and 5 s.
ROLLOUT = Rollout(
    outcome_of([0, 2000], [3000, 9000]),
    times_ms=np.array([0, 2000, 5000, 9000]),
    values=np.array([-9.0, -6.0, -5.0]),
    job_slots=np.array([(0, 0, -1), (0, 1, -4), (1, 1, -50), (1, 2, -6)], JOB_VALUE),
)
PLAIN = Recipe(discount_rate=0, lambda_time=1e12)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [-10, -8, -4]),
        ({"learn_obj": "makespan"}, [-9, -7, -4]),
        ({"diff_reward_enabled": True}, [-1, -1, 0]),
        ({"gamma": 0.5}, [-5, -6, -4]),
        (
            {"discount_rate": math.log(4)},
            [-2 / 4 - (4 / 8 + 4 / 16 / 64) / 16, -4 / 8 - 4 / 16 / 64, -4 / 16],
        ),
        ({"lambda_time": 0.001}, [-2 - 6, -4 - 5, -4]),
        ({"lambda_time": 0.001, "critic_lr": 0}, [-10, -8, -4]),
    ],
)
def test_a_rollouts_returns(changes, expected):
    recipe = replace(PLAIN, **changes)
    returns = rollout_returns(
        recipe, recipe.horizons(1), recipe.objective(1000), ROLLOUT, average_cost_rate=1
    )
    assert returns == pytest.approx(expected)


@pytest.mark.parametrize("slots_at_once", [1, 3, 100])
@pytest.mark.parametrize(
    ("changes", "returns"),
    [
        ({}, [-3, -1, -7, -4]),
        ({"age_penalty": 2}, [-3 - 9, -1 - (9 - 4), -7 - 49, -4 - (49 - 9)]),
        ({"gamma": 0.5}, [-2.5, -1, -5, -4]),
        ({"discount_rate": math.log(4)}, [-2 / 4 - 1 / 2 / 16, -1 / 2, -3 / 8 - 4 / 16 / 64, -4 / 16]),
        ({"lambda_time": 0.001}, [-2 - 4, -1, -3 - 6, -4]),
    ],
)
def test_each_job_is_judged_against_its_own_cost(monkeypatch, slots_at_once, changes, returns):
    monkeypatch.setattr(targets, "_SLOTS_AT_ONCE", slots_at_once)
    recipe = replace(PLAIN, **changes)
    residuals = job_residuals(recipe, recipe.horizons(1), recipe.objective(1000), ROLLOUT)
    assert residuals == pytest.approx(returns - ROLLOUT.job_slots["value"])


def targets_of(recipe):
    """Of two rollouts, whose residuals are 1, 2, 3 and 5, 2, -1."""
    other = ROLLOUT._replace(job_slots=ROLLOUT.job_slots.copy())
    other.job_slots["value"] = 0
    returns = ROLLOUT.values + np.array([[1, 2, 3], [5, 2, -1]])
    return unit_targets(recipe, recipe.horizons(1), recipe.objective(1000), [ROLLOUT, other], returns)


def test_targets_are_scaled_over_the_whole_unit():
    expected = (
        [-4, 0, 4, 4, 0, -4],
        [-2.5, 0.6, 3.7, 4.3, 0.6, -3.1],
        [-2, 3, 43, 2, -3, -1, -7, -4],
        [1] * 6,
    )
    for array, unscaled in zip(targets_of(PLAIN), expected, strict=True):
        assert array == pytest.approx(normalised(np.array(unscaled)), abs=1e-6)


def test_without_the_input_dependent_baseline_the_mean_is_subtracted():
    advantages = targets_of(replace(PLAIN, input_baseline=False)).advantages
    assert advantages == pytest.approx(normalised(np.array([-1, 0, 1, 3, 0, -3])))


@pytest.mark.parametrize("changes", [{"learn_obj": "makespan"}, {"critic_lr": 0}])
def test_jobs_have_no_errors_without_a_critic_or_costs_of_their_own(changes):
    first, _ = targets_of(replace(PLAIN, **changes)).split(Sample(None, np.ones(2), np.ones(3)))
    assert first.job_value_errors.tolist() == [0, 0, 0]


def test_a_sample_takes_the_targets_that_it_kept_by_their_weights():
    whole = targets.Targets(*np.arange(1.0, 17).reshape(4, 4))
    first, rest = whole.split(Sample(None, np.array([2, 0, 1]), np.array([0, 10])))
    assert [array.tolist() for array in first] == [[2, 3], [10, 7], [100], [26, 15]]
    assert [array.tolist() for array in rest] == [[4], [8], [11, 12], [16]]
