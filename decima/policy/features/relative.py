"""The block `relative`: each thing in view against another, so that it needs no unit of time.

A stage is measured against its own job as it arrived, which lets it keep its embedding while other jobs come
and go. A job is measured against the other jobs in the system, and against those that arrived lately.
"""

import math
from typing import NamedTuple

from decima.policy.features.block import Count, FeatureBlock, executors_after
from decima.policy.features.memory import FeatureMemory
from decima.policy.features.queue import time_left_ms
from decima.policy.features.scales import compared, scaled_count
from decima.policy.features.timing import forecast_job
from spark_env.jit import Record, inlined_kernel, one_if
from spark_env.view.layout import COLD, FIRST, FROM_POOL, FROM_STAGE, STEADY, ClusterView
from spark_env.view.stages import held_beside_offer, is_covered, is_ready, path_time_ms, path_work_ms
from spark_env.view.timing import early_ms, expected_tail_ms, offer_wait_ms, slack_ms

_ARRIVALS_TO_JUDGE_BY = 5.0


class RelativeStage(NamedTuple):
    share_of_work: float
    uncovered_tasks: float
    width: float
    ready: float
    covered: float
    parents_covered: float
    running: float
    on_their_way: float
    expected_tail: float
    task_time: float
    first_time: float
    cold_time: float
    slowdown: float
    moving_delay: float
    path_work: float
    path_time: float


class RelativeCluster(NamedTuple):
    executors: float
    sends_ahead: float
    reoffers: float
    moving_delay: float
    jobs: float
    contenders: float
    backlog: float
    demand: float
    waiting_share: float
    offer: float
    offer_share: float
    from_pool: float
    from_stage: float
    offer_wait: float
    recent_load: float
    usual_overlap: float
    spread_of_sizes: float
    arrivals_seen: float


class RelativeJob(NamedTuple):
    work_to_least: float
    work_to_others: float
    work_to_usual: float
    time_to_usual: float
    time_to_start: float
    age: float
    parallelism: float
    unstarted_tasks: float
    unfinished_stages: float
    runnable_tasks: float
    home: float
    held: float
    held_share: float
    held_to_useful: float
    idle: float
    incoming: float
    outgoing: float
    work_ahead: float
    jobs_ahead: float
    jobs_behind: float
    contenders_ahead: float
    demand_ahead: float
    demand_behind: float
    moving_delay: float
    next_ready_in: float
    arrivals_meanwhile: float


class RelativeCandidate(NamedTuple):
    ready_in: float
    early: float
    slack: float
    slack_share: float
    path_work: float
    path_time: float
    task_to_usual: float
    task_to_shortest_job: float
    task_to_offer_wait: float
    arrivals_meanwhile: float
    tasks_to_offer: float


class RelativeCount(NamedTuple):
    executors: float
    takes_most: float
    share_of_offer: float
    covers_stage: float
    left_to_demand: float
    job_parallelism: float
    job_share: float
    job_to_useful: float
    stage_parallelism: float
    stage_time: float
    stage_to_moving_delay: float
    waves: float
    last_wave_fill: float


@inlined_kernel
def _stage_features(view: ClusterView, memory: FeatureMemory, stage: Record) -> RelativeStage:
    job, summary, unstarted = view.jobs[stage.job], memory.jobs[stage.job], stage.tasks - stage.started
    uncovered, steady_ms = max(0, stage.uncovered), stage.mean_ms[STEADY]
    return RelativeStage(
        share_of_work=compared(unstarted * stage.nominal_ms, job.work_ms) + 1.0,
        uncovered_tasks=scaled_count(uncovered) - 1.0,
        width=compared(uncovered, summary.executors_on_arrival),
        ready=one_if(is_ready(stage)),
        covered=one_if(is_covered(stage)),
        parents_covered=one_if(stage.uncovered_parents == 0),
        running=scaled_count(stage.started - stage.ended),
        on_their_way=scaled_count(unstarted - stage.uncovered),
        expected_tail=compared(expected_tail_ms(view, stage), summary.time_alone_ms) + 2.0,
        task_time=compared(stage.nominal_ms, summary.time_alone_ms) + 1.0,
        first_time=compared(stage.mean_ms[FIRST], steady_ms),
        cold_time=compared(stage.mean_ms[COLD], steady_ms),
        slowdown=2.0 * compared(stage.slowdown, 1.0),
        moving_delay=compared(view.state.moving_delay_ms, stage.nominal_ms),
        path_work=compared(path_work_ms(stage), job.work_ms) + 0.5,
        path_time=compared(path_time_ms(stage), summary.time_alone_ms) + 0.5,
    )


