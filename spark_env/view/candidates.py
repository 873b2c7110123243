"""Finds candidates by their position, in time that grows with the logarithm of a job's stages.

A large job's rows are grouped in blocks of 32, those in blocks of 32 blocks, and so on. The first stage of
each block counts the candidates in it.
"""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.layout import FROM_JOB, NONE, READY, ClusterView
from spark_env.view.stages import active_jobs, held_beside_offer

_BLOCK_BITS = 5


@inlined_kernel
def _levels_of_blocks(job: Record) -> int:
    levels = 0
    while job.end_stage - job.first_stage > 1 << _BLOCK_BITS * (levels + 1):
        levels += 1
    return levels


@inlined_kernel
def count_candidate(view: ClusterView, stage: Record, change: int) -> None:
    """Count a stage into the candidates of its blocks, its job and the cluster, or out of them."""
    job = view.jobs[stage.job]
    job.candidates += change
    view.state.candidates += change
    for level in range(_levels_of_blocks(job)):
        bits = _BLOCK_BITS * (level + 1)
        first_row = job.first_stage + ((stage.row - job.first_stage) >> bits << bits)
        view.stages[first_row].block_candidates[level] += change


@kernel
def candidate_of(view: ClusterView, job: Record, position: int) -> int:
    """Find the row of one of the job's candidates, which are counted from 0 in the order of their rows."""
    row = job.first_stage
    for level in range(_levels_of_blocks(job) - 1, -1, -1):
        while position >= view.stages[row].block_candidates[level]:
            position -= view.stages[row].block_candidates[level]
            row += 1 << _BLOCK_BITS * (level + 1)
    while position >= view.stages[row].candidate:
        position -= view.stages[row].candidate
        row += 1
    return row


@kernel
def nth_candidate(view: ClusterView, position: int) -> int:
    """Find the row of a candidate in the order of job arrival and then stage index, or NONE."""
    for job_id in active_jobs(view):
        job = view.jobs[job_id]
        if position < job.candidates:
            return candidate_of(view, job, position)
        position -= job.candidates
    return NONE


@kernel
def first_candidate(view: ClusterView, classes: int) -> int:
    """Find the row of the oldest job's first candidate that fits one of the classes, or NONE."""
    for job_id in active_jobs(view):
        for position in range(view.jobs[job_id].candidates):
            row = candidate_of(view, view.jobs[job_id], position)
            if view.stages[row].fitting_classes & classes:
                return row
    return NONE


@kernel
def first_ready_candidate(view: ClusterView, job: Record, classes: int) -> int:
    """Find the row of the job's candidate that became ready first and fits one of the classes, or NONE."""
    row = job.first[READY]
    while row != NONE and not (view.stages[row].candidate and view.stages[row].fitting_classes & classes):
        row = view.stages[row].next[READY]
    return row


@inlined_kernel
def no_job_is_starved(view: ClusterView) -> bool:
    """Whether every job with a candidate has an executor at work or on its way.

    Declined executors are offered again only when their job moves on. Holding back at any other time
    could leave the whole cluster idle until the last job has arrived.
    """
    for job_id in active_jobs(view):
        job = view.jobs[job_id]
        idle_are_offered = job_id == view.state.home_job and view.state.origin == FROM_JOB
        working = held_beside_offer(view, job_id) - job.outgoing - (0 if idle_are_offered else job.idle)
        if job.candidates > 0 and working <= 0:
            return False
    return True
