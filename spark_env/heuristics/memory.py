"""What a heuristic keeps between the decisions of one episode."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import NDArray

from spark_env.jit import Record, Records, array_view, kernel, new_record, record, specialises
from spark_env.view.layout import ClusterView
from spark_env.view.stage_lists import list_changes
from spark_env.view.stages import rows_of

_Parameters = TypeVar("_Parameters")

OPTIONS = record(seed=np.int64, may_decline=np.bool_)
JOB_MEMO = record(is_known=np.bool_, seen_at=np.int64, value=np.float64)
RANK = record(tier=np.int32, row=np.int32, score=np.float64)
_FEWEST_RANKINGS = 3


class Memory(NamedTuple):
    """A heuristic's parameters and working arrays. All have this one type, so one compiled loop runs any."""

    parameters: NDArray[np.float64]
    options: Record
    jobs: Records
    """A memo for each job, whose `value` is the heuristic's to use."""
    stage_values: NDArray[np.float64]
    """A number for each stage, by row, which is the heuristic's to use."""
    rankings: Records
    """The trees that `ranking` keeps: at least three, and at least one for each executor class."""
    rows: NDArray[np.int32]
    """Room to list one job's stages."""


def new_memory(view: ClusterView, parameters: Sequence[float], seed: int) -> Memory:
    stages = len(view.stages)
    return Memory(
        parameters=np.array(parameters, np.float64),
        options=new_record(OPTIONS, seed=seed, may_decline=True),
        jobs=np.zeros(len(view.jobs), JOB_MEMO),
        stage_values=np.zeros(stages),
        rankings=np.zeros((max(_FEWEST_RANKINGS, len(view.classes)), 2 * stages), RANK),
        rows=np.empty(stages, np.int32),
    )


@kernel
def forget_job(view: ClusterView, job_id: int, memory: Memory) -> None:
    """Blank all that is kept of a job, so that the heuristic can take it over from someone else."""
    job, memo = view.jobs[job_id], memory.jobs[job_id]
    memo.is_known, memo.value = False, 0.0
    for ranking in range(len(memory.rankings)):
        for node in range(2 * job.first_stage, 2 * job.end_stage):
            rank = memory.rankings[ranking, node]
            rank.tier, rank.row, rank.score = 0, 0, 0.0
    for row in rows_of(job):
        memory.stage_values[row] = 0.0


def parameters_of(memory: Memory, kind: type[_Parameters]) -> _Parameters:
    """The heuristic's parameters, as its own named tuple."""
    return kind(*memory.parameters)


@specialises(parameters_of)
def _compiled_parameters_of(memory: Any, kind: Any) -> Callable[..., Any]:
    count = len(kind.instance_class._fields)
    return lambda memory, kind: kind(*to_fixed_tuple(memory.parameters, count))


@array_view
def changed_rows(view: ClusterView, job_id: int, memory: Memory) -> NDArray[np.int32]:
    """The job's stages that have changed since this was last asked. The first time, that is all of them."""
    return memory.rows[: _list_changed_rows(view, job_id, memory)]


@kernel
def _list_changed_rows(view: ClusterView, job_id: int, memory: Memory) -> int:
    job, memo = view.jobs[job_id], memory.jobs[job_id]
    if memo.is_known:
        count = list_changes(view, job, memo.seen_at, memory.rows)
    else:
        count = job.end_stage - job.first_stage
        for row in rows_of(job):
            memory.rows[row - job.first_stage] = row
    memo.is_known, memo.seen_at = True, view.state.decisions
    return count
