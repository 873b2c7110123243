"""The orders in which the built-in network reads a batch, which make it and its gradient fast."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.graphs import Graphs

Indexes = NDArray[np.integer]


class Layout(NamedTuple):
    """A field named `as_by_b` gives the order that sorts the a's by their b.

    Stages are sorted by height, so that each level needs only those before it. So are edges, by parent.
    Every index of a stage here is its place in that order.
    """

    stages_by_height: Any
    level_stages: Any
    level_edges: Any
    edge_parent_in_level: Any
    edge_child: Any
    level_edges_by_child: Any

    member_stage: Any
    member_dag: Any
    members_by_stage: Any
    dag_members: Any
    """How many members each DAG has, which may be none."""
    job_dag: Any
    jobs_by_dag: Any

    candidate_stage: Any
    candidates_by_stage: Any
    # A grant is a candidate whose counts are listed.
    grant_candidate: Any
    grants_by_stage: Any
    count_grant: Any


def layout_of(
    graphs: Graphs, member_stage: Indexes, member_dag: Indexes, job_dag: Indexes, dags: int
) -> Layout:
    """Lay out graphs whose jobs are each the mean of a DAG's members. Several jobs may share a DAG."""
    stage_order = _order(graphs.stage_height)
    position = np.empty(len(stage_order), np.int32)
    position[stage_order] = np.arange(len(stage_order))
    level_stages = np.bincount(graphs.stage_height)
    edge_height = graphs.stage_height[graphs.edge_parent]
    edge_order = _order(edge_height)
    parent_in_level = position[graphs.edge_parent] - (np.cumsum(level_stages) - level_stages)[edge_height]
    level_edges = np.bincount(edge_height, minlength=len(level_stages))
    edge_child = position[graphs.edge_child][edge_order]
    by_child = _order(edge_child)
    by_level_and_child = by_child[_order(edge_height[edge_order][by_child])]
    member_stage, candidate_stage = position[member_stage], position[graphs.candidate_stage]
    begins_grant = np.diff(graphs.count_candidate, prepend=-1) > 0
    grant_candidate = graphs.count_candidate[begins_grant]

    layout = Layout(
        stages_by_height=stage_order,
        level_stages=level_stages,
        level_edges=level_edges,
        edge_parent_in_level=parent_in_level[edge_order],
        edge_child=edge_child,
        level_edges_by_child=by_level_and_child
        - np.repeat(np.cumsum(level_edges) - level_edges, level_edges),
        member_stage=member_stage,
        member_dag=member_dag,
        members_by_stage=_order(member_stage),
        dag_members=np.bincount(member_dag, minlength=dags),
        job_dag=job_dag,
        jobs_by_dag=_order(job_dag),
        candidate_stage=candidate_stage,
        candidates_by_stage=_order(candidate_stage),
        grant_candidate=grant_candidate,
        grants_by_stage=_order(candidate_stage[grant_candidate]),
        count_grant=np.cumsum(begins_grant) - 1,
    )
    return Layout(*(field.astype(np.int32) for field in layout))


def _order(keys: Indexes) -> NDArray[np.intp]:
    # numpy sorts small integer types by radix, in linear time.
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")
