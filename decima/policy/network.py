"""The network in TensorFlow, over a ragged batch of decisions. The compiled actor is its twin."""

from typing import NamedTuple

import tensorflow as tf

from decima.policy.batch import Batch
from decima.policy.hindsight import CLUSTER_VALUE_SCALE
from decima.policy.ragged import Rows, categorical, gathered, mean_by, mean_of
from decima.policy.settings import Architecture
from decima.policy.weights import Layers, layer_shapes, layer_sizes


class Embeddings(NamedTuple):
    stages: tf.Tensor
    dags: tf.Tensor
    jobs: tf.Tensor
    summaries: tf.Tensor


class Choices(NamedTuple):
    """Each decision's log-probability and entropy, for the stage, the class and the count together."""

    log_probability: tf.Tensor
    entropy: tf.Tensor


class Values(NamedTuple):
    """The critic's estimates. A decision's value is its cluster term plus the sum over its jobs."""

    jobs: tf.Tensor
    cluster: tf.Tensor


def split_layers(architecture: Architecture, weights: tf.Tensor) -> Layers:
    pieces = tf.split(weights, layer_sizes(architecture))
    return Layers(*map(tf.reshape, pieces, layer_shapes(architecture)))


def embed(layers: Layers, batch: Batch) -> Embeddings:
    stages = _embed_stages(layers, batch)
    dags = mean_of(
        Rows(stages, batch.member_stage, batch.members_by_stage), batch.member_dag, batch.dag_members
    )
    features = tf.concat([batch.job_features, tf.gather(batch.cluster_features, batch.job_decision)], 1)
    hidden = _dense(layers.job_input, Rows(dags, batch.job_dag, batch.jobs_by_dag), features)
    jobs = _dense(layers.job_summary, hidden)
    mean_job = mean_by(jobs, batch.job_decision)
    home_job = tf.math.segment_sum(jobs * batch.job_is_home[:, None], batch.job_decision)
    return Embeddings(
        stages, dags, jobs, _dense(layers.cluster_summary, mean_job, home_job, batch.cluster_features)
    )


def _embed_stages(layers: Layers, batch: Batch) -> tf.Tensor:
    """Pass embeddings from children to parents, a level of all jobs at a time."""
    hidden = _dense(layers.stage_input, batch.stage_features)
    width = hidden.shape[1]
    stage_weights, child_weights, bias = tf.split(layers.stage_merge, [width, width, 1])
    levels = tf.size(batch.level_stages)
    stage_part = tf.TensorArray(tf.float32, levels, infer_shape=False, element_shape=[None, width]).split(
        tf.nn.bias_add(hidden @ stage_weights, bias[0]), batch.level_stages
    )
    edge_ends = tf.cumsum(batch.level_edges)

    def add_level(level: tf.Tensor, lower: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        edges = slice(edge_ends[level - 1], edge_ends[level])
        children = Rows(lower, batch.edge_child[edges], batch.level_edges_by_child[edges])
        parents = batch.edge_parent_in_level[edges]
        mean_child = mean_of(children, parents, tf.math.bincount(parents))
        return level + 1, tf.concat(
            [lower, tf.nn.relu6(stage_part.read(level) + mean_child @ child_weights)], 0
        )

    sinks = tf.nn.relu6(stage_part.read(0))
    shapes = (tf.TensorShape([]), tf.TensorShape([None, width]))
    return tf.while_loop(lambda level, _: level < levels, add_level, (tf.constant(1), sinks), shapes, 1)[1]


def choices(layers: Layers, batch: Batch, embeddings: Embeddings) -> Choices:
    """The log-probability of what the batch records as chosen, and the entropy around it."""
    hidden = _dense(
        layers.candidate_input,
        Rows(embeddings.stages, batch.candidate_stage, batch.candidates_by_stage),
        Rows(embeddings.jobs, batch.candidate_job),
        Rows(embeddings.summaries, batch.candidate_decision),
        batch.candidate_features,
    )
    hidden = _dense(layers.candidate_hidden, hidden)
    may_hold_back = tf.cast(tf.where(batch.may_hold_back)[:, 0], tf.int32)
    hold_back_logits = _output(layers.hold_back_logit, gathered(Rows(embeddings.summaries, may_hold_back)))
    stage = categorical(
        tf.concat([hold_back_logits, _output(layers.candidate_logit, hidden)], 0),
        tf.concat([may_hold_back, batch.candidate_decision], 0),
        tf.concat([tf.zeros_like(may_hold_back), batch.candidate_option], 0),
        tf.size(batch.chosen_option),
    )

    chosen_stage, chosen_job, chosen_features = (
        tf.gather(by_candidate, batch.grant_candidate)
        for by_candidate in (batch.candidate_stage, batch.candidate_job, batch.candidate_features)
    )
    context = _dense(
        layers.count_context,
        gathered(Rows(embeddings.stages, chosen_stage, batch.grants_by_stage)),
        gathered(Rows(embeddings.jobs, chosen_job)),
        gathered(Rows(embeddings.summaries, batch.grant_decision)),
        chosen_features,
    )
    hidden = _dense(layers.count_input, Rows(context, batch.count_grant), batch.count_features)
    count_logits = _output(layers.count_logit, _dense(layers.count_hidden, hidden))
    count = categorical(count_logits, batch.count_grant, batch.count_option, tf.size(batch.grant_decision))

    def by_decision(by_grant: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(by_grant, batch.grant_decision, tf.size(batch.chosen_option))

    return Choices(
        stage.log_prob(batch.chosen_option) + by_decision(count.log_prob(batch.grant_chosen_option)),
        stage.entropy() + by_decision(count.entropy()),
    )


def values(layers: Layers, batch: Batch, embeddings: Embeddings) -> Values:
    # The critic reads the policy's embeddings, but its much larger errors must not shape them.
    job_dags = Rows(tf.stop_gradient(embeddings.dags), batch.job_dag, batch.jobs_by_dag)
    jobs = _dense(layers.critic_job_input, job_dags, batch.job_features, batch.job_hindsight)
    mean_job = mean_by(jobs, batch.job_decision)
    cluster = _dense(layers.critic_cluster, mean_job, batch.cluster_features, batch.coming_arrivals)
    hidden = _dense(layers.critic_job_hidden, jobs, Rows(cluster, batch.job_decision))
    return Values(
        jobs=-batch.job_value_scale * _output(layers.critic_job_value, hidden),
        cluster=-CLUSTER_VALUE_SCALE * _output(layers.critic_cluster_value, cluster),
    )


def _dense(layer: tf.Tensor, *inputs: tf.Tensor | Rows) -> tf.Tensor:
    """A layer with relu6, whose bound keeps embeddings finite at any depth."""
    return tf.nn.relu6(_linear(layer, *inputs))


def _output(layer: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
    return tf.reshape(_linear(layer, inputs), [-1])


def _linear(layer: tf.Tensor, *inputs: tf.Tensor | Rows) -> tf.Tensor:
    """Apply the layer to the inputs side by side. Rows that repeat are multiplied once, and then gathered."""
    sources = [part.source if isinstance(part, Rows) else part for part in inputs]
    *matrices, bias = tf.split(layer, [*(source.shape[1] for source in sources), 1])
    products = [
        gathered(part._replace(source=source @ matrix)) if isinstance(part, Rows) else source @ matrix
        for part, source, matrix in zip(inputs, sources, matrices, strict=True)
    ]
    return tf.nn.bias_add(tf.add_n(products), tf.reshape(bias, [-1]))