@inlined_kernel
def _cluster_features(view: ClusterView, memory: FeatureMemory, _: None) -> RelativeCluster:
    state, queue, usual = view.state, memory.queue, memory.usual
    return RelativeCluster(
        executors=scaled_count(state.executors) - 1.5,
        sends_ahead=one_if(state.sends_ahead),
        reoffers=one_if(state.reoffers),
        moving_delay=compared(state.moving_delay_ms, usual.time_alone_ms) + 1.5,
        jobs=2.0 * scaled_count(state.active_jobs) - 0.5,
        contenders=2.0 * scaled_count(queue.contenders),
        backlog=compared(queue.work_ms / state.executors, usual.time_alone_ms),
        demand=compared(queue.runnable_tasks, state.offer),
        waiting_share=2.0 * (state.pooled + queue.idle_executors) / state.executors,
        offer=scaled_count(state.offer),
        offer_share=compared(state.offer, state.executors) + 1.0,
        from_pool=one_if(state.origin == FROM_POOL),
        from_stage=one_if(state.origin == FROM_STAGE),
        offer_wait=compared(offer_wait_ms(view), usual.time_alone_ms) + 2.0,
        recent_load=compared(usual.work_rate, state.executors) + 1.0,
        usual_overlap=compared(usual.arrival_rate * usual.time_alone_ms, 1.0) + 1.0,
        spread_of_sizes=compared(usual.mean_work_ms, usual.work_ms),
        arrivals_seen=min(1.0, usual.stream_jobs / _ARRIVALS_TO_JUDGE_BY),
    )


@inlined_kernel
def _job_features(view: ClusterView, memory: FeatureMemory, job_id: int) -> RelativeJob:
    forecast_job(view, memory, job_id)
    state, queue, usual = view.state, memory.queue, memory.usual
    job, summary, held = view.jobs[job_id], memory.jobs[job_id], max(0, held_beside_offer(view, job_id))
    work_ms, left_ms = max(0.0, job.unstarted_work_ms), time_left_ms(view, job, summary)
    return RelativeJob(
        work_to_least=compared(work_ms, queue.least_work_ms),
        work_to_others=compared(work_ms, queue.work_ms - work_ms),
        work_to_usual=compared(work_ms, usual.work_ms),
        time_to_usual=compared(left_ms, usual.time_alone_ms),
        time_to_start=compared(left_ms, summary.time_alone_ms) + 0.5,
        age=compared(state.now_ms - job.arrival_ms, left_ms),
        parallelism=compared(work_ms / state.executors, summary.done_in_ms),
        unstarted_tasks=compared(job.unstarted_tasks, state.executors),
        unfinished_stages=compared(job.unfinished_stages, 10.0),
        runnable_tasks=compared(summary.runnable_tasks, state.offer),
        home=one_if(job_id == state.home_job),
        held=compared(held, 10.0),
        held_share=2.0 * held / state.executors,
        held_to_useful=compared(held * summary.done_in_ms, work_ms),
        idle=compared(job.idle, state.offer) + 2.0,
        incoming=compared(job.incoming, state.offer) + 2.0,
        outgoing=compared(job.outgoing, state.offer) + 2.0,
        work_ahead=compared(summary.work_ahead_ms / state.executors, left_ms) + 1.0,
        jobs_ahead=compared(summary.jobs_ahead, 3.0) + 0.5,
        jobs_behind=compared(state.active_jobs - 1 - summary.jobs_ahead, 3.0) + 0.5,
        contenders_ahead=compared(summary.contenders_ahead, 2.0) + 1.0,
        demand_ahead=compared(summary.tasks_ahead, state.offer),
        demand_behind=compared(
            queue.runnable_tasks - summary.tasks_ahead - summary.runnable_tasks, state.offer
        ),
        moving_delay=compared(state.moving_delay_ms, left_ms) + 1.5,
        next_ready_in=compared(summary.next_ready_in_ms, state.moving_delay_ms + 0.05 * left_ms),
        arrivals_meanwhile=compared(usual.arrival_rate * left_ms, 1.0) + 1.0,
    )


