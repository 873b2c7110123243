"""The built-in network in TensorFlow, over a ragged batch of decisions. The compiled actor is its twin."""

from typing import NamedTuple

import tensorflow as tf

from decima.policy.batch import Batch, Hindsight
from decima.policy.graphs import Graphs, Outputs
from decima.policy.layout import Layout
from decima.policy.ragged import Rows, gathered, mean_by, mean_of
from decima.policy.settings import Architecture
from decima.policy.weights import Layers, layer_shapes, layer_sizes


class Embeddings(NamedTuple):
    stages: tf.Tensor
    dags: tf.Tensor
    jobs: tf.Tensor
    summaries: tf.Tensor


def split_layers(architecture: Architecture, weights: tf.Tensor) -> Layers:
    pieces = tf.split(weights, layer_sizes(architecture))
    return Layers(*map(tf.reshape, pieces, layer_shapes(architecture)))


def outputs_on_batch(architecture: Architecture, weights: tf.Tensor, batch: Batch) -> Outputs:
    return outputs(split_layers(architecture, weights), batch.graphs, batch.layout, batch.hindsight)


def outputs(layers: Layers, graphs: Graphs, layout: Layout, hindsight: Hindsight) -> Outputs:
    embeddings = embed(layers, graphs, layout)
    return Outputs(
        _stage_logits(layers, graphs, layout, embeddings),
        _count_logits(layers, graphs, layout, embeddings),
        _output(layers.hold_back_logit, embeddings.summaries),
        *_critic(layers, graphs, layout, hindsight, embeddings),
    )


def embed(layers: Layers, graphs: Graphs, layout: Layout) -> Embeddings:
    stages = _embed_stages(layers, tf.gather(graphs.stage_features, layout.stages_by_height), layout)
    dags = mean_of(
        Rows(stages, layout.member_stage, layout.members_by_stage), layout.member_dag, layout.dag_members
    )
    features = tf.concat([graphs.job_features, tf.gather(graphs.cluster_features, graphs.job_graph)], 1)
    hidden = _dense(layers.job_input, Rows(dags, layout.job_dag, layout.jobs_by_dag), features)
    jobs = _dense(layers.job_summary, hidden)
    mean_job = mean_by(jobs, graphs.job_graph)
    home_job = tf.math.segment_sum(jobs * graphs.job_is_home[:, None], graphs.job_graph)
    return Embeddings(
        stages, dags, jobs, _dense(layers.cluster_summary, mean_job, home_job, graphs.cluster_features)
    )


def _embed_stages(layers: Layers, features: tf.Tensor, layout: Layout) -> tf.Tensor:
    """Pass embeddings from children to parents, a level of all jobs at a time."""
    hidden = _dense(layers.stage_input, features)
    width = hidden.shape[1]
    stage_weights, child_weights, bias = tf.split(layers.stage_merge, [width, width, 1])
    levels = tf.size(layout.level_stages)
    stage_part = tf.TensorArray(tf.float32, levels, infer_shape=False, element_shape=[None, width]).split(
        tf.nn.bias_add(hidden @ stage_weights, bias[0]), layout.level_stages
    )
    edge_ends = tf.cumsum(layout.level_edges)

    def add_level(level: tf.Tensor, lower: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        edges = slice(edge_ends[level - 1], edge_ends[level])
        children = Rows(lower, layout.edge_child[edges], layout.level_edges_by_child[edges])
        parents = layout.edge_parent_in_level[edges]
        mean_child = mean_of(children, parents, tf.math.bincount(parents))
        return level + 1, tf.concat(
            [lower, tf.nn.relu6(stage_part.read(level) + mean_child @ child_weights)], 0
        )

    sinks = tf.nn.relu6(stage_part.read(0))
    shapes = (tf.TensorShape([]), tf.TensorShape([None, width]))
    return tf.while_loop(lambda level, _: level < levels, add_level, (tf.constant(1), sinks), shapes, 1)[1]


def _stage_logits(layers: Layers, graphs: Graphs, layout: Layout, embeddings: Embeddings) -> tf.Tensor:
    hidden = _dense(
        layers.candidate_input,
        Rows(embeddings.stages, layout.candidate_stage, layout.candidates_by_stage),
        Rows(embeddings.jobs, graphs.candidate_job),
        Rows(embeddings.summaries, tf.gather(graphs.job_graph, graphs.candidate_job)),
        graphs.candidate_features,
    )
    return _output(layers.candidate_logit, _dense(layers.candidate_hidden, hidden))


def _count_logits(layers: Layers, graphs: Graphs, layout: Layout, embeddings: Embeddings) -> tf.Tensor:
    stage, job, features = (
        tf.gather(by_candidate, layout.grant_candidate)
        for by_candidate in (layout.candidate_stage, graphs.candidate_job, graphs.candidate_features)
    )
    context = _dense(
        layers.count_context,
        gathered(Rows(embeddings.stages, stage, layout.grants_by_stage)),
        gathered(Rows(embeddings.jobs, job)),
        gathered(Rows(embeddings.summaries, tf.gather(graphs.job_graph, job))),
        features,
    )
    hidden = _dense(layers.count_input, Rows(context, layout.count_grant), graphs.count_features)
    return _output(layers.count_logit, _dense(layers.count_hidden, hidden))


def _critic(
    layers: Layers, graphs: Graphs, layout: Layout, hindsight: Hindsight, embeddings: Embeddings
) -> tuple[tf.Tensor, tf.Tensor]:
    """The terms of the value for each graph's cluster, and for each job."""
    # The critic reads the policy's embeddings, but its much larger errors must not shape them.
    job_dags = Rows(tf.stop_gradient(embeddings.dags), layout.job_dag, layout.jobs_by_dag)
    jobs = _dense(layers.critic_job_input, job_dags, graphs.job_features, hindsight.jobs)
    mean_job = mean_by(jobs, graphs.job_graph)
    cluster = _dense(layers.critic_cluster, mean_job, graphs.cluster_features, hindsight.coming_arrivals)
    hidden = _dense(layers.critic_job_hidden, jobs, Rows(cluster, graphs.job_graph))
    return _output(layers.critic_cluster_value, cluster), _output(layers.critic_job_value, hidden)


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
