"""The built-in network as a Keras model, which `--network decima.policy.built_in:BuiltIn` runs as any other.

By default the compiled actor acts for it, and decisions share their unchanged stages, which is far faster.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from decima.policy.batch import Hindsight
from decima.policy.graphs import Graphs
from decima.policy.hindsight import ComingArrivals, JobHindsight
from decima.policy.layout import Layout, layout_of
from decima.policy.network import outputs
from decima.policy.settings import Architecture
from decima.policy.weights import FeatureWidths, Layers, random_layer, shapes_for


class BuiltIn(keras.Model):  # type: ignore[misc]
    """Its critic has no hindsight here, and each job is the mean of its candidates."""

    def build(self, shapes: Graphs) -> None:
        features = FeatureWidths(
            stage=shapes.stage_features[1],
            job=shapes.job_features[1],
            hindsight=len(JobHindsight._fields),
            cluster=shapes.cluster_features[1],
            coming=len(ComingArrivals._fields),
            candidate=shapes.candidate_features[1],
            counts=shapes.count_features[1],
        )
        random = np.random.default_rng(keras.initializers.RandomNormal().seed)
        self.matrices = [
            self.add_weight(
                shape=shape,
                name=name,
                initializer=keras.initializers.Constant(random_layer(name, shape, random)),
            )
            for name, shape in shapes_for(features, Architecture.width, Architecture.critic_width)
            ._asdict()
            .items()
        ]

    def call(self, graphs: Graphs) -> dict[str, tf.Tensor]:
        fields = tf.numpy_function(_layout, list(graphs), [tf.int32] * len(Layout._fields), stateful=False)
        hindsight = Hindsight(
            tf.zeros([tf.size(graphs.job_graph), len(JobHindsight._fields)]),
            tf.zeros([tf.size(graphs.may_decline), len(ComingArrivals._fields)]),
        )
        layers, layout = (
            Layers(*map(tf.convert_to_tensor, self.matrices)),
            (tf.reshape(field, [-1]) for field in fields),
        )
        return outputs(layers, graphs, Layout(*layout), hindsight)._asdict()


def _layout(*fields: Any) -> Layout:
    graphs = Graphs(*fields)
    jobs = len(graphs.job_graph)
    return layout_of(graphs, graphs.candidate_stage, graphs.candidate_job, np.arange(jobs), jobs)
