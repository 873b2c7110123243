"""When a job's stages should start and end if none lacks executors, going by the estimates alone."""

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.layout import FROM_STAGE, ClusterView
from spark_env.view.stages import children_of, is_exhausted, is_finished, path_time_ms, rows_of


@inlined_kernel
def expected_tail_ms(view: ClusterView, stage: Record) -> float:
    """How much longer the stage's latest task should run, going by the mean of its kind."""
    if stage.started == stage.ended:
        return 0.0
    return max(0.0, stage.mean_ms[stage.last_start_kind] - (view.state.now_ms - stage.last_start_ms))


@inlined_kernel
def stage_left_ms(view: ClusterView, stage: Record) -> float:
    """How long an unfinished stage should take once it is ready, if it has an executor for each task."""
    return expected_tail_ms(view, stage) if is_exhausted(stage) else stage.nominal_ms


@inlined_kernel
def offer_wait_ms(view: ClusterView) -> float:
    """How long the last of the offered executors should still be busy."""
    from_stage = view.state.origin == FROM_STAGE
    return expected_tail_ms(view, view.stages[view.state.offering_stage]) if from_stage else 0.0


@inlined_kernel
def estimated_time_alone_ms(view: ClusterView, job: Record) -> float:
    """Estimate the job's time alone as its longest path, plus its work spread over the whole cluster."""
    longest_path_ms = 0.0
    for row in rows_of(job):
        longest_path_ms = max(longest_path_ms, path_time_ms(view.stages[row]))
    return longest_path_ms + job.work_ms / view.state.executors


@kernel
def list_unfinished(view: ClusterView, job: Record, out: NDArray[np.int32]) -> int:
    """Write the rows of the job's unfinished stages, parents before children, and return how many."""
    count = 0
    for position in range(job.end_stage - 1, job.first_stage - 1, -1):
        out[count] = job.first_stage + view.stages[position].sinks_first
        count += not is_finished(view.stages[out[count]])
    return count


@kernel
def forecast(view: ClusterView, rows: NDArray[np.int32], ready_in_ms: NDArray[np.float64]) -> float:
    """Fill in `ready_in_ms` at these rows, which list parents first. Return how soon all of them are done."""
    for row in rows:
        ready_in_ms[row] = 0.0
    all_done_in_ms = 0.0
    for row in rows:
        stage = view.stages[row]
        done_in_ms = ready_in_ms[row] + stage_left_ms(view, stage)
        all_done_in_ms = max(all_done_in_ms, done_in_ms)
        for stage_in_job in children_of(view, stage):
            child = view.jobs[stage.job].first_stage + stage_in_job
            ready_in_ms[child] = max(ready_in_ms[child], done_in_ms)
    return all_done_in_ms


@inlined_kernel
def slack_ms(stage: Record, ready_in_ms: float, job_done_in_ms: float) -> float:
    """How long a stage with unstarted tasks can be put off, once ready, without making its job later."""
    return max(0.0, job_done_in_ms - ready_in_ms - path_time_ms(stage))


@inlined_kernel
def early_ms(view: ClusterView, ready_in_ms: float) -> float:
    """How long an executor that set out from another job now would idle before a stage is ready."""
    return max(0.0, ready_in_ms - view.state.moving_delay_ms)
