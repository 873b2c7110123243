"""Updates from made-up units."""

import math
from dataclasses import replace

import numpy as np
import pytest

from decima.policy.weights import is_critic_weight
from decima.training.algorithm.piece import UnitResult, UnitStatistics
from decima.training.algorithm.schedules import Hyperparameters
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.update import update
from decima.training.runs.recipes import config_from

CONFIG = config_from({"warm_start_iterations": 1, "convergence_window": 4, "weight_averaging": 0.15})
OF_CRITIC = is_critic_weight(CONFIG.architecture)
A_POLICY_WEIGHT, A_CRITIC_WEIGHT = np.argmin(OF_CRITIC), np.argmax(OF_CRITIC)
PAIR = [A_POLICY_WEIGHT, A_CRITIC_WEIGHT]
ZEROS = np.zeros(len(OF_CRITIC), np.float32)
START = replace(TrainingState.initial(CONFIG), weights=ZEROS, averaged_weights=ZEROS)
AFTER_WARM_START = replace(START, iteration=1)
RL = Hyperparameters(imitate=False, policy_lr=0.1, critic_lr=0.2, entropy_weight=0, reset_prob=0)
STATISTICS = UnitStatistics(
    jobs=3, decisions=5, cost=6, reference_cost=4, accrued_cost=8, duration=2, entropy=10, policy_loss=15,
    squared_residuals=40, residual_variation=1, return_variation=4,
)  # fmt: skip


def unit(policy_gradient=1, critic_gradient=1, **statistics):
    gradient = ZEROS.copy()
    gradient[PAIR] = policy_gradient, critic_gradient
    return UnitResult(gradient, STATISTICS._replace(**statistics))


def test_gradients_are_averaged_over_decisions_clipped_and_given_their_own_rates():
    state, report = update(CONFIG, AFTER_WARM_START, RL, [unit(1, -10), unit(6, -230, cost=2)])
    assert state.adam.momentum[PAIR] == pytest.approx([0.1 * 0.7, 0.1 * -1])
    assert state.weights[PAIR] == pytest.approx([-0.1, 0.2])
    assert (report.reward, report.entropy, state.jobs, state.decisions) == (-1, 2, 6, 10)
    assert report.diagnostics.finite() == pytest.approx(
        {
            "policy_loss": 3,
            "value_loss": 4,
            "explained_variance": 0.75,
            "gradient_norm": math.hypot(0.7, 24),
            "policy_gradient_norm": 0.7,
        }
    )


def test_a_unit_counts_by_the_root_of_its_decisions():
    state, _ = update(CONFIG, AFTER_WARM_START, RL, [unit(0.1, decisions=1), unit(100, decisions=10_000)])
    assert state.adam.momentum[A_POLICY_WEIGHT] == pytest.approx(0.1 * (0.1 + 1) / 101)


def test_figures_that_are_not_finite_are_left_out():
    def logged(result):
        return set(update(CONFIG, START, RL, [result])[1].diagnostics.finite())

    odd = unit(return_variation=0, squared_residuals=math.inf)
    assert logged(unit()) - logged(odd) == {"explained_variance", "value_loss"}
    assert logged(unit(math.nan)) == set()


def test_the_average_of_the_weights_starts_short():
    first, _ = update(CONFIG, AFTER_WARM_START, RL, [unit()])
    second, _ = update(CONFIG, first, RL, [unit()])
    assert first.averaged_weights[A_POLICY_WEIGHT] == pytest.approx(0.9 * -0.1)
    assert second.averaged_weights[A_POLICY_WEIGHT] == pytest.approx(0.15 * -0.09 + 0.85 * -0.2)


def test_the_warm_start_leaves_only_its_weights_to_rl():
    state, _ = update(CONFIG, START, RL._replace(imitate=True), [unit()])
    assert state.averaged_weights[PAIR] == pytest.approx([-0.1, -0.2])
    assert (state.adam.steps, state.jobs, state.recent_rewards) == (0, 0, ())


def test_the_average_cost_rate_starts_from_the_first_iterations():
    first, _ = update(CONFIG, START, RL, [unit()])
    second, _ = update(CONFIG, first, RL, [unit(accrued_cost=28)])
    assert (first.average_cost_rate, second.average_cost_rate) == pytest.approx((4, 0.9 * 4 + 0.1 * 14))


def test_only_the_latest_window_is_remembered():
    full = replace(AFTER_WARM_START, recent_rewards=(1, 2, 3, 4), recent_entropies=(5, 6, 7, 8))
    state, _ = update(CONFIG, full, RL, [unit()])
    assert (state.recent_rewards, state.recent_entropies) == ((2, 3, 4, -1.5), (6, 7, 8, 2))


def test_a_later_step_follows_adams_direction():
    first, _ = update(CONFIG, AFTER_WARM_START, RL, [unit(4, 4)])
    second, _ = update(CONFIG, first, RL, [unit(0, 0)])
    direction = (0.09 / 0.19) / math.sqrt(0.0099 / 0.0199)
    assert (second.weights - first.weights)[PAIR] == pytest.approx([-0.1 * direction, -0.2 * direction])


def test_a_unit_that_is_not_finite_is_counted_and_adds_no_entropy():
    _, report = update(CONFIG, START, RL, [unit(decisions=1), unit(math.nan, entropy=99)])
    assert (report.non_finite_units, report.entropy) == (1, 10)


def test_episodes_that_take_no_time_have_no_cost_rate():
    state, _ = update(CONFIG, START, RL, [unit(accrued_cost=0, duration=0)])
    assert state.average_cost_rate == 0
