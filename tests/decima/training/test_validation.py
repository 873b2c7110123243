from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from decima.policy.playing import run_policy
from decima.policy.weights import Policy
from decima.training.algorithm.setup import validation_episodes
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.validation import Validator, is_validation_due
from decima.training.runs.recipes import config_from
from decima.workers.in_process import InProcess
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.simulator.stepping import run_heuristic
from tests.decima.training.small_runs import setup_of


def test_the_averaged_weights_are_scored_on_each_entry_of_the_mix_by_its_weight():
    setup = setup_of(mix=[{"weight": 3, "exec_cap": 5}, {"exec_cap": 40}], validation_jobs=1)
    state = TrainingState.initial(setup.config)
    policy = Policy(setup.config.architecture, state.averaged_weights)
    entries = [validation_episodes(setup, entry) for entry in range(2)]
    policy_ms = np.array([[run_policy(episode, policy).job_ms for episode in entry] for entry in entries])
    reference_ms = [
        sum(run_heuristic(episode, HEURISTICS[BASELINE]).job_ms for episode in entry) for entry in entries
    ]

    [validation] = Validator(setup, InProcess(setup))(replace(state, weights=-state.weights)).validations
    assert validation.relative_cost == pytest.approx(policy_ms.sum(axis=1) / reference_ms @ [0.75, 0.25])
    assert validation.mean_jct_s == pytest.approx(policy_ms.mean() / 6 / 1000)


def test_validation_is_due_after_the_warm_start_and_then_at_every_interval():
    config = config_from({"warm_start_iterations": 4, "validation_interval": 3})
    assert [done for done in range(12) if is_validation_due(config, done)] == [4, 7, 10]


def test_p95_is_that_of_all_the_validation_jobs():
    setup = setup_of(learn_obj="p95", validation_jobs=30, feature_blocks=["relative", "start_up"])
    state = TrainingState.initial(setup.config)
    policy = Policy(setup.config.architecture, state.averaged_weights)

    def p95(run):
        outcomes = map(run, validation_episodes(setup, 0))
        return np.percentile([outcome.completion_ms - outcome.arrival_ms for outcome in outcomes], 95)

    expected = p95(partial(run_policy, policy=policy)) / p95(
        partial(run_heuristic, heuristic=HEURISTICS[BASELINE])
    )
    [validation] = Validator(setup, InProcess(setup))(state).validations
    assert validation.relative_cost == pytest.approx(expected)
