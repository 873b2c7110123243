"""The block `base`: work, tasks and executors at each level, with times in the workload's time unit."""

import math
from typing import NamedTuple

from decima.policy.features.arrivals import ARRIVAL_MEMORY
from decima.policy.features.block import Count, FeatureBlock, executors_after
from decima.policy.features.memory import FeatureMemory
from decima.policy.features.scales import scaled_count, scaled_time, scaled_work
from spark_env.jit import Record, inlined_kernel, one_if
from spark_env.view.layout import COLD, FIRST, FROM_POOL, FROM_STAGE, STEADY, ClusterView
from spark_env.view.stages import (
    active_jobs,
    held_beside_offer,
    is_covered,
    is_ready,
    path_time_ms,
    path_work_ms,
)
from spark_env.view.timing import expected_tail_ms, offer_wait_ms

_ARRIVAL_PRIOR = 30.0
_TYPICAL_JOB_WORK = 900.0


class BaseStage(NamedTuple):
    unstarted_work: float
    uncovered_tasks: float
    ready: float
    covered: float
    parents_covered: float
    running: float
    on_their_way: float
    expected_tail: float
    steady_time: float
    first_time: float
    cold_time: float
    slowdown: float
    path_work: float
    path_time: float


class BaseJob(NamedTuple):
    unstarted_work: float
    unstarted_tasks: float
    unfinished_stages: float
    runnable_tasks: float
    runnable_work: float
    critical_time: float
    age: float
    home: float
    held: float
    held_share: float
    idle: float
    incoming: float
    outgoing: float
    work_ahead: float
    jobs_ahead: float
    jobs_behind: float


class BaseCluster(NamedTuple):
    executors: float
    moving_delay: float
    jobs: float
    unstarted_work: float
    candidates: float
    waiting_executors: float
    offer: float
    from_pool: float
    from_stage: float
    offer_wait: float
    recent_load: float
    time_observed: float


class BaseCount(NamedTuple):
    executors: float
    takes_most: float
    share_of_offer: float
    offer_left: float
    covers_stage: float
    job_parallelism: float
    stage_parallelism: float
    stage_time: float


@inlined_kernel
def _stage_features(view: ClusterView, memory: FeatureMemory, stage: Record) -> BaseStage:
    unstarted = stage.tasks - stage.started
    return BaseStage(
        unstarted_work=scaled_work(view, unstarted * stage.nominal_ms),
        uncovered_tasks=scaled_count(max(0, stage.uncovered)) - 1.0,
        ready=one_if(is_ready(stage)),
        covered=one_if(is_covered(stage)),
        parents_covered=one_if(stage.uncovered_parents == 0),
        running=scaled_count(stage.started - stage.ended),
        on_their_way=scaled_count(unstarted - stage.uncovered),
        expected_tail=scaled_time(view, expected_tail_ms(view, stage)) + 1.0,
        steady_time=scaled_time(view, stage.mean_ms[STEADY]),
        first_time=scaled_time(view, stage.mean_ms[FIRST]),
        cold_time=scaled_time(view, stage.mean_ms[COLD]),
        slowdown=math.log(1.0 * stage.slowdown),
        path_work=scaled_work(view, path_work_ms(stage)),
        path_time=scaled_time(view, path_time_ms(stage)),
    )


@inlined_kernel
def _job_features(view: ClusterView, memory: FeatureMemory, job_id: int) -> BaseJob:
    job, summary, held = view.jobs[job_id], memory.jobs[job_id], held_beside_offer(view, job_id)
    return BaseJob(
        unstarted_work=scaled_work(view, job.unstarted_work_ms),
        unstarted_tasks=scaled_count(job.unstarted_tasks) - 2.0,
        unfinished_stages=scaled_count(job.unfinished_stages),
        runnable_tasks=scaled_count(summary.runnable_tasks) - 1.0,
        runnable_work=scaled_work(view, summary.runnable_work_ms),
        critical_time=scaled_time(view, summary.critical_time_ms),
        age=scaled_work(view, view.state.now_ms - job.arrival_ms),
        home=one_if(job_id == view.state.home_job),
        held=scaled_count(max(0, held)),
        held_share=2.0 * held / view.state.executors,
        idle=scaled_count(job.idle),
        incoming=scaled_count(job.incoming),
        outgoing=scaled_count(job.outgoing),
        work_ahead=scaled_work(view, summary.work_ahead_ms / view.state.executors) + 1.0,
        jobs_ahead=scaled_count(summary.jobs_ahead),
        jobs_behind=scaled_count(view.state.active_jobs - 1 - summary.jobs_ahead),
    )


@inlined_kernel
def _cluster_features(view: ClusterView, memory: FeatureMemory, _: None) -> BaseCluster:
    state, executors = view.state, view.state.executors
    work_ms, waiting = 0.0, state.pooled
    for job_id in active_jobs(view):
        work_ms += view.jobs[job_id].unstarted_work_ms
        waiting += view.jobs[job_id].idle
    elapsed = (state.now_ms - view.jobs[0].arrival_ms) / state.time_unit_ms
    observed = _ARRIVAL_PRIOR - ARRIVAL_MEMORY * math.expm1(-elapsed / ARRIVAL_MEMORY)
    recent_work = memory.history.recent_arrivals * _TYPICAL_JOB_WORK
    return BaseCluster(
        executors=scaled_count(executors) - 1.5,
        moving_delay=scaled_time(view, state.moving_delay_ms),
        jobs=2.0 * scaled_count(state.active_jobs) - 0.5,
        unstarted_work=scaled_work(view, work_ms / executors),
        candidates=scaled_count(state.candidates) - 0.5,
        waiting_executors=scaled_count(waiting),
        offer=scaled_count(state.offer),
        from_pool=one_if(state.origin == FROM_POOL),
        from_stage=one_if(state.origin == FROM_STAGE),
        offer_wait=scaled_time(view, offer_wait_ms(view)) + 1.0,
        recent_load=2.0 * math.log(1.0 + recent_work / (observed * executors)) - 0.5,
        time_observed=1.0 - _ARRIVAL_PRIOR / observed,
    )


@inlined_kernel
def _count_features(view: ClusterView, memory: FeatureMemory, count: Count) -> BaseCount:
    stage, _, executors, most = count
    offer, unstarted = view.state.offer, stage.tasks - stage.started
    parallelism, in_job = executors_after(view, count)
    return BaseCount(
        executors=2.0 * scaled_count(executors) - 1.0,
        takes_most=one_if(executors == most),
        share_of_offer=executors / offer,
        offer_left=scaled_count(offer - executors),
        covers_stage=executors / stage.uncovered,
        job_parallelism=2.0 * scaled_count(in_job) - 1.5,
        stage_parallelism=2.0 * scaled_count(parallelism) - 1.5,
        stage_time=scaled_time(view, unstarted * stage.nominal_ms / parallelism),
    )


BLOCK = FeatureBlock(
    cluster=_cluster_features,
    stage=_stage_features,
    job=_job_features,
    counts=_count_features,
    from_graph=("stage.path_work", "stage.path_time", "job.critical_time"),
)
