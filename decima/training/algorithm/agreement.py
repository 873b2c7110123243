"""Checks, before a run trains, that the policy which acts is the one whose gradient is computed."""

import numpy as np

from decima.policy.batch import Batch, to_batch
from decima.policy.tape import Tape
from decima.policy.weights import Floats, Policy
from decima.training.algorithm.rollouts import opening
from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.setup import WorkerSetup, training_episode
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.targets import Targets
from decima.workers.pool import WorkerPool
from spark_env.support.errors import InputError
from spark_env.support.randomness import generator

_SAMPLE_SLOTS = 2048
_NOISE = 0.05
_TOLERANCE = 2e-3
"""Rounding stays far below this."""


def check_agreement(setup: WorkerSetup, agents: WorkerPool, processes: int, state: TrainingState) -> None:
    """Each process gets a check, as each has to load TensorFlow and may be on another machine."""
    config = setup.config
    needs_only_actor = hyperparameters_at(config.recipe, state.iteration).explores_weights
    if not (needs_only_actor and config.architecture.is_built_in):
        agents.map(_check, [state.weights] * max(1, processes))


def _check(setup: WorkerSetup, weights: Floats) -> None:
    policy, has_critic = Policy(setup.config.architecture, weights), setup.config.recipe.has_critic
    episode = setup.with_attributes(training_episode(setup, 0, 0, reset_prob=0))
    # A policy that is still nearly uniform would hide a difference.
    noise = generator(*episode.key, "check").standard_normal(len(weights), np.float32)
    shaken = policy._replace(weights=weights + _NOISE * noise)
    tape = opening(episode, shaken, _SAMPLE_SLOTS, with_values=has_critic)
    _compare(shaken, tape, has_critic)
    if not policy.architecture.is_built_in:
        _check_gradient(policy, to_batch(tape), has_critic)


def _check_gradient(policy: Policy, batch: Batch, has_critic: bool) -> None:
    from decima.training.algorithm.gradient import loss_gradient

    ones, by_job = np.ones_like(batch.graphs.may_decline), np.ones_like(batch.job_value_scale)
    if not np.isfinite(
        loss_gradient(policy, batch, Targets(ones, ones, by_job, ones), 1.0, has_critic)[0]
    ).all():
        raise InputError(
            f"{policy.architecture.network}: its gradient is not finite. Look for a root, a logarithm or a "
            "division at 0, even in a branch of tf.where that is not taken"
        )


def _compare(policy: Policy, tape: Tape, has_critic: bool) -> None:
    from decima.training.algorithm.gradient import estimates

    decisions = tape.decisions[: tape.used["decisions"]]
    log_probabilities, values = estimates(policy, to_batch(tape))
    pairs = {"log-probability": (np.log(decisions["probability"]), log_probabilities)}
    if has_critic:
        pairs["value"] = (decisions["value"], values)
    for name, (acting, training) in pairs.items():
        scale = 1 + (np.abs(acting).max() if name == "value" else np.abs(acting))
        if (gaps := np.abs(acting - training) / scale).max() > _TOLERANCE:
            worst = gaps.argmax()
            raise InputError(
                f"a decision's {name} was {acting[worst]:.4g} in acting, and {training[worst]:.4g} in "
                f"training. {_cause(policy)}"
            )


def _cause(policy: Policy) -> str:
    if policy.architecture.is_built_in:
        return "The compiled actor and network.py differ: change both, or train yours with --network"
    return (
        f"In {policy.architecture.network}, a graph's outputs must not be random, and must not depend on "
        "other graphs in the batch, or on other candidates' counts"
    )
