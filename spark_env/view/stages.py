"""Questions about jobs and their stages. Each takes constant time."""

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, array_view, inlined_kernel
from spark_env.view.layout import ClusterView


@array_view
def active_jobs(view: ClusterView) -> NDArray[np.int32]:
    return view.active[: view.state.active_jobs]


@inlined_kernel
def rows_of(job: Record) -> range:
    return range(job.first_stage, job.end_stage)


@array_view
def children_of(view: ClusterView, stage: Record) -> NDArray[np.int32]:
    """List each child's `stage_in_job`, lowest first."""
    return view.children[stage.first_child : stage.end_child]


@inlined_kernel
def is_ready(stage: Record) -> bool:
    return stage.unfinished_parents == 0


@inlined_kernel
def is_covered(stage: Record) -> bool:
    """Whether every task has started, or has an executor promised or on its way."""
    return stage.uncovered <= 0


@inlined_kernel
def is_exhausted(stage: Record) -> bool:
    """Whether every task has started."""
    return stage.started == stage.tasks


@inlined_kernel
def is_finished(stage: Record) -> bool:
    return stage.ended == stage.tasks


@inlined_kernel
def path_work_ms(stage: Record) -> float:
    """The most unstarted work on a path from an unfinished stage to a sink."""
    return stage.downstream_work_ms + (stage.tasks - stage.started) * stage.nominal_ms


@inlined_kernel
def path_time_ms(stage: Record) -> float:
    """The longest path from an unfinished stage to a sink, if each stage takes as long as one task."""
    return stage.downstream_time_ms + stage.nominal_ms


@inlined_kernel
def held(job: Record) -> int:
    """The job's members and the executors on their way to it."""
    return job.members + job.incoming


@inlined_kernel
def held_beside_offer(view: ClusterView, job_id: int) -> int:
    """What the job holds, less any of its executors that are on offer."""
    is_home = job_id == view.state.home_job
    return held(view.jobs[job_id]) - (view.state.offer if is_home else 0)


@inlined_kernel
def time_to_deadline_ms(view: ClusterView, job: Record) -> float:
    """The time until the job is due: negative once it is late, and infinite if it has no deadline."""
    return job.deadline_ms - (view.state.now_ms - job.arrival_ms)
