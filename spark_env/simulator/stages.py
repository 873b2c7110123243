"""Which stages are ready, covered and candidates. Counters keep each question constant-time."""

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, array_view, inlined_kernel, kernel
from spark_env.simulator.classes import open_classes, wake_pool
from spark_env.simulator.state import NONE, Simulation


@inlined_kernel
def is_ready(stage: Record) -> bool:
    return stage.unfinished_parents == 0


@inlined_kernel
def is_exhausted(stage: Record) -> bool:
    return stage.started == stage.tasks


@inlined_kernel
def is_finished(stage: Record) -> bool:
    return stage.ended == stage.tasks


@inlined_kernel
def is_covered(stage: Record) -> bool:
    return stage.uncovered <= 0


@array_view
def active_jobs(sim: Simulation) -> NDArray[np.int32]:
    return sim.active[: sim.state.active_jobs]


@inlined_kernel
def rows_of(job: Record) -> range:
    return range(job.first_stage, job.end_stage)


@array_view
def children_of(sim: Simulation, stage: Record) -> NDArray[np.int32]:
    """Each child's `stage_in_job`, lowest first."""
    return sim.children[stage.first_child : stage.end_child]


@inlined_kernel
def cover(sim: Simulation, stage: Record, tasks: int) -> None:
    """Count more of the stage's tasks as spoken for, or fewer if `tasks` is negative."""
    was_covered = is_covered(stage)
    stage.uncovered -= tasks
    sim.jobs[stage.job].version += 1
    if is_covered(stage) != was_covered:
        _spread_coverage(sim, stage)


@kernel
def _spread_coverage(sim: Simulation, stage: Record) -> None:
    job = sim.jobs[stage.job]
    change = -1 if is_covered(stage) else 1
    sim.state.uncovered_jobs += int(job.uncovered_stages + change > 0) - int(job.uncovered_stages > 0)
    job.uncovered_stages += change
    update_candidacy(sim, stage)
    for stage_in_job in children_of(sim, stage):
        child = sim.stages[job.first_stage + stage_in_job]
        child.uncovered_parents += change
        update_candidacy(sim, child)
        if child.uncovered_parents == 0 and not child.has_woken_pool:
            child.has_woken_pool = True
            wake_pool(sim, child)


@inlined_kernel
def update_candidacy(sim: Simulation, stage: Record) -> None:
    parents_allow = is_ready(stage) if sim.state.stalled else stage.uncovered_parents == 0
    candidate = parents_allow and not is_covered(stage) and open_classes(sim, stage) != 0
    change = int(candidate) - int(stage.candidate)
    stage.candidate = candidate
    sim.jobs[stage.job].candidates += change
    sim.state.candidates += change


@kernel
def update_all_candidacies(sim: Simulation) -> None:
    for job_id in active_jobs(sim):
        for row in rows_of(sim.jobs[job_id]):
            update_candidacy(sim, sim.stages[row])


@inlined_kernel
def rank_as_ready(sim: Simulation, stage: Record) -> None:
    stage.ready_rank = sim.state.stages_made_ready
    sim.state.stages_made_ready += 1


@kernel
def first_ready_candidate(sim: Simulation, job: Record, classes: int) -> int:
    """The row of the job's candidate that became ready first and fits one of the classes, or NONE."""
    first = NONE
    for row in rows_of(job):
        stage = sim.stages[row]
        if (
            stage.candidate
            and is_ready(stage)
            and stage.fitting_classes & classes
            and (first == NONE or stage.ready_rank < sim.stages[first].ready_rank)
        ):
            first = row
    return first


@kernel
def first_candidate(sim: Simulation, classes: int) -> int:
    """The row of the oldest job's first candidate that fits one of the classes, or NONE."""
    for job_id in active_jobs(sim):
        if sim.jobs[job_id].candidates > 0:
            for row in rows_of(sim.jobs[job_id]):
                if sim.stages[row].candidate and sim.stages[row].fitting_classes & classes:
                    return row
    return NONE


@kernel
def nth_candidate(sim: Simulation, position: int) -> int:
    """The row of a candidate in the order of job arrival and then stage index, or NONE."""
    for job_id in active_jobs(sim):
        job = sim.jobs[job_id]
        if position >= job.candidates:
            position -= job.candidates
            continue
        for row in rows_of(job):
            position -= sim.stages[row].candidate
            if position < 0:
                return row
    return NONE


@kernel
def measure_paths(sim: Simulation, job: Record) -> None:
    """For each stage, the most unstarted work, and the most task time, on a path from it to a sink."""
    for position in rows_of(job):
        stage = sim.stages[job.first_stage + sim.stages[position].sinks_first]
        work_ms = time_ms = 0.0
        for stage_in_job in children_of(sim, stage):
            child = sim.stages[job.first_stage + stage_in_job]
            work_ms, time_ms = max(work_ms, child.path_work_ms), max(time_ms, child.path_time_ms)
        stage.path_work_ms = work_ms + (stage.tasks - stage.started) * stage.nominal_ms
        stage.path_time_ms = time_ms + (0.0 if is_finished(stage) else stage.nominal_ms)
