"""Turns any network's outputs into probabilities and values. Only legal options have a probability."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from decima.policy.batch import Batch
from decima.policy.graphs import Outputs
from decima.policy.hindsight import CLUSTER_VALUE_SCALE


class Choices(NamedTuple):
    """Each decision's log-probability and entropy, for the stage, the class and the count together."""

    log_probability: tf.Tensor
    entropy: tf.Tensor


class Values(NamedTuple):
    """The critic's estimates. A decision's value is a term for the cluster, plus the sum over its jobs."""

    jobs: tf.Tensor
    decisions: tf.Tensor


def choices(outputs: Outputs, batch: Batch) -> Choices:
    """The log-probability of what the batch records as chosen, and the entropy around it."""
    graphs, chosen = batch.graphs, batch.chosen
    may_decline = tf.cast(tf.where(graphs.may_decline > 0)[:, 0], tf.int32)
    stage = _categorical(
        tf.concat([tf.gather(outputs.decline, may_decline), outputs.stage], 0),
        tf.concat([may_decline, tf.gather(graphs.job_graph, graphs.candidate_job)], 0),
        tf.concat([tf.zeros_like(may_decline), chosen.candidate_option], 0),
        tf.size(chosen.option),
    )
    count = _categorical(
        outputs.count, batch.layout.count_grant, chosen.count_option, tf.size(chosen.grant_decision)
    )

    def by_decision(by_grant: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(by_grant, chosen.grant_decision, tf.size(chosen.option))

    return Choices(
        stage.log_prob(chosen.option) + by_decision(count.log_prob(chosen.grant_option)),
        stage.entropy() + by_decision(count.entropy()),
    )


def values(outputs: Outputs, batch: Batch) -> Values:
    jobs = -batch.job_value_scale * outputs.job_value
    return Values(
        jobs, -CLUSTER_VALUE_SCALE * outputs.value + tf.math.segment_sum(jobs, batch.graphs.job_graph)
    )


def _categorical(
    logits: tf.Tensor, row: tf.Tensor, option: tf.Tensor, rows: tf.Tensor
) -> tfp.distributions.Categorical:
    """One distribution a row, over the options listed for it. All others have probability exactly 0."""
    columns = tf.maximum(tf.reduce_max(option), 0) + 1
    cells = row * columns + option
    padded = tf.tensor_scatter_nd_update(tf.fill([rows * columns], -np.inf), cells[:, None], logits)
    return tfp.distributions.Categorical(logits=tf.reshape(padded, [rows, columns]))
