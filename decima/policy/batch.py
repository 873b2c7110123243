"""Turns a tape into the ragged batch from which TensorFlow computes a gradient."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.graphs import Graphs, graphs_of
from decima.policy.layout import Layout, layout_of
from decima.policy.tape import Tape
from spark_env.view.layout import NONE


class Chosen(NamedTuple):
    """What each decision chose. Its options are 0 for holding back, and its candidates from 1."""

    option: Any
    candidate_option: Any
    # A grant is a decision that chose a candidate, and so has counts.
    grant_decision: Any
    grant_option: Any
    count_option: Any


class Hindsight(NamedTuple):
    """What only the built-in critic sees."""

    jobs: Any
    coming_arrivals: Any


class Batch(NamedTuple):
    """A tape's decisions as numpy arrays, or as tensors of them.

    The built-in network's decisions share the stages that have not changed, so it reads `layout` in place of
    `graphs.stage_job`.
    """

    graphs: Graphs
    layout: Layout
    chosen: Chosen
    hindsight: Hindsight
    job_value_scale: Any


def to_batch(tape: Tape) -> Batch:
    """Copy the tape's decisions into a batch, so that the tape can be used again."""
    used, graphs = tape.used, Graphs(*map(np.array, graphs_of(tape)))
    jobs, decisions, members = (
        tape.jobs[: used["jobs"]],
        tape.decisions[: used["decisions"]],
        tape.members[: used["members"]],
    )
    candidate_option = 1 + _rank_in_group(graphs.job_graph[graphs.candidate_job])
    is_grant = decisions["candidate"] != NONE
    count_option = _rank_in_group(tape.counts["decision"][: used["counts"]])
    chosen = Chosen(
        option=np.where(is_grant, candidate_option[decisions["candidate"]], 0),
        candidate_option=candidate_option,
        grant_decision=np.flatnonzero(is_grant),
        grant_option=count_option[decisions["count"][is_grant]],
        count_option=count_option,
    )
    return Batch(
        graphs,
        layout_of(graphs, members["stage"], members["dag"], jobs["dag"], used["dags"]),
        Chosen(*(field.astype(np.int32) for field in chosen)),
        Hindsight(tape.job_hindsight[: len(jobs)].copy(), tape.coming_arrivals[: len(decisions)].copy()),
        jobs["value_scale"].copy(),
    )


def arrays_in(batch: Batch) -> list[Any]:
    return [*batch.graphs, *batch.layout, *batch.chosen, *batch.hindsight, batch.job_value_scale]


def _rank_in_group(sorted_group: NDArray[np.int32]) -> NDArray[np.int64]:
    sizes = np.bincount(sorted_group)
    return np.arange(len(sorted_group)) - (np.cumsum(sizes) - sizes)[sorted_group]
