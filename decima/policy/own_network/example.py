"""A small batch on which a network is built, and its outputs' shapes are checked."""

import numpy as np

from decima.policy.graphs import Graphs
from decima.policy.settings import Architecture
from decima.policy.weights import Floats, feature_widths


def example_graphs(architecture: Architecture) -> Graphs:
    """Two graphs. Each kind of row has another count, so that an output of the wrong kind shows."""
    widths, random = feature_widths(architecture), np.random.default_rng(0)

    def features(rows: int, columns: int) -> Floats:
        return random.standard_normal((rows, columns), np.float32)

    def indexes(*values: int) -> np.ndarray:
        return np.array(values, np.int32)

    return Graphs(
        stage_features=features(8, widths.stage),
        stage_job=indexes(0, 0, 0, 1, 1, 2, 2, 2),
        stage_height=indexes(0, 1, 1, 0, 1, 0, 1, 0),
        edge_parent=indexes(1, 2, 4, 6),
        edge_child=indexes(0, 0, 3, 5),
        job_features=features(3, widths.job),
        job_graph=indexes(0, 0, 1),
        job_is_home=np.array([1, 0, 0], np.float32),
        cluster_features=features(2, widths.cluster),
        may_decline=np.array([1, 0], np.float32),
        candidate_features=features(5, widths.candidate),
        candidate_stage=indexes(1, 2, 4, 6, 5),
        candidate_job=indexes(0, 0, 1, 2, 2),
        count_features=features(6, widths.counts),
        count_candidate=indexes(0, 0, 1, 2, 3, 4),
    )
