"""The loss and its gradient. Importing this module loads TensorFlow and makes its sums repeatable."""

import contextlib
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from decima.policy import network
from decima.policy.batch import Batch
from decima.policy.settings import Architecture
from decima.policy.weights import Floats, Layers, Policy
from decima.training.algorithm.targets import Targets

with contextlib.suppress(RuntimeError):  # It is too late for this in a program that has run TensorFlow.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
tf.config.experimental.enable_op_determinism()

_VECTOR, _SCALAR = tf.TensorSpec([None]), tf.TensorSpec([])


class Loss(NamedTuple):
    """The loss and two of its terms, each summed over a batch's decisions."""

    total: tf.Tensor
    policy: tf.Tensor
    entropy: tf.Tensor


def loss(
    layers: Layers, batch: Batch, targets: Targets, entropy_weight: tf.Tensor, with_critic: bool
) -> Loss:
    """The actor-critic loss with an entropy bonus (Mnih et al., 2016), summed over decisions k and jobs j.

        L = -sum(A[k] * log pi[k]) - entropy_weight * sum(H[k]) - sum(e[k] * V[k]) - sum(e[k, j] * V[k, j])

    With an error e held fixed, -e * V has the gradient of half its square.
    Imitation is the same loss, with the teacher's choices in the batch and every advantage 1.
    """
    embeddings = network.embed(layers, batch)
    choices = network.choices(layers, batch, embeddings)
    policy_loss = -tf.reduce_sum(targets.advantages * choices.log_probability)
    entropy = tf.reduce_sum(targets.weights * choices.entropy)
    total = policy_loss - entropy_weight * entropy
    if with_critic:
        parts = network.values(layers, batch, embeddings)
        values = parts.cluster + tf.math.segment_sum(parts.jobs, batch.job_decision)
        total -= tf.reduce_sum(targets.value_errors * values)
        total -= tf.reduce_sum(targets.job_value_errors * parts.jobs)
    return Loss(total, policy_loss, entropy)


def loss_gradient(
    policy: Policy, batch: Batch, targets: Targets, entropy_weight: float, with_critic: bool
) -> tuple[Floats, float, float]:
    """The gradient of the total loss, the policy's loss and the entropy."""
    traced = _traced_gradient(policy.architecture, _specs(batch), with_critic)
    gradient, policy_loss, entropy = _call(
        traced, policy.weights, np.float32(entropy_weight), *targets, *batch
    )
    return gradient.numpy(), float(policy_loss), float(entropy)


def log_probabilities(old: Policy, new: Policy, batch: Batch) -> tuple[Floats, Floats]:
    """The batch's log-probabilities under each policy, in one call, which costs more than its sums."""
    traced = _traced_log_probabilities(old.architecture, _specs(batch))
    under_old, under_new = _call(traced, old.weights, new.weights, *batch)
    return under_old.numpy(), under_new.numpy()


@functools.cache
def _traced_gradient(architecture: Architecture, specs: Batch, with_critic: bool) -> Callable[..., tf.Tensor]:
    count = len(Targets._fields)

    def gradient(weights: tf.Tensor, entropy_weight: tf.Tensor, *fields: tf.Tensor) -> tuple[tf.Tensor, ...]:
        layers, targets = network.split_layers(architecture, weights), Targets(*fields[:count])
        total, policy_loss, entropy = loss(
            layers, Batch(*fields[count:]), targets, entropy_weight, with_critic
        )
        return tf.gradients(total, weights)[0], policy_loss, entropy

    return _trace(gradient, _VECTOR, _SCALAR, *[_VECTOR] * count, *specs)


@functools.cache
def _traced_log_probabilities(architecture: Architecture, specs: Batch) -> Callable[..., tf.Tensor]:
    def forward(weights: tf.Tensor, batch: Batch) -> tf.Tensor:
        layers = network.split_layers(architecture, weights)
        return network.choices(layers, batch, network.embed(layers, batch)).log_probability

    def both(old: tf.Tensor, new: tf.Tensor, *fields: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return forward(old, Batch(*fields)), forward(new, Batch(*fields))

    return _trace(both, _VECTOR, _VECTOR, *specs)


def _specs(batch: Batch) -> Batch:
    return Batch(*(tf.TensorSpec([None, *field.shape[1:]], field.dtype) for field in batch))


def _trace(function: Callable[..., tf.Tensor], *specs: tf.TensorSpec) -> Callable[..., tf.Tensor]:
    # Called with plain tensors, a concrete function skips milliseconds of argument matching.
    return tf.function(function, autograph=False).get_concrete_function(*specs)


def _call(traced: Callable[..., tf.Tensor], *arrays: object) -> tf.Tensor:
    with tf.device("CPU"):  # A program that trains in its own process may have a GPU in use.
        return traced(*map(tf.constant, arrays))
