import dataclasses

import numpy as np
import pytest

from decima.policy.actor import ActingMode
from decima.policy.weights import Policy
from decima.schedulers.schemes import HeuristicScheme
from decima.training.algorithm import rollouts
from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.setup import build_setup
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.targets import rollout_returns, unit_targets
from decima.training.algorithm.unit import Unit, run_unit
from decima.training.settings import Horizons, Recipe
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.heuristics.srpt import SRPT
from spark_env.objectives.registry import OBJECTIVES
from spark_env.objectives.times import MeanCompletionTime
from spark_env.simulator.stepping import run_heuristic
from spark_env.workload.recording import TaskSet
from tests.decima.training.small_runs import one_unit, setup_of
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

STREAM = {"num_stream_dags": 4, "stream_interval": 20_000}
AS_RELEASED = {
    "feature_blocks": ["base"],
    "teacher": "srpt",
    "lambda_time": 20,
    "discount_rate": 0.004,
    "explore_chance": 1,
    "least_keep_chance": 1,
}


@pytest.mark.parametrize(
    ("changes", "imitate"),
    [
        (STREAM, False),
        (STREAM, True),
        (STREAM | {"exec_mems": [0.5, 1], "class_choice": 1, "stage_timing": 1}, False),
    ],
    ids=["rl", "warm start", "all features"],
)
def test_the_tapes_size_changes_nothing_but_rounding(monkeypatch, changes, imitate):
    setup, results = setup_of(**changes, least_keep_chance=1), []
    for slots in (200_000, 1000, 300):
        monkeypatch.setattr(rollouts, "TAPE_SLOTS", slots)
        results.append(one_unit(setup, imitate=imitate))
    whole, *others = results
    for cut in others:
        assert 0 < np.linalg.norm(cut.gradient - whole.gradient) < 1e-4 * np.linalg.norm(whole.gradient)
        assert cut.statistics == pytest.approx(whole.statistics, rel=1e-4)


def test_a_unit_too_large_to_keep_is_replayed_to_the_same_gradient(monkeypatch):
    setup = setup_of(num_init_dags=30)
    kept = one_unit(setup)
    monkeypatch.setattr(rollouts, "KEPT_BATCH_BYTES", 1)
    replayed = one_unit(setup)
    assert (replayed.gradient.tobytes(), replayed.statistics) == (kept.gradient.tobytes(), kept.statistics)


class Slowest(MeanCompletionTime):
    """The longest completion time, with the mean as its surrogate."""

    def cost(self, outcome):
        return float(np.max(outcome.completion_ms - outcome.arrival_ms))


@pytest.mark.parametrize("imitate", [False, True])
def test_a_unit_is_the_sum_of_its_parts(monkeypatch, imitate):
    from decima.training.algorithm.gradient import loss_gradient

    monkeypatch.setitem(OBJECTIVES, "slowest", Slowest)
    monkeypatch.setattr(rollouts, "TAPE_SLOTS", 200_000)
    setup = setup_of(learn_obj="slowest", num_init_dags=3, rollouts=2, teacher_holds_back=0, **AS_RELEASED)
    setup = setup._replace(teacher=HeuristicScheme("srpt", SRPT))
    recipe, policy = (
        setup.config.recipe,
        Policy(setup.config.architecture, TrainingState.initial(setup.config).weights),
    )
    unit = Unit(
        policy.weights, 0, 0, hyperparameters_at(recipe, 0)._replace(imitate=imitate, entropy_weight=0.5), 0.0
    )
    episode = unit.episode(setup)
    objective = Slowest(episode.catalogue.time_unit_ms)
    teacher = SRPT.with_parameters(SRPT.parameters.for_time_unit(objective.time_unit_ms))
    mode = ActingMode(explore=True, record=True, estimate_values=True)
    played, [(batch, *_)] = rollouts.play_rollouts(
        episode, policy, mode, 2, keep_job_slots=True, teacher=teacher if imitate else None
    )
    reference = run_heuristic(episode, HEURISTICS[BASELINE])
    outcomes = [rollout.outcome for rollout in played]
    assert outcomes[0].job_ms != outcomes[1].job_ms
    assert [rollout.times_ms[-1] for rollout in played] == [
        outcome.completion_ms.max() for outcome in outcomes
    ]

    stays = (reference.completion_ms - reference.arrival_ms) / objective.time_unit_ms
    completion_time = np.average(stays, weights=stays)
    returns = [
        rollout_returns(recipe, Horizons(0.004, 20, completion_time), objective, rollout, 0.0)
        for rollout in played
    ]
    targets = unit_targets(recipe, Horizons(0.004, 20, completion_time), objective, played, returns)
    if imitate:
        targets.advantages[:] = 1
    gradient, policy_loss, entropy = loss_gradient(policy, batch, targets, 0.5, with_critic=True)
    returns = np.concatenate(returns)
    residuals = returns - np.concatenate([rollout.values for rollout in played])

    result = run_unit(setup, unit)
    assert result.gradient == pytest.approx(gradient, rel=1e-4, abs=1e-4)
    assert result.statistics._asdict() == pytest.approx(
        {
            "jobs": 6,
            "decisions": len(batch.chosen.option),
            "cost": sum(map(objective.cost, outcomes)),
            "reference_cost": 2 * objective.cost(reference),
            "accrued_cost": sum(outcome.job_ms for outcome in outcomes) / objective.time_unit_ms,
            "duration": sum(outcome.end_ms for outcome in outcomes) / objective.time_unit_ms,
            "entropy": entropy,
            "policy_loss": policy_loss,
            "squared_residuals": np.sum(residuals**2),
            "residual_variation": np.sum((residuals - residuals.mean()) ** 2),
            "return_variation": np.sum((returns - returns.mean()) ** 2),
        }
    )


