"""Lays out a query's DAG, with its critical path marked."""

from itertools import pairwise
from typing import NamedTuple

import networkx

from decima.evaluation.plots.dag import layout
from decima.spark.report.queries import MainQuery, TimedStage

_MOST_STAGES = 80
_COLUMN, _ROW, _MARGIN = 54, 50, 30


class DrawnStage(NamedTuple):
    x: float
    y: float
    stage: TimedStage
    is_critical: bool


class Edge(NamedTuple):
    parent: DrawnStage
    child: DrawnStage
    is_critical: bool

    @property
    def bend(self) -> int:
        """How far it swings out. One that skips a level must not run through the stages between."""
        if self.child.y - self.parent.y <= _ROW or abs(self.child.x - self.parent.x) > _COLUMN / 2:
            return 0
        return 36 if self.parent.x >= self.child.x else -36


class DagPicture(NamedTuple):
    width: float
    height: float
    nodes: list[DrawnStage]
    edges: list[Edge]
    """The edges, with the critical ones last, to lie on top."""


def dag_picture(query: MainQuery) -> DagPicture:
    """Lay out a query's stages. A huge query keeps only its critical path and its longest others."""
    stages, critical = query.stages, set(query.critical_path)
    by_weight = sorted(
        range(len(stages)),
        key=lambda index: (index not in critical, stages[index].submitted_s - stages[index].ended_s),
    )
    graph = networkx.DiGraph()
    graph.add_nodes_from(sorted(by_weight[:_MOST_STAGES]))
    graph.add_edges_from(
        (parent, index) for index in list(graph) for parent in stages[index].parents if parent in graph
    )
    places = layout(graph)
    columns, levels = zip(*places.values(), strict=True)
    nodes = {
        index: DrawnStage(
            round(_MARGIN + _COLUMN * (column - min(columns)), 1),
            _MARGIN / 2 + _ROW * (max(levels) - level),
            stages[index],
            index in critical,
        )
        for index, (column, level) in places.items()
    }
    critical_edges = set(pairwise(query.critical_path))
    edges = [Edge(nodes[edge[0]], nodes[edge[1]], edge in critical_edges) for edge in graph.edges]
    return DagPicture(
        max(node.x for node in nodes.values()) + _MARGIN,
        max(node.y for node in nodes.values()) + _MARGIN / 2,
        list(nodes.values()),
        sorted(edges, key=lambda edge: edge.is_critical),
    )
