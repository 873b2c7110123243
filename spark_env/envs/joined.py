"""Several graphs joined into one, in the layout that PyG and TF-GNN take (docs/research/gymnasium.md)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from spark_env.envs.base import Observation


def joined_observation(
    nodes: NDArray[np.float32],
    edges: NDArray[np.integer],
    clusters: NDArray[np.float32],
    node_ends: NDArray[np.int64],
    edge_ends: NDArray[np.int64],
) -> Observation:
    """Copy graphs that lie end to end. Their edges must already count from the first node of all."""
    ptr, edge_ptr = np.zeros((2, len(clusters) + 1), np.int64)
    ptr[1:], edge_ptr[1:] = node_ends, edge_ends
    return {
        "x": nodes.copy(),
        "edge_index": np.array(edges.T, np.int64, order="C"),
        "batch": np.repeat(np.arange(len(clusters)), ptr[1:] - ptr[:-1]),
        "ptr": ptr,
        "edge_ptr": edge_ptr,
        "cluster": clusters.copy(),
    }


def joined(observations: Sequence[Observation]) -> Observation:
    """Join the observations of single envs."""
    graphs = [observation["graph"] for observation in observations]
    links = [np.zeros((0, 2), np.int64) if graph.edge_links is None else graph.edge_links for graph in graphs]
    node_ends = np.cumsum([len(graph.nodes) for graph in graphs])
    return joined_observation(
        np.concatenate([graph.nodes for graph in graphs]),
        np.concatenate([edges + first for edges, first in zip(links, [0, *node_ends], strict=False)]),
        np.stack([observation["cluster"] for observation in observations]),
        node_ends,
        np.cumsum(list(map(len, links))),
    )


def parted(observation: Observation) -> list[Observation]:
    """The observations of the single envs."""
    singles = []
    for (first, end), edges, cluster in zip(
        pairwise(observation["ptr"]), pairwise(observation["edge_ptr"]), observation["cluster"], strict=True
    ):
        links = observation["edge_index"][:, slice(*edges)].T - first
        graph = spaces.GraphInstance(observation["x"][first:end], np.zeros(len(links), np.int64), links)
        singles.append({"graph": graph, "cluster": cluster})
    return singles


class JoinedGraphs(spaces.Space[Observation]):
    """The space of this many observations of `single`, joined."""

    def __init__(self, single: spaces.Space[Observation], count: int) -> None:
        super().__init__()
        self.single, self.count = single, count

    def sample(self, mask: Any = None, probability: Any = None) -> Observation:
        return joined([self.single.sample() for _ in range(self.count)])

    def seed(self, seed: int | None = None) -> Any:
        return self.single.seed(seed)

    def contains(self, x: Any) -> bool:
        try:
            singles = parted(x)
        except (IndexError, KeyError, TypeError, ValueError):
            return False
        return len(singles) == self.count and all(map(self.single.contains, singles))

    def __repr__(self) -> str:
        return f"JoinedGraphs({self.single}, {self.count})"
