"""What a scheduler written in Python sees: a copy of the view, as named tuples."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spark_env.view.classes import includes
from spark_env.view.layout import ClusterView
from spark_env.view.stages import is_ready


class StageView(NamedTuple):
    job: int
    """Its job's number, counted from 0 in arrival order."""
    number: int
    """Its index within that job."""
    children: tuple[int, ...]
    tasks: int
    """A task that takes several slots counts once for each, here and in the counts below."""
    started_tasks: int
    finished_tasks: int
    uncovered_tasks: int
    """Those that no executor has started or is on its way to: the most executors that it can take."""
    task_ms: float
    """An estimate."""
    ready: bool
    """Whether its parents have finished. Executors sent to a stage that is not ready wait in its job."""
    cpu: float
    memory: float
    classes: tuple[int, ...]
    """The executor classes that it may be given now. Empty unless it is a candidate."""


class JobView(NamedTuple):
    number: int
    name: str
    arrival_ms: int
    work_ms: float
    unstarted_work_ms: float
    executors: int
    """Those in it or on their way to it, not counting the offer."""
    is_home: bool
    """Whether the offered executors are in this job, and so need not travel to it."""
    stages: tuple[StageView, ...]
    candidates: tuple[StageView, ...]
    weight: float = 1.0
    deadline_ms: float = math.inf
    """Counted from its arrival."""


class ClassView(NamedTuple):
    executors: int
    cpu: float
    memory: float
    offered: int


class Snapshot(NamedTuple):
    now_ms: int
    executors: int
    """In the whole cluster."""
    offer: int
    """The executors that are to be placed now."""
    stalled: bool
    """Nothing is running. If every offer is now declined, the episode ends with an error."""
    jobs: tuple[JobView, ...]
    """Those in the system, oldest first."""
    candidates: tuple[StageView, ...]
    """The stages that may be answered. There is at least one."""
    classes: tuple[ClassView, ...]


class _StageRow(NamedTuple):
    """The fields that are read from a stage's record, as Python values."""

    tasks: int
    started: int
    ended: int
    uncovered: int
    nominal_ms: float
    unfinished_parents: int
    cpu: float
    memory: float
    candidate: bool
    fitting_classes: int
    chosen_classes: int
    first_child: int
    end_child: int


def take_snapshot(
    view: ClusterView, job_name: Callable[[int], str], job_numbers: Sequence[int] | None = None
) -> Snapshot:
    """Copy the jobs in the system. `job_numbers`, by job id, are for a world that drops its old jobs."""
    state = view.state
    jobs = tuple(
        _job_view(view, job_name, job_id, job_numbers[job_id] if job_numbers else job_id)
        for job_id in view.active[: state["active_jobs"]].tolist()
    )
    return Snapshot(
        now_ms=int(state["now_ms"]),
        executors=int(state["executors"]),
        offer=int(state["offer"]),
        stalled=bool(state["stalled"]),
        jobs=jobs,
        candidates=tuple(stage for job in jobs for stage in job.candidates),
        classes=tuple(map(ClassView._make, view.classes[list(ClassView._fields)].tolist())),
    )


def _job_view(view: ClusterView, job_name: Callable[[int], str], job_id: int, number: int) -> JobView:
    job, is_home = view.jobs[job_id], job_id == int(view.state["home_job"])
    rows = view.stages[job["first_stage"] : job["end_stage"]][list(_StageRow._fields)].tolist()
    stages = tuple(_stage_view(view, number, index, _StageRow._make(row)) for index, row in enumerate(rows))
    return JobView(
        number=number,
        name=job_name(int(job["position"])),
        arrival_ms=int(job["arrival_ms"]),
        work_ms=float(job["work_ms"]),
        unstarted_work_ms=float(job["unstarted_work_ms"]),
        executors=int(job["members"] + job["incoming"] - is_home * view.state["offer"]),
        is_home=is_home,
        stages=stages,
        candidates=tuple(stage for stage in stages if stage.classes),
        weight=float(job["weight"]),
        deadline_ms=float(job["deadline_ms"]),
    )


def _stage_view(view: ClusterView, job: int, number: int, row: _StageRow) -> StageView:
    classes: tuple[int, ...] = ()
    if row.candidate:
        open_classes = row.fitting_classes & int(view.state["offered_classes"]) & ~row.chosen_classes
        classes = tuple(index for index in range(len(view.classes)) if includes(open_classes, index))
    return StageView(
        job=job,
        number=number,
        children=tuple(view.children[row.first_child : row.end_child].tolist()),
        tasks=row.tasks,
        started_tasks=row.started,
        finished_tasks=row.ended,
        uncovered_tasks=max(0, row.uncovered),
        task_ms=row.nominal_ms,
        ready=is_ready(row),
        cpu=row.cpu,
        memory=row.memory,
        classes=classes,
    )
