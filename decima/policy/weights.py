"""The network's layers, as views of one flat vector. The last row of each layer is its bias."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from decima.policy.features.registry import BLOCKS, columns_of
from decima.policy.hindsight import ComingArrivals, JobHindsight
from decima.policy.settings import Architecture

Floats: TypeAlias = NDArray[np.float32]


class Layers(NamedTuple):
    """One entry a layer: a shape, a numpy matrix or a tensor."""

    stage_input: Any
    stage_merge: Any
    job_input: Any
    job_summary: Any
    cluster_summary: Any
    hold_back_logit: Any
    candidate_input: Any
    candidate_hidden: Any
    candidate_logit: Any
    count_context: Any
    count_input: Any
    count_hidden: Any
    count_logit: Any
    critic_job_input: Any
    critic_cluster: Any
    critic_job_hidden: Any
    critic_job_value: Any
    critic_cluster_value: Any


class Policy(NamedTuple):
    """A network's shape, and all of its layers as one vector."""

    architecture: Architecture
    weights: Floats


class FeatureWidths(NamedTuple):
    stage: int
    job: int
    hindsight: int
    cluster: int
    coming: int
    candidate: int
    counts: int


def feature_widths(architecture: Architecture) -> FeatureWidths:
    def width(level: str) -> int:
        return len(columns_of(architecture.feature_blocks, level))

    return FeatureWidths(
        stage=width("stage"),
        job=width("job"),
        hindsight=len(JobHindsight._fields),
        cluster=width("cluster"),
        coming=len(ComingArrivals._fields),
        candidate=width("candidate"),
        counts=width("counts"),
    )


def layer_shapes(architecture: Architecture) -> Layers:
    return shapes_for(feature_widths(architecture), *architecture.compiled_widths)


def shapes_for(features: FeatureWidths, width: int, critic: int) -> Layers:
    stage, job, hindsight, cluster, coming, candidate, count = features
    inputs_and_outputs = Layers(
        stage_input=(stage, width),
        stage_merge=(2 * width, width),
        job_input=(width + job + cluster, width),
        job_summary=(width, width),
        cluster_summary=(2 * width + cluster, width),
        hold_back_logit=(width, 1),
        candidate_input=(3 * width + candidate, width),
        candidate_hidden=(width, width),
        candidate_logit=(width, 1),
        count_context=(3 * width + candidate, width),
        count_input=(width + count, width),
        count_hidden=(width, width),
        count_logit=(width, 1),
        critic_job_input=(width + job + hindsight, critic),
        critic_cluster=(critic + cluster + coming, critic),
        critic_job_hidden=(2 * critic, critic),
        critic_job_value=(critic, 1),
        critic_cluster_value=(critic, 1),
    )
    return Layers(*((inputs + 1, outputs) for inputs, outputs in inputs_and_outputs))


def layer_sizes(architecture: Architecture) -> list[int]:
    return [rows * columns for rows, columns in layer_shapes(architecture)]


def as_layers(policy: Policy) -> Layers:
    pieces = np.split(policy.weights, np.cumsum(layer_sizes(policy.architecture))[:-1])
    shapes = layer_shapes(policy.architecture)
    return Layers(*(piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)))


def zero_policy(architecture: Architecture) -> Policy:
    return Policy(architecture, np.zeros(sum(layer_sizes(architecture)), np.float32))


def is_critic_weight(architecture: Architecture) -> NDArray[np.bool_]:
    return np.repeat([name.startswith("critic") for name in Layers._fields], layer_sizes(architecture))


def is_graph_weight(architecture: Architecture) -> NDArray[np.bool_]:
    """Mark the weights that carry the graph. With those at 0, each level sees only its own features."""
    marks = zero_policy(architecture)
    layers, width = as_layers(marks), architecture.width
    layers.stage_merge[width:-1] = layers.job_input[:width] = layers.cluster_summary[: 2 * width] = 1
    for name, columns in _feature_rows(architecture).items():
        for row, (block, column) in columns.items():
            getattr(layers, name)[row] = not name.startswith("critic") and column in BLOCKS[block].from_graph
    return marks.weights.astype(bool)


def with_added_blocks(policy: Policy, architecture: Architecture) -> Policy:
    """The same weights in a network with more features, whose own weights are 0."""
    if not architecture.is_built_in:
        return Policy(architecture, policy.weights)
    wider = zero_policy(architecture)
    rows, old_blocks = _feature_rows(architecture), policy.architecture.feature_blocks
    for name, layer, old_layer in zip(Layers._fields, as_layers(wider), as_layers(policy), strict=True):
        added = [row for row, (block, _) in rows.get(name, {}).items() if block not in old_blocks]
        layer[np.delete(np.arange(len(layer)), added)] = old_layer
    return wider


def _feature_rows(architecture: Architecture) -> dict[str, dict[int, tuple[str, str]]]:
    """The block and the `level.column` that each row of features reads, by layer and row."""
    width = architecture.width
    first_row_and_levels = {
        "stage_input": (0, ["stage"]),
        "job_input": (width, ["job", "cluster"]),
        "cluster_summary": (2 * width, ["cluster"]),
        "candidate_input": (3 * width, ["candidate"]),
        "count_context": (3 * width, ["candidate"]),
        "count_input": (width, ["counts"]),
        "critic_job_input": (width, ["job"]),
        "critic_cluster": (architecture.critic_width, ["cluster"]),
    }

    def columns(levels: list[str]) -> list[tuple[str, str]]:
        blocks = architecture.feature_blocks
        return [(block, f"{level}.{name}") for level in levels for block, name in columns_of(blocks, level)]

    return {
        name: dict(enumerate(columns(levels), first_row))
        for name, (first_row, levels) in first_row_and_levels.items()
    }


def random_policy(architecture: Architecture, random: np.random.Generator) -> Policy:
    layers = [
        random_layer(name, shape, random) for name, shape in layer_shapes(architecture)._asdict().items()
    ]
    return Policy(architecture, np.concatenate(layers, axis=None))


def random_layer(name: str, shape: tuple[int, int], random: np.random.Generator) -> Floats:
    layer, inputs, outputs = np.empty(shape, np.float32), shape[0] - 1, shape[1]
    # Small output layers make the first policy nearly uniform.
    gain = 0.1 if outputs == 1 else 1.2
    layer[:-1] = random.normal(0.0, gain / np.sqrt(inputs), (inputs, outputs))
    layer[-1] = 1.0 if name == "critic_job_value" else 0.0 if outputs == 1 else 0.1
    return layer
