"""The loss and its gradient. Importing this module loads TensorFlow and makes its sums repeatable."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from decima.policy import distributions
from decima.policy.batch import Batch, arrays_in
from decima.policy.graphs import Outputs
from decima.policy.network import outputs_on_batch
from decima.policy.own_network.loading import keras_network
from decima.policy.settings import Architecture
from decima.policy.tensorflow_threads import use_one_thread
from decima.policy.weights import Floats, Policy
from decima.training.algorithm.targets import Targets

use_one_thread()
tf.config.experimental.enable_op_determinism()

_VECTOR, _SCALAR = tf.TensorSpec([None]), tf.TensorSpec([])
_Network = Callable[[tf.Tensor, Batch], Outputs]


class Loss(NamedTuple):
    """The loss and two of its terms, each summed over a batch's decisions."""

    total: tf.Tensor
    policy: tf.Tensor
    entropy: tf.Tensor


def loss(
    outputs: Outputs, batch: Batch, targets: Targets, entropy_weight: tf.Tensor, with_critic: bool
) -> Loss:
    """The actor-critic loss with an entropy bonus (Mnih et al., 2016), summed over decisions k and jobs j.

        L = -sum(A[k] * log pi[k]) - entropy_weight * sum(H[k]) - sum(e[k] * V[k]) - sum(e[k, j] * V[k, j])

    With an error e held fixed, -e * V has the gradient of half its square.
    Imitation is the same loss, with the teacher's choices in the batch and every advantage 1.
    """
    choices = distributions.choices(outputs, batch)
    policy_loss = -tf.reduce_sum(targets.advantages * choices.log_probability)
    entropy = tf.reduce_sum(targets.weights * choices.entropy)
    total = policy_loss - entropy_weight * entropy
    if with_critic:
        values = distributions.values(outputs, batch)
        total -= tf.reduce_sum(targets.value_errors * values.decisions)
        total -= tf.reduce_sum(targets.job_value_errors * values.jobs)
    return Loss(total, policy_loss, entropy)


def loss_gradient(
    policy: Policy, batch: Batch, targets: Targets, entropy_weight: float, with_critic: bool
) -> tuple[Floats, float, float]:
    """The gradient of the total loss, the policy's loss and the entropy."""
    traced = _traced_gradient(_network_of(policy.architecture), _specs(batch), with_critic)
    gradient, policy_loss, entropy = _call(
        traced, policy.weights, np.float32(entropy_weight), *targets, *arrays_in(batch)
    )
    return gradient.numpy(), float(policy_loss), float(entropy)


def estimates(policy: Policy, batch: Batch) -> tuple[Floats, Floats]:
    """The log-probability of each of the batch's choices, and the critic's value of each decision."""
    traced = _traced_estimates(_network_of(policy.architecture), _specs(batch))
    log_probabilities, values = _call(traced, policy.weights, *arrays_in(batch))
    return log_probabilities.numpy(), values.numpy()


def _network_of(architecture: Architecture) -> _Network:
    return (
        _built_in(architecture) if architecture.is_built_in else keras_network(architecture).outputs_on_batch
    )


@functools.cache
def _built_in(architecture: Architecture) -> _Network:
    return functools.partial(outputs_on_batch, architecture)


@functools.cache
def _traced_gradient(network: _Network, specs: Batch, with_critic: bool) -> Callable[..., tf.Tensor]:
    count = len(Targets._fields)

    def gradient(weights: tf.Tensor, entropy_weight: tf.Tensor, *fields: tf.Tensor) -> tuple[tf.Tensor, ...]:
        targets, batch = Targets(*fields[:count]), tf.nest.pack_sequence_as(specs, fields[count:])
        total, policy_loss, entropy = loss(
            network(weights, batch), batch, targets, entropy_weight, with_critic
        )
        return tf.gradients(total, weights)[0], policy_loss, entropy

    return _trace(gradient, _VECTOR, _SCALAR, *[_VECTOR] * count, *arrays_in(specs))


@functools.cache
def _traced_estimates(network: _Network, specs: Batch) -> Callable[..., tf.Tensor]:
    def forward(weights: tf.Tensor, *fields: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        outputs = network(weights, batch := tf.nest.pack_sequence_as(specs, fields))
        choices, values = distributions.choices(outputs, batch), distributions.values(outputs, batch)
        return choices.log_probability, values.decisions

    return _trace(forward, _VECTOR, *arrays_in(specs))


def _specs(batch: Batch) -> Batch:
    return tf.nest.map_structure(lambda field: _spec(field.shape[1:], field.dtype), batch)


@functools.cache
def _spec(columns: tuple[int, ...], dtype: np.dtype) -> tf.TensorSpec:
    return tf.TensorSpec([None, *columns], dtype)


def _trace(function: Callable[..., tf.Tensor], *specs: tf.TensorSpec) -> Callable[..., tf.Tensor]:
    # Called with plain tensors, a concrete function skips milliseconds of argument matching.
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def _call(traced: Callable[..., tf.Tensor], *arrays: object) -> tf.Tensor:
    with tf.device("CPU"):  # A program that trains in its own process may have a GPU in use.
        return traced(*map(tf.constant, arrays))