def test_sampled_decisions_give_the_whole_gradient_on_average(monkeypatch):
    config = setup_of(num_init_dags=2, rollouts=2).config
    weights = TrainingState.initial(config).weights * 2.5  # Sure of many of its choices.

    def gradient(least_keep_chance, draw=0):
        monkeypatch.setattr(rollouts, "generator", lambda *_: np.random.default_rng(draw))
        setup = setup_of(num_init_dags=2, rollouts=2, least_keep_chance=least_keep_chance)
        return run_unit(setup, Unit(weights, 0, 0, hyperparameters_at(config.recipe, 500), 0.0)).gradient

    whole, samples = gradient(1), np.array([gradient(0.2, draw) for draw in range(64)])
    error_of_one = np.linalg.norm(samples - whole, axis=1).mean()
    assert np.linalg.norm(samples.mean(axis=0) - whole) < error_of_one / 3


def test_a_unit_trains_on_the_share_of_its_decisions_that_explore_and_the_warm_start_on_all():
    def decisions(explore_chance, imitate=False):
        setup = setup_of(num_init_dags=20, explore_chance=explore_chance)
        return one_unit(setup, imitate=imitate).statistics.decisions

    assert 0.1 < decisions(0.3) / decisions(1) < 0.5
    assert decisions(0.3, imitate=True) == decisions(1, imitate=True)


def test_an_episode_is_never_cut_before_sparks_driver_has_submitted_a_stage():
    config = setup_of(rules="spark", reset_prob=1, reset_prob_min=1).config
    late = workload_of(query(application(2), 0, TaskSet([100, 100], delay_ms=500)))
    assert one_unit(build_setup(config, late)).statistics.decisions > 0


def test_horizons_follow_completion_times_unless_they_are_given():
    assert Recipe().horizons(50) == pytest.approx((1 / 200, 10, 50))
    assert Recipe(discount_rate=0, lambda_time=7).horizons(50) == (0, 7, 50)


def test_the_default_recipe_learns_nothing_from_the_workloads_time_unit():
    setup = setup_of(**STREAM)
    other_unit = setup.scenario.catalogue._replace(time_unit_ms=setup.scenario.catalogue.time_unit_ms / 64)
    rescaled = setup._replace(scenario=dataclasses.replace(setup.scenario, catalogue=other_unit))
    original, other = (one_unit(given).gradient for given in (setup, rescaled))
    assert other == pytest.approx(original, rel=1e-3, abs=1e-4 * float(np.abs(original).max()))


@pytest.mark.parametrize(
    ("changes", "jobs"),
    [({}, 1), ({"piece_decisions": 0}, 6), ({"piece_jobs": 0}, 6), ({"piece_decisions": 9999}, 6)],
)
def test_a_piece_with_too_many_decisions_is_cut(changes, jobs):
    settings = {"num_init_dags": 6, "num_stream_dags": 0, "rollouts": 2, "piece_decisions": 1} | changes
    assert one_unit(setup_of(**settings)).statistics.jobs == 2 * jobs
