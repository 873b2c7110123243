"""Builds the view of a live driver, with the simulator's own packing and updates.

A view's jobs never change shape and never leave it, while a live query's expected DAG changes and an
application may run for months. So each plan gets a new view, from queries that were packed when they changed.
"""

import functools
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from decima.spark.plugin.messages import ExpectedQuery
from spark_env.cluster.settings import SPARK_RULES, Cluster
from spark_env.jit import Records, entry_point, kernel, new_record, record
from spark_env.simulator.catalogue import Catalogue, pack, time_unit_of
from spark_env.simulator.spark.plans import Planning, add_to_plan, open_plan
from spark_env.simulator.spark.state import SPARK_ENGINE, TASK_SET
from spark_env.view.layout import FIRST, JOB, NONE, STAGE, STEADY, Answer, ClusterView, empty_view
from spark_env.view.updates import admit_job, end_job, end_tasks, resize, start_tasks, submit_stage
from spark_env.workload.jobs import Job, Stage, Workload

_CLUSTER = Cluster(rules=SPARK_RULES)
_PROGRESS = record(stage_in_job=np.int64, started=np.int64, ended=np.int64, last_launch_ms=np.int64)
"""How far a stage has come. A query has one for each stage, with the submitted ones first."""
_NOT_SUBMITTED = (NONE, 0, 0, 0)
_LAYOUTS: tuple[DTypeLike, ...] = (JOB, STAGE, np.int32, _PROGRESS)


class PackedQuery(NamedTuple):
    """A query as it now stands, ready for every plan until it next changes."""

    name: str
    number: int
    """Counted from 0, in the order of arrival."""
    arrival_ms: int
    task_sets: Sequence[str | None]
    """Each stage's, once it has been submitted."""
    work_ms: float
    has_finished: bool
    records: list[bytes]
    """Its job, stages, children and progress. Bytes can be joined many times faster than record arrays."""


def packed(query: ExpectedQuery, number: int, arrival_ms: int, zero_ms: int) -> PackedQuery:
    """Pack a query for a view whose clock began at `zero_ms` on the machine's."""
    tasks, task_ms, parents, task_sets, started, ended, launches_ms = zip(*query.stages, strict=True)
    shape = _shape(tuple(map(tuple, parents)))
    job, stages = np.frombuffer(bytearray(shape.jobs), JOB), np.frombuffer(bytearray(shape.stages), STAGE)
    stages["tasks"] = stages["uncovered"] = tasks
    stages["nominal_ms"] = stages["mean_ms"].T[:] = task_ms
    job["arrival_ms"], job["unstarted_tasks"] = arrival_ms, sum(tasks)
    job["weight"], job["deadline_ms"] = query.weight, query.deadline_ms
    job["work_ms"] = job["unstarted_work_ms"] = work_ms = sum(map(mul, tasks, task_ms))
    progress = [
        (stage, started[stage], ended[stage], max(0, launches_ms[stage] - zero_ms))
        for stage in query.submitted
    ]
    progress += [_NOT_SUBMITTED] * (len(tasks) - len(progress))
    records = [array.tobytes() for array in (job, stages, shape.children, np.array(progress, _PROGRESS))]
    return PackedQuery(query.name, number, arrival_ms, task_sets, work_ms, ended == tasks, records)


@functools.lru_cache(maxsize=256)
def _shape(parents: tuple[tuple[int, ...], ...]) -> Catalogue:
    """Pack a DAG's edges, which are the same each time that its query runs."""
    return pack(Workload([Job("shape", [Stage(1, 1, parents=of_stage) for of_stage in parents])]), _CLUSTER)


def opened_plan(queries: Sequence[PackedQuery], slots: int, now_ms: int, decisions: int) -> Planning:
    """Build a view with the whole cluster on offer. `queries` are in arrival order, finished or not."""
    jobs, stages, children, progress = (
        np.frombuffer(bytearray().join(query.records[index] for query in queries), layout)
        for index, layout in enumerate(_LAYOUTS)
    )
    time_unit_ms = time_unit_of([query.work_ms for query in queries])
    view = empty_view(_CLUSTER, time_unit_ms, children, len(jobs), len(stages))
    view.state["now_ms"], view.state["decisions"] = now_ms, decisions
    planning = Planning(
        view, new_record(SPARK_ENGINE), np.zeros(len(stages), TASK_SET), np.empty(len(stages), np.int32)
    )
    _fill(planning, jobs, stages, progress, slots)
    return planning


@entry_point
def _fill(planning: Planning, jobs: Records, stages: Records, progress: Records, slots: int) -> None:
    """Admit the jobs, bring each up to the present, and open the plan."""
    view, edges = planning.visible, 0
    resize(view, slots)
    for job_id in range(len(jobs)):
        job, first_row = jobs[job_id], view.state.arrived_stages
        end_row = first_row + job.unfinished_stages
        job.first_stage, job.position = first_row, job_id
        for row in range(first_row, end_row):
            stages[row].first_child += edges
            stages[row].end_child += edges
        edges = stages[end_row - 1].end_child
        admit_job(view, job, stages)
        _catch_up(view, first_row, progress[first_row:end_row])
        if view.jobs[job_id].unfinished_stages == 0:
            end_job(view, job_id)
    open_plan(planning)


@kernel
def _catch_up(view: ClusterView, first_row: int, progress: Records) -> None:
    """Submit, start and end in the view what one query has in Spark."""
    for so_far in progress:
        if so_far.stage_in_job == NONE:
            return
        stage = view.stages[first_row + so_far.stage_in_job]
        submit_stage(view, stage)
        if so_far.started > 0:
            start_tasks(view, stage, FIRST if so_far.ended == 0 else STEADY, so_far.started)
            stage.last_start_ms = min(so_far.last_launch_ms, view.state.now_ms)
            stage.executors = so_far.started - so_far.ended
        if so_far.ended > 0:
            end_tasks(view, stage, so_far.ended)


@entry_point
def answer_offer(planning: Planning, row: int, executors: int, exec_class: int) -> None:
    add_to_plan(planning, Answer(row, executors, exec_class))
