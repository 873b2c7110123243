"""Writes what the envs observe of the view. Counts, and times in seconds, are given as log(1 + x)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, entry_point, inlined_kernel, new_record, one_if, record
from spark_env.view.classes import includes, open_classes
from spark_env.view.layout import ClusterView
from spark_env.view.stages import (
    active_jobs,
    children_of,
    held_beside_offer,
    is_finished,
    is_ready,
    path_work_ms,
    rows_of,
    time_to_deadline_ms,
)
from spark_env.view.timing import estimated_time_alone_ms

SIZES = record(stages=np.int64, edges=np.int64)


class StageColumns(NamedTuple):
    """The start of a stage's row.

    The objective's columns follow, and then one for each class: 1 if the stage may be given that class now.
    """

    job_position: float
    is_home: float
    job_executors: float
    job_unstarted_work: float
    job_age: float
    ready: float
    uncovered_tasks: float
    running_tasks: float
    task_time: float
    path_work: float
    cpu: float
    memory: float


_FIRST_OBJECTIVE_COLUMN = len(StageColumns._fields)
_LOG_COUNTS = np.array([math.log1p(count) for count in range(1024)])


class _JobColumns(NamedTuple):
    """The columns that all of a job's stages share."""

    position: float
    is_home: float
    executors: float
    unstarted_work: float
    age: float


class ObjectiveColumns(NamedTuple):
    """What an objective may need to know of a stage's job. An env shows only those that its own needs."""

    weight: float
    has_deadline: float
    time_to_deadline: float
    time_past_deadline: float
    time_alone: float
    """An estimate, since the real figure would give away the times of tasks that have yet to run."""


class ClusterColumns(NamedTuple):
    """The start of the cluster's vector. Then comes each class's count of executors on offer."""

    executors: float
    offer: float
    jobs: float
    candidates: float
    stalled: float


class Buffers(NamedTuple):
    """The arrays that `observe` writes to."""

    sizes: Record
    objective_columns: NDArray[np.int64]
    """The positions in `ObjectiveColumns` of those that are shown."""
    cluster: NDArray[np.float32]
    stages: NDArray[np.float32]
    rows: NDArray[np.int32]
    """The view's row of each observed stage."""
    edges: NDArray[np.int32]
    position_of_row: NDArray[np.int32]


def new_buffers(view: ClusterView, stages: int, edges: int, objective_columns: Sequence[str]) -> Buffers:
    columns = len(StageColumns._fields) + len(objective_columns) + len(view.classes)
    return Buffers(
        sizes=new_record(SIZES),
        objective_columns=np.array(list(map(ObjectiveColumns._fields.index, objective_columns)), np.int64),
        cluster=np.zeros(len(ClusterColumns._fields) + len(view.classes), np.float32),
        stages=np.zeros((stages, columns), np.float32),
        rows=np.zeros(stages, np.int32),
        edges=np.zeros((edges, 2), np.int32),
        position_of_row=np.zeros(max(stages, len(view.stages)), np.int32),
    )


@entry_point
def observe(view: ClusterView, buffers: Buffers, only_candidates: bool) -> None:
    buffers.sizes.stages = buffers.sizes.edges = 0
    append_graph(view, buffers, buffers.cluster, only_candidates)


@inlined_kernel
def append_graph(
    view: ClusterView, buffers: Buffers, cluster: NDArray[np.float32], only_candidates: bool
) -> None:
    """Write the unfinished stages and their edges after those in the buffers, or the candidates that fit."""
    _write_cluster(view, cluster)
    sizes = buffers.sizes
    for position, job_id in enumerate(active_jobs(view)):
        job, first_shown, of_job = view.jobs[job_id], sizes.stages, _job_columns(view, job_id, position)
        for row in rows_of(job):
            is_shown = view.stages[row].candidate if only_candidates else not is_finished(view.stages[row])
            if is_shown and sizes.stages < len(buffers.rows):
                _write_stage(view, view.stages[row], of_job, buffers.stages[sizes.stages])
                buffers.rows[sizes.stages], buffers.position_of_row[row] = row, sizes.stages
                sizes.stages += 1
        if len(buffers.objective_columns) > 0 and first_shown < sizes.stages:
            _write_objective_columns(view, job, buffers, first_shown)
        if not only_candidates:
            _write_edges(view, job, buffers)


