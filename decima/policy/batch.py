"""Turns a tape into the ragged batch that TensorFlow reads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.tape import Tape
from spark_env.view.layout import NONE


class Batch(NamedTuple):
    """A tape's decisions as flat numpy arrays, or as tensors of them.

    A field named `a_b` gives, for each a, the index of its b. One named `as_by_b` gives the order that
    sorts the a's by their b.
    """

    # Stages are sorted by height, so that each level needs only those before it. So are edges, by parent.
    stage_features: Any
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

    job_features: Any
    job_hindsight: Any
    job_dag: Any
    job_decision: Any
    jobs_by_dag: Any
    job_is_home: Any
    job_value_scale: Any

    candidate_features: Any
    candidate_stage: Any
    candidate_job: Any
    candidate_decision: Any
    candidate_option: Any
    candidates_by_stage: Any

    cluster_features: Any
    coming_arrivals: Any
    may_hold_back: Any
    chosen_option: Any
    """0 for holding back, else the candidate's option number, from 1."""

    # A grant is a decision that chose a candidate, and so has counts.
    grant_decision: Any
    grant_candidate: Any
    grant_chosen_option: Any
    grants_by_stage: Any
    count_features: Any
    count_grant: Any
    count_option: Any


def to_batch(tape: Tape) -> Batch:
    """Copy the tape's decisions into a batch, so that the tape can be used again."""
    used = tape.used
    jobs, decisions = tape.jobs[: used["jobs"]], tape.decisions[: used["decisions"]]
    stages, edges = tape.stages[: used["stages"]], tape.edges[: used["edges"]]
    candidates, counts = tape.candidates[: used["candidates"]], tape.counts[: used["counts"]]
    members = tape.members[: used["members"]]

    stage_order = _order(stages["height"])
    position = np.empty(len(stages), np.int32)
    position[stage_order] = np.arange(len(stages))
    level_stages = np.bincount(stages["height"])
    edge_height = stages["height"][edges["parent"]]
    edge_order = _order(edge_height)
    parent_in_level = position[edges["parent"]] - (np.cumsum(level_stages) - level_stages)[edge_height]
    level_edges = np.bincount(edge_height, minlength=len(level_stages))
    edge_child = position[edges["child"]][edge_order]
    by_child = _order(edge_child)
    by_level_and_child = by_child[_order(edge_height[edge_order][by_child])]
    member_stage, candidate_stage = position[members["stage"]], position[candidates["stage"]]

    candidate_decision = jobs["decision"][candidates["job"]]
    candidate_option = 1 + _rank_in_group(candidate_decision)
    is_grant = decisions["candidate"] != NONE
    count_option = _rank_in_group(counts["decision"])

    batch = Batch(
        stage_features=tape.stage_features.take(stage_order, axis=0),
        level_stages=level_stages,
        level_edges=level_edges,
        edge_parent_in_level=parent_in_level[edge_order],
        edge_child=edge_child,
        level_edges_by_child=by_level_and_child
        - np.repeat(np.cumsum(level_edges) - level_edges, level_edges),
        member_stage=member_stage,
        member_dag=members["dag"],
        members_by_stage=_order(member_stage),
        dag_members=np.bincount(members["dag"], minlength=used["dags"]),
        job_features=tape.job_features[: len(jobs)],
        job_hindsight=tape.job_hindsight[: len(jobs)],
        job_dag=jobs["dag"],
        job_decision=jobs["decision"],
        jobs_by_dag=_order(jobs["dag"]),
        job_is_home=jobs["is_home"].astype(np.float32),
        job_value_scale=jobs["value_scale"],
        candidate_features=tape.candidate_features[: len(candidates)],
        candidate_stage=candidate_stage,
        candidate_job=candidates["job"],
        candidate_decision=candidate_decision,
        candidate_option=candidate_option,
        candidates_by_stage=_order(candidate_stage),
        cluster_features=tape.cluster_features[: len(decisions)],
        coming_arrivals=tape.coming_arrivals[: len(decisions)],
        may_hold_back=decisions["may_hold_back"],
        chosen_option=np.where(is_grant, candidate_option[decisions["candidate"]], 0),
        grant_decision=np.flatnonzero(is_grant),
        grant_candidate=decisions["candidate"][is_grant],
        grant_chosen_option=count_option[decisions["count"][is_grant]],
        grants_by_stage=_order(candidate_stage[decisions["candidate"][is_grant]]),
        count_features=tape.count_features[: len(counts)],
        count_grant=(np.cumsum(is_grant) - 1)[counts["decision"]],
        count_option=count_option,
    )
    narrow = {"f": np.float32, "i": np.int32, "b": np.bool_}
    return Batch(*(field.astype(narrow[field.dtype.kind]) for field in batch))


def _order(keys: NDArray[np.int32]) -> NDArray[np.intp]:
    # numpy sorts small integer types by radix, in linear time.
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")


def _rank_in_group(sorted_group: NDArray[np.int32]) -> NDArray[np.int64]:
    sizes = np.bincount(sorted_group)
    return np.arange(len(sorted_group)) - (np.cumsum(sizes) - sizes)[sorted_group]
