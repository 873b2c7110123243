"""What differs between the built-in network and a user's. Only a user's loads TensorFlow in order to act."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from decima.policy.actor import Actor
from decima.policy.own_network.acting import KerasActor
from decima.policy.own_network.loading import keras_network
from decima.policy.own_network.lockstep import run_in_step
from decima.policy.playing import run_policy
from decima.policy.settings import Architecture
from decima.policy.weights import Floats, Policy, is_critic_weight, random_policy
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode


def actor_of(policy: Policy) -> Actor:
    return Actor(policy) if policy.architecture.is_built_in else KerasActor(policy)


def run_episodes(episodes: Sequence[Episode], policy: Policy, with_spans: int = 0) -> list[Outcome]:
    """Run the episodes with the non-exploring policy, and record the spans of the first `with_spans`."""
    if not policy.architecture.is_built_in:
        return run_in_step(episodes, policy, with_spans)
    return [
        run_policy(episode, policy, record_spans=place < with_spans) for place, episode in enumerate(episodes)
    ]


def random_weights(architecture: Architecture, random: np.random.Generator) -> Floats:
    if architecture.is_built_in:
        return random_policy(architecture, random).weights
    return keras_network(architecture).random_weights(int(random.integers(2**31)))


def critic_weights(architecture: Architecture) -> NDArray[np.bool_]:
    """Mark the weights that no logit depends on."""
    return (
        is_critic_weight(architecture)
        if architecture.is_built_in
        else keras_network(architecture).is_critic_weight
    )
