"""The loss and its gradient. Importing this module loads TensorFlow and makes its sums repeatable."""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from decima.config import Architecture
from decima.policy import network
from decima.policy.batch import Batch
from decima.policy.weights import Floats, Policy

tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)
tf.config.experimental.enable_op_determinism()


def loss_gradient(
    policy: Policy, batch: Batch, advantages: Floats, value_errors: Floats | None, entropy_weight: float
) -> tuple[Floats, float]:
    """The gradient of the loss summed over the batch's decisions, and their summed entropy.

    Imitation is the same loss, with the teacher's choices in the batch and every advantage 1.
    `value_errors` are the critic's targets less its values, or None to leave the critic out.
    """
    specs = Batch(*(tf.TensorSpec([None, *field.shape[1:]], field.dtype) for field in batch))
    compiled = _compile(policy.architecture, specs, with_critic=value_errors is not None)
    errors = advantages if value_errors is None else value_errors
    gradient, entropy = compiled(
        *map(tf.constant, (policy.weights, advantages, errors, np.float32(entropy_weight), *batch))
    )
    return gradient.numpy(), float(entropy)


@functools.cache
def _compile(architecture: Architecture, specs: Batch, with_critic: bool) -> Callable[..., tf.Tensor]:
    def gradient(
        weights: tf.Tensor,
        advantages: tf.Tensor,
        value_errors: tf.Tensor,
        entropy_weight: tf.Tensor,
        *fields: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        layers, batch = network.split_layers(architecture, weights), Batch(*fields)
        found = network.embed(layers, batch)
        choices = network.choices(layers, batch, found)
        gain = advantages * choices.log_probability + entropy_weight * choices.entropy
        if with_critic:
            # With the errors held fixed, this has the gradient of minus half their square.
            gain += value_errors * network.values(layers, batch, found)
        return tf.gradients(-tf.reduce_sum(gain), weights)[0], tf.reduce_sum(choices.entropy)

    vector = tf.TensorSpec([None])
    # Called with plain tensors, a concrete function skips milliseconds of argument matching.
    return tf.function(gradient, autograph=False).get_concrete_function(
        vector, vector, vector, tf.TensorSpec([]), *specs
    )
