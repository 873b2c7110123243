"""How a world keeps its view up to date as jobs arrive and tasks run. No scheduler imports this."""

from spark_env.jit import Record, Records, at, inlined_kernel, kernel
from spark_env.jit.copying import copy_record
from spark_env.view.candidacy import mark_change, update_candidacy
from spark_env.view.classes import fits, has_classes, includes
from spark_env.view.layout import ALL_CLASSES, ENGAGED, NONE, READY, ClusterView
from spark_env.view.stage_lists import move_to_end, unlist
from spark_env.view.stages import (
    active_jobs,
    children_of,
    is_covered,
    is_exhausted,
    is_finished,
    is_ready,
    path_time_ms,
    path_work_ms,
    rows_of,
)


@kernel
def admit_job(view: ClusterView, arriving: Record, templates: Records) -> None:
    """Copy in a job as the catalogue describes it. Its rows in `templates` need not be those it gets."""
    state, job_id = view.state, view.state.arrived_jobs
    job, view.active[state.active_jobs] = view.jobs[job_id], job_id
    copy_record(job, arriving)
    job.first_stage, job.common_classes = state.arrived_stages, ALL_CLASSES
    job.end_stage = state.arrived_stages = job.first_stage + arriving.unfinished_stages
    state.arrived_jobs += 1
    state.active_jobs += 1
    state.active_stages += arriving.unfinished_stages
    state.uncovered_jobs += 1
    for row in rows_of(job):
        stage = view.stages[row]
        copy_record(stage, templates[arriving.first_stage + row - job.first_stage])
        stage.row, stage.job, stage.fitting_classes = row, job_id, _fitting_classes(view, stage)
        job.common_classes &= stage.fitting_classes
    _measure_downstream(view, job)
    for row in rows_of(job):
        if is_ready(view.stages[row]):
            move_to_end(view, view.stages[row], READY)
            update_candidacy(view, view.stages[row])


@inlined_kernel
def _fitting_classes(view: ClusterView, stage: Record) -> int:
    classes = int(not has_classes(view))
    for exec_class in range(len(view.classes)):
        executor = view.classes[exec_class]
        classes |= int(fits(stage, executor.cpu, executor.memory)) << exec_class
    return classes


@inlined_kernel
def _measure_downstream(view: ClusterView, job: Record) -> None:
    """Work out each stage's longest paths. Once is enough: nothing below an unfinished stage has started."""
    for position in rows_of(job):
        stage = view.stages[job.first_stage + view.stages[position].sinks_first]
        for stage_in_job in children_of(view, stage):
            child = view.stages[job.first_stage + stage_in_job]
            stage.downstream_work_ms = max(stage.downstream_work_ms, path_work_ms(child))
            stage.downstream_time_ms = max(stage.downstream_time_ms, path_time_ms(child))


@inlined_kernel
def cover(view: ClusterView, stage: Record, tasks: int) -> None:
    """Count more of the stage's tasks as spoken for, or fewer if `tasks` is negative."""
    was_covered = is_covered(stage)
    stage.uncovered -= tasks
    mark_change(view, stage)
    if not stage.is_listed[ENGAGED] and not is_finished(stage):
        move_to_end(view, stage, ENGAGED)
    if is_covered(stage) != was_covered:
        _spread_coverage(view, stage)


@kernel
def _spread_coverage(view: ClusterView, stage: Record) -> None:
    """Tell its job and its children that the stage has become covered, or is no longer."""
    job = view.jobs[stage.job]
    change = -1 if is_covered(stage) else 1
    view.state.uncovered_jobs += int(job.uncovered_stages + change > 0) - int(job.uncovered_stages > 0)
    job.uncovered_stages += change
    update_candidacy(view, stage)
    for stage_in_job in children_of(view, stage):
        child = view.stages[job.first_stage + stage_in_job]
        parents_were_covered = child.uncovered_parents == 0
        child.uncovered_parents += change
        if parents_were_covered or child.uncovered_parents == 0:
            mark_change(view, child)
            update_candidacy(view, child)
        if child.uncovered_parents == 0 and not child.has_come_up:
            child.has_come_up = True
            _wake_classes(view, child)


@inlined_kernel
def submit_stage(view: ClusterView, stage: Record) -> None:
    """Make a stage ready that waited only for the driver to submit it."""
    stage.unfinished_parents = 0
    move_to_end(view, stage, READY)
    mark_change(view, stage)
    update_candidacy(view, stage)


@inlined_kernel
def resize(view: ClusterView, executors: int) -> None:
    """Change the size of a cluster that has no classes, and whose executors belong to no job."""
    view.state.executors = view.state.pooled = view.classes[0].executors = executors


@inlined_kernel
def start_tasks(view: ClusterView, stage: Record, kind: int, count: int) -> None:
    """Count tasks of the stage as started now, with durations of this kind."""
    job = at(view.jobs, stage.job)
    stage.started += count
    stage.last_start_ms, stage.last_start_kind = view.state.now_ms, kind
    job.unstarted_tasks -= count
    job.unstarted_work_ms = max(0.0, job.unstarted_work_ms - count * stage.nominal_ms)
    cover(view, stage, count)
    if is_exhausted(stage):
        unlist(view, stage, READY)


@inlined_kernel
def end_tasks(view: ClusterView, stage: Record, count: int) -> bool:
    """Count tasks of the stage as ended, and return whether a child of it has become ready."""
    stage.ended += count
    mark_change(view, stage)
    return is_finished(stage) and _finish_stage(view, stage)


@kernel
def _finish_stage(view: ClusterView, stage: Record) -> bool:
    job = view.jobs[stage.job]
    job.unfinished_stages -= 1
    unlist(view, stage, ENGAGED)
    child_became_ready = False
    for stage_in_job in children_of(view, stage):
        child = view.stages[job.first_stage + stage_in_job]
        child.unfinished_parents -= 1
        if is_ready(child):
            move_to_end(view, child, READY)
            mark_change(view, child)
            _wake_classes(view, child)
            child_became_ready = True
    return child_became_ready


@inlined_kernel
def _wake_classes(view: ClusterView, stage: Record) -> None:
    """Call for a new offer of the executors that fit this stage, as they may have fitted nothing before."""
    if has_classes(view):
        view.state.woken_classes |= stage.fitting_classes
        for exec_class in range(len(view.classes)):
            view.classes[exec_class].wakes += includes(stage.fitting_classes, exec_class)


@inlined_kernel
def end_job(view: ClusterView, job_id: int) -> None:
    """Take a finished job out of the system."""
    job, kept = view.jobs[job_id], 0
    job.completion_ms = view.state.now_ms
    view.state.active_stages -= job.end_stage - job.first_stage
    for other_id in active_jobs(view):
        if view.jobs[other_id].completion_ms == NONE:
            view.active[kept] = other_id
            kept += 1
    view.state.active_jobs = kept
