"""The block `blocking`: how long a grant keeps executors from the jobs to come, and what is left for those.

Nothing is preempted. Under decima-sim's rules an executor stays until its stage has no task left to start.
"""

import math
from typing import NamedTuple

from decima.policy.features.block import Count, FeatureBlock, executors_after, executors_for
from decima.policy.features.memory import FeatureMemory
from decima.policy.features.queue import time_left_ms
from decima.policy.features.scales import compared
from decima.policy.features.timing import forecast_job
from spark_env.jit import Record, inlined_kernel
from spark_env.view.layout import FROM_POOL, ClusterView
from spark_env.view.stage_lists import list_engaged
from spark_env.view.stages import active_jobs
from spark_env.view.timing import expected_tail_ms


class ClusterBlocking(NamedTuple):
    pooled_share: float
    share_free_soon: float
    free_soon_to_usual: float
    usual_parallelism: float
    blocked_time: float
    load_if_wide: float
    load_if_narrow: float


class JobBlocking(NamedTuple):
    work_to_usual: float
    work_to_mean: float
    time_to_usual: float


class CandidateBlocking(NamedTuple):
    least_stay_to_usual: float
    least_stay_to_job: float


class CountBlocking(NamedTuple):
    stay_to_usual: float
    stay_to_shortest_job: float
    arrivals_meanwhile: float
    share_left: float
    left_to_usual: float
    left_to_coming: float
    harm_to_gain: float


@inlined_kernel
def _widely_compared(size: float, other: float) -> float:
    """`compared`, for sizes that may be thousands of times apart."""
    return compared(math.sqrt(max(0.0, size)), math.sqrt(max(0.0, other)))


@inlined_kernel
def _stay_ms(view: ClusterView, stage: Record, executors: int) -> float:
    """How long this many executors would stay on the stage."""
    waves = (stage.tasks - stage.ended) / executors if view.state.sends_ahead else 1.0
    return max(1.0, waves) * stage.nominal_ms


@inlined_kernel
def _cluster_blocking(view: ClusterView, memory: FeatureMemory, _: None) -> ClusterBlocking:
    """The cluster's columns. It also stores how many executors should be free within a usual job's time."""
    state, usual, blocked, blocked_ms = view.state, memory.usual, 0.0, 0.0
    for job_id in active_jobs(view):
        for row in memory.rows[: list_engaged(view, view.jobs[job_id], memory.rows)]:
            stage = view.stages[row]
            executors = executors_for(stage)
            if executors > 0:
                stay_ms = _stay_ms(view, stage, executors)
                if stage.started - stage.ended == executors:
                    stay_ms += expected_tail_ms(view, stage) - stage.nominal_ms
                blocked += executors * stay_ms / (stay_ms + usual.time_alone_ms)
                blocked_ms += executors * stay_ms
    held_idle = memory.queue.idle_executors if state.origin == FROM_POOL else 0
    free_soon = memory.queue.free_soon = max(0.0, state.executors - blocked - held_idle)
    load = usual.work_rate / state.executors / max(usual.mean_work_ms, 1e-3)
    return ClusterBlocking(
        pooled_share=compared(state.pooled, 0.25 * state.executors),
        share_free_soon=3.0 * free_soon / state.executors - 1.5,
        free_soon_to_usual=compared(free_soon * usual.time_alone_ms, usual.work_ms),
        usual_parallelism=compared(usual.work_ms, usual.time_alone_ms * state.executors) + 1.0,
        blocked_time=_widely_compared(blocked_ms / state.executors, usual.time_alone_ms),
        load_if_wide=3.0 * compared(load * usual.wide_work_ms, 0.7),
        load_if_narrow=3.0 * compared(load * usual.narrow_work_ms, 0.7),
    )


@inlined_kernel
def _job_blocking(view: ClusterView, memory: FeatureMemory, job_id: int) -> JobBlocking:
    forecast_job(view, memory, job_id)
    job, usual = view.jobs[job_id], memory.usual
    return JobBlocking(
        work_to_usual=_widely_compared(job.unstarted_work_ms, usual.work_ms),
        work_to_mean=compared(job.unstarted_work_ms, usual.mean_work_ms),
        time_to_usual=_widely_compared(time_left_ms(view, job, memory.jobs[job_id]), usual.time_alone_ms),
    )


@inlined_kernel
def _candidate_blocking(view: ClusterView, memory: FeatureMemory, stage: Record) -> CandidateBlocking:
    least_stay_ms = _stay_ms(view, stage, view.state.executors)
    return CandidateBlocking(
        least_stay_to_usual=_widely_compared(least_stay_ms, memory.usual.time_alone_ms),
        least_stay_to_job=compared(least_stay_ms, memory.jobs[stage.job].done_in_ms) + 1.0,
    )


@inlined_kernel
def _count_blocking(view: ClusterView, memory: FeatureMemory, count: Count) -> CountBlocking:
    stage, usual, (on_stage, _) = count.stage, memory.usual, executors_after(view, count)
    stay_ms = _stay_ms(view, stage, on_stage)
    left = max(0.0, memory.queue.free_soon - count.executors * stay_ms / (stay_ms + usual.time_alone_ms))
    arrivals = usual.arrival_rate * stay_ms
    # The last executor saves the stage stay / on_stage, and costs each arrival about work / left squared.
    harm_ms = arrivals * usual.work_ms / (1.0 + left) ** 2
    return CountBlocking(
        stay_to_usual=_widely_compared(stay_ms, usual.time_alone_ms),
        stay_to_shortest_job=compared(stay_ms, memory.queue.least_time_ms) + 0.5,
        arrivals_meanwhile=compared(arrivals, 1.0) + 1.0,
        share_left=compared(left, 0.25 * view.state.executors),
        left_to_usual=compared(left * usual.time_alone_ms, usual.work_ms),
        left_to_coming=compared(left, usual.work_rate),
        harm_to_gain=compared(harm_ms, stay_ms / on_stage) + 0.5,
    )


BLOCK = FeatureBlock(
    cluster=_cluster_blocking,
    job=_job_blocking,
    candidate=_candidate_blocking,
    counts=_count_blocking,
    from_graph=("candidate.least_stay_to_job",),
    needs_time_unit=False,
)
