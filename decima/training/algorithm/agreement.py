"""Checks, before a run trains, that the policy which acts is the one whose gradient is computed."""

import numpy as np

from decima.policy.batch import to_batch
from decima.policy.weights import Floats, Policy
from decima.training.algorithm.rollouts import opening
from decima.training.algorithm.setup import WorkerSetup, training_episode
from decima.workers.pool import WorkerPool
from spark_env.support.errors import InputError

_SAMPLE_SLOTS = 2048
_TOLERANCE = 2e-3
"""Rounding stays far below this."""


def check_agreement(agents: WorkerPool, weights: Floats, processes: int) -> None:
    """Each process gets a check, as each has to load TensorFlow and may be on another machine."""
    agents.map(_check, [weights] * max(1, processes))


def _check(setup: WorkerSetup, weights: Floats) -> None:
    from decima.training.algorithm.gradient import estimates

    policy, has_critic = Policy(setup.config.architecture, weights), setup.config.recipe.has_critic
    episode = setup.with_attributes(training_episode(setup, 0, 0, reset_prob=0))
    tape = opening(episode, policy, _SAMPLE_SLOTS, with_values=has_critic)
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
