"""The loss and its gradient. Importing this module loads TensorFlow and makes its sums repeatable."""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from decima.config import Architecture
from decima.policy import network
from decima.policy.batch import Batch
from decima.policy.weights import Floats, Policy
from decima.training.signals import Signals

tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)
tf.config.experimental.enable_op_determinism()


def loss_gradient(
    policy: Policy, batch: Batch, signals: Signals, entropy_weight: float, with_critic: bool
) -> tuple[Floats, float]:
    """The gradient of the loss summed over the batch's decisions, and their summed entropy.

    Imitation is the same loss, with the teacher's choices in the batch and every advantage 1.
    """
    specs = Batch(*(tf.TensorSpec([None, *field.shape[1:]], field.dtype) for field in batch))
    arguments = (policy.weights, np.float32(entropy_weight), *signals, *batch)
    gradient, entropy = _compile(policy.architecture, specs, with_critic)(*map(tf.constant, arguments))
    return gradient.numpy(), float(entropy)


@functools.cache
def _compile(architecture: Architecture, specs: Batch, with_critic: bool) -> Callable[..., tf.Tensor]:
    signal_count = len(Signals._fields)

    def gradient(
        weights: tf.Tensor, entropy_weight: tf.Tensor, *fields: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        signals, batch = Signals(*fields[:signal_count]), Batch(*fields[signal_count:])
        layers = network.split_layers(architecture, weights)
        found = network.embed(layers, batch)
        choices = network.choices(layers, batch, found)
        gain = tf.reduce_sum(signals.advantages * choices.log_probability + entropy_weight * choices.entropy)
        if with_critic:
            # With the errors held fixed, this has the gradient of minus half their square.
            values = network.values(layers, batch, found)
            gain += tf.reduce_sum(signals.job_errors * values.jobs)
            gain += tf.reduce_sum(signals.cluster_errors * values.cluster)
        return tf.gradients(-gain, weights)[0], tf.reduce_sum(choices.entropy)

    vector, scalar = tf.TensorSpec([None]), tf.TensorSpec([])
    # Called with plain tensors, a concrete function skips milliseconds of argument matching.
    return tf.function(gradient, autograph=False).get_concrete_function(
        vector, scalar, *[vector] * signal_count, *specs
    )
