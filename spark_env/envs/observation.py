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
        position_of_row=np.zeros(len(view.stages), np.int32),
    )


@entry_point
def observe(view: ClusterView, buffers: Buffers, only_candidates: bool) -> None:
    """Write the unfinished stages and their edges, or as many candidates as there is room for."""
    state, sizes = view.state, buffers.sizes
    cluster = ClusterColumns(
        executors=math.log1p(view.state.executors),
        offer=math.log1p(state.offer),
        jobs=math.log1p(state.active_jobs),
        candidates=math.log1p(state.candidates),
        stalled=one_if(state.stalled),
    )
    for column, value in enumerate(cluster):
        buffers.cluster[column] = value
    for exec_class in range(len(view.classes)):
        buffers.cluster[len(cluster) + exec_class] = math.log1p(view.classes[exec_class].offered)

    sizes.stages = sizes.edges = 0
    for position, job_id in enumerate(active_jobs(view)):
        job, first_shown = view.jobs[job_id], sizes.stages
        for row in rows_of(job):
            is_shown = view.stages[row].candidate if only_candidates else not is_finished(view.stages[row])
            if is_shown and sizes.stages < len(buffers.rows):
                _write_stage(view, view.stages[row], position, buffers.stages[sizes.stages])
                buffers.rows[sizes.stages], buffers.position_of_row[row] = row, sizes.stages
                sizes.stages += 1
        if len(buffers.objective_columns) > 0 and first_shown < sizes.stages:
            _write_objective_columns(view, job, buffers, first_shown)
        if not only_candidates:
            _write_edges(view, job, buffers)


@inlined_kernel
def _write_stage(view: ClusterView, stage: Record, job_position: int, out: NDArray[np.float32]) -> None:
    job = view.jobs[stage.job]
    columns = StageColumns(
        job_position=float(job_position),
        is_home=one_if(stage.job == view.state.home_job),
        job_executors=math.log1p(max(0, held_beside_offer(view, stage.job))),
        job_unstarted_work=math.log1p(job.unstarted_work_ms / 1000),
        job_age=math.log1p((view.state.now_ms - job.arrival_ms) / 1000),
        ready=one_if(is_ready(stage)),
        uncovered_tasks=math.log1p(max(0, stage.uncovered)),
        running_tasks=math.log1p(stage.started - stage.ended),
        task_time=math.log1p(stage.nominal_ms / 1000),
        path_work=math.log1p(path_work_ms(stage) / 1000),
        cpu=math.log1p(stage.cpu),
        memory=math.log1p(stage.memory),
    )
    for column, value in enumerate(columns):
        out[column] = value
    first_class = len(out) - len(view.classes)
    for exec_class in range(len(view.classes)):
        out[first_class + exec_class] = stage.candidate and includes(open_classes(view, stage), exec_class)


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