@inlined_kernel
def _write_cluster(view: ClusterView, out: NDArray[np.float32]) -> None:
    state = view.state
    columns = ClusterColumns(
        executors=_log_count(state.executors),
        offer=_log_count(state.offer),
        jobs=_log_count(state.active_jobs),
        candidates=_log_count(state.candidates),
        stalled=one_if(state.stalled),
    )
    for column, value in enumerate(columns):
        out[column] = value
    for exec_class in range(len(view.classes)):
        out[len(columns) + exec_class] = _log_count(view.classes[exec_class].offered)


@inlined_kernel
def _job_columns(view: ClusterView, job_id: int, position: int) -> _JobColumns:
    job = view.jobs[job_id]
    return _JobColumns(
        position=float(position),
        is_home=one_if(job_id == view.state.home_job),
        executors=_log_count(max(0, held_beside_offer(view, job_id))),
        unstarted_work=math.log1p(job.unstarted_work_ms / 1000),
        age=math.log1p((view.state.now_ms - job.arrival_ms) / 1000),
    )


@inlined_kernel
def _write_stage(view: ClusterView, stage: Record, job: _JobColumns, out: NDArray[np.float32]) -> None:
    columns = StageColumns(
        job_position=job.position,
        is_home=job.is_home,
        job_executors=job.executors,
        job_unstarted_work=job.unstarted_work,
        job_age=job.age,
        ready=one_if(is_ready(stage)),
        uncovered_tasks=_log_count(max(0, stage.uncovered)),
        running_tasks=_log_count(stage.started - stage.ended),
        task_time=math.log1p(stage.nominal_ms / 1000),
        path_work=math.log1p(path_work_ms(stage) / 1000),
        cpu=math.log1p(stage.cpu) if stage.cpu else 0.0,
        memory=math.log1p(stage.memory) if stage.memory else 0.0,
    )
    for column, value in enumerate(columns):
        out[column] = value
    first_class = len(out) - len(view.classes)
    for exec_class in range(len(view.classes)):
        out[first_class + exec_class] = stage.candidate and includes(open_classes(view, stage), exec_class)


@inlined_kernel
def _log_count(count: int) -> float:
    """Logarithms take most of an observation's time, so those of small counts are looked up."""
    return _LOG_COUNTS[count] if count < len(_LOG_COUNTS) else math.log1p(count)


@inlined_kernel
def _write_objective_columns(view: ClusterView, job: Record, buffers: Buffers, first_shown: int) -> None:
    """Write the job's columns to each of its stages, which are the last that were written."""
    has_deadline = job.deadline_ms < math.inf
    due_in_s = time_to_deadline_ms(view, job) / 1000 if has_deadline else 0.0
    columns = ObjectiveColumns(
        weight=math.log1p(job.weight),
        has_deadline=one_if(has_deadline),
        time_to_deadline=math.log1p(max(0.0, due_in_s)),
        time_past_deadline=math.log1p(max(0.0, -due_in_s)),
        time_alone=math.log1p(estimated_time_alone_ms(view, job) / 1000),
    )
    for position in range(first_shown, buffers.sizes.stages):
        for offset, column in enumerate(buffers.objective_columns):
            buffers.stages[position, _FIRST_OBJECTIVE_COLUMN + offset] = columns[column]


@inlined_kernel
def _write_edges(view: ClusterView, job: Record, buffers: Buffers) -> None:
    for row in rows_of(job):
        if not is_finished(view.stages[row]):
            for stage_in_job in children_of(view, view.stages[row]):
                edge = buffers.edges[buffers.sizes.edges]
                edge[0] = buffers.position_of_row[row]
                edge[1] = buffers.position_of_row[job.first_stage + stage_in_job]
                buffers.sizes.edges += 1
