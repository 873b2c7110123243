"""SparkScheduling-v0: every unfinished stage as a node of one graph."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from spark_env.envs.actions import DECLINE
from spark_env.envs.base import Observation, SchedulingEnv
from spark_env.envs.observation import Buffers, new_buffers, observe
from spark_env.jit import entry_point
from spark_env.support.errors import InputError, shown
from spark_env.view.classes import best_fit
from spark_env.view.layout import NONE, Answer

_best_fit = entry_point(best_fit)


class GraphEnv(SchedulingEnv):
    """Observes a graph. An action is (node, most executors, class), and node -1 declines the offer."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        most_stages = int(self.scenario.catalogue.jobs["unfinished_stages"].max())
        self._most_nodes = self.scenario.most_jobs * most_stages
        self._executors = self.scenario.cluster.exec_cap
        graph = spaces.Graph(self._stage_space(), spaces.Discrete(1))
        self.observation_space = spaces.Dict({"graph": graph, "cluster": self._cluster_space()})
        self.action_space = spaces.MultiDiscrete(
            [1 + self._most_nodes, self._executors, self._classes], start=[DECLINE, 1, 0]
        )

    def action_for(self, answer: Answer) -> NDArray[np.int64]:
        """The action that stands for a scheduler's answer."""
        node = DECLINE if answer.row == NONE else self._buffers.position_of_row[answer.row]
        exec_class = _best_fit(self.view, int(answer.row)) if answer.exec_class == NONE else answer.exec_class
        return np.array([node, min(answer.executors, self._executors), exec_class])

    @property
    def most_nodes_and_edges(self) -> tuple[int, int]:
        """What the present simulation would show if all of its jobs were in the system at once."""
        edges = self.episode.catalogue.edges_of(self.episode.arrivals.job_in_workload)
        return len(self.sim.visible.stages), int(edges.sum())

    def buffers_for(self, nodes: int, edges: int) -> Buffers:
        return new_buffers(self.view, nodes, edges, self._objective_columns)

    def _new_buffers(self) -> Buffers:
        return self.buffers_for(*self.most_nodes_and_edges)

    def _observe(self) -> Observation:
        buffers = self._buffers
        observe(self.view, buffers, False)
        nodes, edges = buffers.sizes.item()
        graph = spaces.GraphInstance(
            buffers.stages[:nodes].copy(), np.zeros(edges, np.int64), buffers.edges[:edges].copy()
        )
        return {"graph": graph, "cluster": buffers.cluster.copy()}

    def _decode(self, action: Any) -> Answer | None:
        numbers = np.asarray(action)
        if numbers.shape == (3,) and numbers.dtype.kind in "iu":
            node, executors, exec_class = numbers.tolist()
            if (
                DECLINE <= node < self._most_nodes
                and 1 <= executors <= self._executors
                and 0 <= exec_class < self._classes
            ):
                return self._answer(node, executors, exec_class)
        raise InputError(f"an action is (node, executors, class) in {self.action_space}, not {shown(action)}")

    def _legal_actions(self) -> str:
        nodes = self._open_positions().tolist()
        if not self.view.state["stalled"]:
            nodes.insert(0, DECLINE)
        return f"The legal nodes are {nodes}, each with a class whose column is 1"
