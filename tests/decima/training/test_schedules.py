import pytest

from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.settings import Recipe


def test_schedules_follow_the_iteration():
    recipe = Recipe(
        warm_start_iterations=10, lr=0.1, lr_decay_iterations=100, lr_final_share=0.2,
        entropy_weight_init=1, entropy_weight_min=0.1, entropy_weight_decay=0.01,
        reset_prob=5e-7, reset_prob_min=5e-8, reset_prob_decay=4e-9,
    )  # fmt: skip
    assert [hyperparameters_at(recipe, done).imitate for done in (0, 9, 10)] == [True, True, False]
    for done, expected in {10: (0.1, 1, 5e-7), 60: (0.06, 0.5, 3e-7), 999: (0.02, 0.1, 5e-8)}.items():
        schedule = hyperparameters_at(recipe, done)
        assert (schedule.policy_lr, schedule.entropy_weight, schedule.reset_prob) == pytest.approx(expected)


def test_the_warm_starts_rate_holds_and_then_falls_with_no_entropy_bonus():
    recipe = Recipe(warm_start_iterations=8, warm_start_lr=1, critic_lr=0.3)
    schedules = [hyperparameters_at(recipe, done) for done in range(8)]
    assert [schedule.policy_lr for schedule in schedules] == [1, 1, 1, 1, 1, 0.75, 0.5, 0.25]
    assert {(schedule.critic_lr, schedule.entropy_weight) for schedule in schedules} == {(0.3, 0)}


@pytest.mark.parametrize(("decay_iterations", "share"), [(10, 0.75), (0, 1)])
def test_both_rates_fall_together_or_not_at_all(decay_iterations, share):
    recipe = Recipe(
        warm_start_iterations=0, lr=1, critic_lr=2, lr_final_share=0.5, lr_decay_iterations=decay_iterations
    )
    schedule = hyperparameters_at(recipe, 5)
    assert (schedule.policy_lr, schedule.critic_lr) == (share, 2 * share)


def test_a_minimum_never_raises_a_weight():
    recipe = Recipe(warm_start_iterations=0, entropy_weight_init=0, entropy_weight_min=0.1)
    assert hyperparameters_at(recipe, 5).entropy_weight == 0
