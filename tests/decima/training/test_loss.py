import numpy as np
import pytest

from decima.policy.actor import ActingMode
from decima.policy.weights import Policy
from decima.training.algorithm.gradient import distributions, loss, outputs_on_batch
from decima.training.algorithm.rollouts import play_rollouts
from decima.training.algorithm.setup import training_episode
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.targets import Targets
from tests.decima.training.small_runs import setup_of


def test_the_loss_is_its_equation_with_the_actors_own_values():
    setup = setup_of(num_init_dags=2)
    policy = Policy(setup.config.architecture, TrainingState.initial(setup.config).weights)
    mode = ActingMode(explore=True, record=True, estimate_values=True)
    [rollout], [(batch, *_)] = play_rollouts(
        training_episode(setup, 0, 0, 0), policy, mode, 1, keep_job_slots=True
    )
    random, sizes = (
        np.random.default_rng(0),
        (len(rollout.values), len(rollout.values), len(rollout.job_slots), len(rollout.values)),
    )
    targets = Targets(*(random.normal(size=size).astype(np.float32) for size in sizes))
    outputs = outputs_on_batch(policy.architecture, policy.weights, batch)
    log_probability, entropy = map(np.array, distributions.choices(outputs, batch))

    policy_loss = -targets.advantages @ log_probability
    critic_loss = (
        -targets.value_errors @ rollout.values - targets.job_value_errors @ rollout.job_slots["value"]
    )
    entropy = targets.weights @ entropy
    expected = (policy_loss - 0.5 * entropy + critic_loss, policy_loss, entropy)
    assert list(map(float, loss(outputs, batch, targets, 0.5, with_critic=True))) == pytest.approx(
        expected, rel=1e-4
    )
