"""A whole network in one file, in which jobs attend to each other (docs/research/networks.md).

decima train --network examples.attention:Attention --num_init_dags 5 --num_stream_dags 10
"""

from typing import Any

import keras
import tensorflow as tf
from keras.layers import Dense

WIDTH, ROUNDS = 16, 2


def head() -> keras.Sequential:
    """One number for each row. Small first weights make the first policy nearly uniform."""
    small = keras.initializers.RandomNormal(stddev=0.03)
    return keras.Sequential([Dense(WIDTH, "relu"), Dense(1, kernel_initializer=small)])


def side_by_side(*parts: tf.Tensor) -> tf.Tensor:
    return tf.concat(parts, axis=1)


class Attention(keras.Model):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stage_input, self.job_input = Dense(WIDTH, "relu"), Dense(WIDTH, "relu")
        self.merges = [Dense(WIDTH, "relu") for _ in range(ROUNDS)]
        self.query_key_value, self.job_output = Dense(3 * WIDTH), Dense(WIDTH, "relu")
        self.candidate_input = Dense(WIDTH, "relu")
        self.stage_head, self.count_head, self.decline_head = head(), head(), head()
        self.value_head, self.job_value_head = head(), head()

    def call(self, graphs: Any) -> dict[str, tf.Tensor]:
        # Each stage hears from its children, and each job from its stages.
        stages = self.stage_input(graphs.stage_features)
        for merge in self.merges:
            children = tf.gather(stages, graphs.edge_child)
            heard = tf.math.unsorted_segment_sum(children, graphs.edge_parent, tf.shape(stages)[0])
            stages = merge(side_by_side(stages, tf.tanh(heard)))
        clusters = tf.gather(graphs.cluster_features, graphs.job_graph)
        dags = tf.math.segment_mean(stages, graphs.stage_job)
        jobs = self.job_input(side_by_side(dags, graphs.job_features, clusters))
        jobs = self.job_output(side_by_side(jobs, self.attend(jobs, graphs.job_graph)))
        summaries = side_by_side(tf.math.segment_mean(jobs, graphs.job_graph), graphs.cluster_features)

        own_stages, own_jobs = (
            tf.gather(stages, graphs.candidate_stage),
            tf.gather(jobs, graphs.candidate_job),
        )
        candidates = self.candidate_input(side_by_side(own_stages, own_jobs, graphs.candidate_features))
        counts = side_by_side(tf.gather(candidates, graphs.count_candidate), graphs.count_features)
        return {
            "stage": self.stage_head(candidates),
            "count": self.count_head(counts),
            "decline": self.decline_head(summaries),
            # The critic's errors are large, and must not shape what the policy sees.
            "value": self.value_head(tf.stop_gradient(summaries)),
            "job_value": 1 + self.job_value_head(side_by_side(tf.stop_gradient(jobs), graphs.job_features)),
        }

    def attend(self, jobs: tf.Tensor, job_graph: tf.Tensor) -> tf.Tensor:
        """Attention among the jobs of each graph, which are padded to one length."""
        place = tf.range(tf.size(job_graph)) - tf.searchsorted(job_graph, job_graph)
        cells = tf.stack([job_graph, place], axis=1)
        shape = tf.reduce_max(cells, axis=0) + 1
        padded = tf.scatter_nd(cells, self.query_key_value(jobs), tf.concat([shape, [3 * WIDTH]], 0))
        is_job = tf.scatter_nd(cells, tf.ones_like(job_graph, tf.float32), shape)
        query, key, value = tf.split(padded, 3, axis=2)
        scores = tf.matmul(query, key, transpose_b=True) / WIDTH**0.5 + 1e9 * (is_job[:, None] - 1)
        return tf.gather_nd(tf.nn.softmax(scores) @ value, cells)