@inlined_kernel
def _candidate_features(view: ClusterView, memory: FeatureMemory, stage: Record) -> RelativeCandidate:
    job, summary, ready_in_ms = view.jobs[stage.job], memory.jobs[stage.job], memory.ready_in_ms[stage.row]
    task_ms, slack = stage.nominal_ms, slack_ms(stage, ready_in_ms, summary.done_in_ms)
    return RelativeCandidate(
        ready_in=compared(ready_in_ms, task_ms) + 2.0,
        early=compared(early_ms(view, ready_in_ms), memory.queue.least_time_ms) + 2.0,
        slack=compared(slack, task_ms) + 1.0,
        slack_share=compared(slack, time_left_ms(view, job, summary)) + 2.0,
        path_work=compared(path_work_ms(stage), job.unstarted_work_ms) + 0.5,
        path_time=compared(stage.downstream_time_ms, job.unstarted_work_ms / view.state.executors),
        task_to_usual=compared(task_ms, memory.usual.time_alone_ms) + 1.0,
        task_to_shortest_job=compared(task_ms, memory.queue.least_time_ms) + 1.0,
        task_to_offer_wait=compared(offer_wait_ms(view), task_ms) + 1.0,
        arrivals_meanwhile=compared(memory.usual.arrival_rate * task_ms, 1.0) + 2.0,
        tasks_to_offer=compared(stage.uncovered, view.state.offer),
    )


@inlined_kernel
def _count_features(view: ClusterView, memory: FeatureMemory, count: Count) -> RelativeCount:
    stage, _, executors, most = count
    state, job, summary = view.state, view.jobs[stage.job], memory.jobs[stage.job]
    on_stage, in_job = executors_after(view, count)
    waves = (stage.tasks - stage.ended) / on_stage
    return RelativeCount(
        executors=2.0 * scaled_count(executors) - 1.0,
        takes_most=one_if(executors == most),
        share_of_offer=executors / state.offer,
        covers_stage=executors / stage.uncovered,
        left_to_demand=compared(state.offer - executors, memory.queue.runnable_tasks - stage.uncovered),
        job_parallelism=2.0 * scaled_count(in_job) - 1.5,
        job_share=2.0 * compared(in_job, state.executors) + 1.5,
        job_to_useful=compared(in_job * summary.done_in_ms, job.unstarted_work_ms),
        stage_parallelism=2.0 * compared(on_stage, state.executors) + 1.5,
        stage_time=compared(waves * stage.nominal_ms, time_left_ms(view, job, summary)),
        stage_to_moving_delay=compared(state.moving_delay_ms, waves * stage.nominal_ms) + 1.0,
        waves=compared(waves, 1.0),
        last_wave_fill=2.0 * waves / math.ceil(waves) - 1.0,
    )


BLOCK = FeatureBlock(
    stage=_stage_features,
    cluster=_cluster_features,
    job=_job_features,
    candidate=_candidate_features,
    counts=_count_features,
    from_graph=(
        "stage.path_work",
        "stage.path_time",
        "job.parallelism",
        "job.held_to_useful",
        "job.next_ready_in",
        "candidate.ready_in",
        "candidate.early",
        "candidate.slack",
        "candidate.slack_share",
        "candidate.path_work",
        "candidate.path_time",
        "counts.job_to_useful",
    ),
    needs_time_unit=False,
)
