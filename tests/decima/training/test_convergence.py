from dataclasses import replace

import numpy as np
import pytest

from decima.training.algorithm.convergence import Verdict, drift, is_flat, judge, keeps_falling_behind
from decima.training.algorithm.events import StopReason
from decima.training.algorithm.state import TrainingState, Validation
from decima.training.algorithm.stopping import Limits, convergence_verdict, stop_reason
from decima.training.runs.recipes import config_from


def test_drift_is_the_trend_in_units_of_the_noise():
    noise = np.array([1, -1, -1, 1])
    assert drift(list(noise + np.linspace(0, 6, 4))) == pytest.approx(6 / np.sqrt(2))
    assert drift(list(noise - np.linspace(0, 6, 4))) == pytest.approx(6 / np.sqrt(2))
    assert drift([0.1] * 50) < 1e-3


def test_flat_needs_both_series_and_a_full_window():
    flat, other = np.random.default_rng(0).normal(size=(2, 400)).tolist()
    rising = list(np.add(flat, np.linspace(0, 2, 400)))
    assert is_flat(flat, other, 400, 0.5)
    assert is_flat(rising + flat, rising + other, 400, 0.5)
    assert not is_flat(rising, other, 400, 0.5)
    assert not is_flat(other, rising, 400, 0.5)
    assert not is_flat(flat, other, 401, 0.5)


@pytest.mark.parametrize(
    ("costs", "began_trained", "verdict"),
    [
        ([2.0, 0.9, 0.8, 0.81], False, Verdict.CONVERGED),
        ([2.0, 0.8, 1.4], False, Verdict.COLLAPSED),
        ([2.0, 1.99, 2.01], False, Verdict.NEVER_LEARNED),
        ([1.0, 0.98, 1.07], False, Verdict.CONVERGED),
        ([1.0, 0.98, 1.09], False, Verdict.COLLAPSED),
        ([0.8, 0.8], True, Verdict.CONVERGED),
        ([0.8, 1.5], True, Verdict.COLLAPSED),
    ],
)
def test_verdicts(costs, began_trained, verdict):
    assert judge(costs, began_trained=began_trained) == verdict


@pytest.mark.parametrize(
    ("iteration", "validated_at", "verdict"),
    [(19, 19, None), (21, 20, None), (20, 20, Verdict.NEVER_LEARNED)],
)
def test_a_run_is_judged_at_a_validation_once_its_rate_has_fallen_and_on_rl_alone(
    iteration, validated_at, verdict
):
    config = config_from({"warm_start_iterations": 10, "lr_decay_iterations": 10, "convergence_window": 4})
    state = replace(
        TrainingState.initial(config),
        iteration=iteration,
        recent_rewards=(-1,) * 4,
        recent_entropies=(1,) * 4,
        validations=(Validation(0, 2, 0), Validation(10, 1, 0), Validation(validated_at, 1, 0)),
    )
    assert convergence_verdict(config, state) == verdict


def test_drift_does_not_depend_on_the_scale():
    values = np.array([1, 1, 3, 7])
    assert drift(list(values / 1000)) == pytest.approx(drift(list(values)))


@pytest.mark.parametrize(
    ("costs", "falls_behind"),
    [
        ([0.67, 0.9, 1.2, 1.41], True),
        ([1.0, 0.8, 0.9, 0.85, 0.86], True),
        ([0.67, 0.9, 1.2], False),
        ([0.67, 1.2, 1.0, 0.9], False),
        ([0.8, 0.9, 0.83, 0.9], False),
        ([0.8], False),
    ],
)
def test_falling_behind_is_three_poor_validations_with_no_recovery(costs, falls_behind):
    assert keeps_falling_behind(costs) == falls_behind


def fine_tuned(*costs):
    config = config_from({"warm_start_iterations": 0})
    state = replace(TrainingState.initial(config), began_trained=True)
    for number, cost in enumerate(costs):
        state = replace(state, iteration=50 * number, averaged_weights=np.array([number]))
        state = state.validated(Validation(state.iteration, cost, 0))
    return config, state


def test_a_run_that_falls_behind_stops_before_its_rate_has_fallen_unless_its_length_is_fixed():
    config, state = fine_tuned(0.67, 0.9, 1.2, 1.41)
    assert convergence_verdict(config, state) == Verdict.FELL_BEHIND
    assert stop_reason(config, state, Limits()) == StopReason.COLLAPSED
    assert stop_reason(config, state, Limits(1000, when_flat=False)) is None


@pytest.mark.parametrize(("costs", "kept"), [([1, 1.3], 0), ([1, 0.995], 0), ([1, 0.995, 0.98, 0.985], 2)])
def test_fine_tuning_keeps_its_start_unless_it_is_clearly_beaten(costs, kept):
    assert fine_tuned(*costs)[1].best_weights.tolist() == [kept]
