"""What any network is given and gives back (docs/research/networks.md)."""

from typing import Any, NamedTuple

import numpy as np

from decima.policy.tape import USED, Tape
from spark_env.jit import Record, new_record

FROM_THE_START = new_record(USED)


class Graphs(NamedTuple):
    """A batch of decisions, each a graph of the jobs in the system. The fields are arrays or tensors.

    A field named `a_b` gives, for each a, the index of its b. Those that lead to a job or a graph are sorted.
    """

    stage_features: Any
    stage_job: Any
    stage_height: Any
    """The edges on its longest path to a sink."""
    edge_parent: Any
    edge_child: Any
    job_features: Any
    job_graph: Any
    job_is_home: Any
    """1 for the job that the offered executors are in, and else 0."""
    cluster_features: Any
    may_decline: Any
    """The mask of each graph's logit for declining. All other options are legal if they are listed."""
    candidate_features: Any
    candidate_stage: Any
    candidate_job: Any
    count_features: Any
    count_candidate: Any


class Outputs(NamedTuple):
    """A logit for each candidate, count and graph, and the critic's terms for each graph and job."""

    stage: Any
    count: Any
    decline: Any
    value: Any
    job_value: Any


def graphs_of(tape: Tape, since: Record = FROM_THE_START) -> Graphs:
    """The decisions that were added after the tape had used this much. Their features are not copied."""
    first, end = (dict(zip(USED.names or (), used.item(), strict=True)) for used in (since, tape.used))
    part = {name: slice(first[name], end[name]) for name in first}
    stages, edges, jobs = tape.stages[part["stages"]], tape.edges[part["edges"]], tape.jobs[part["jobs"]]
    candidates = tape.candidates[part["candidates"]]
    return Graphs(
        stage_features=tape.stage_features[part["stages"]],
        stage_job=stages["dag"] - first["dags"],
        stage_height=stages["height"],
        edge_parent=edges["parent"] - first["stages"],
        edge_child=edges["child"] - first["stages"],
        job_features=tape.job_features[part["jobs"]],
        job_graph=jobs["decision"] - first["decisions"],
        job_is_home=jobs["is_home"].astype(np.float32),
        cluster_features=tape.cluster_features[part["decisions"]],
        may_decline=tape.decisions["may_hold_back"][part["decisions"]].astype(np.float32),
        candidate_features=tape.candidate_features[part["candidates"]],
        candidate_stage=candidates["stage"] - first["stages"],
        candidate_job=candidates["job"] - first["jobs"],
        count_features=tape.count_features[part["counts"]],
        count_candidate=tape.counts["candidate"][part["counts"]] - first["candidates"],
    )
