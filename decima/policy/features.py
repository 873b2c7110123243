"""What the policy sees. Changing any feature means raising FEATURES_VERSION.

Sizes are log-scaled and times are in the workload's own unit, so one set of weights serves any scale.
Nothing here reads a future arrival or the drawn duration of an unfinished task.
"""

import math
from typing import NamedTuple

from spark_env.jit import Record, inlined_kernel
from spark_env.simulator.rounds import held_beside_offer
from spark_env.simulator.stages import active_jobs, is_covered, is_ready
from spark_env.simulator.state import COLD, FIRST, FROM_POOL, FROM_STAGE, STEADY, Simulation
from spark_env.simulator.timing import expected_tail_ms

FEATURES_VERSION = 1

ARRIVAL_MEMORY = 1000.0
"""Time units over which the arrival rate is averaged."""
_ARRIVAL_PRIOR = 30.0
_TYPICAL_JOB_WORK = 900.0


class StageFeatures(NamedTuple):
    """These depend on the stage's own job alone, so an unchanged job is not embedded again."""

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


class JobFeatures(NamedTuple):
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


class ClusterFeatures(NamedTuple):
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


class CountFeatures(NamedTuple):
    executors: float
    takes_most: float
    share_of_offer: float
    offer_left: float
    covers_stage: float
    job_parallelism: float
    stage_parallelism: float
    stage_time: float


@inlined_kernel
def scaled_count(count: float) -> float:
    return 0.5 * math.log(1.0 + count) - 0.5


@inlined_kernel
def scaled_time(sim: Simulation, time_ms: float) -> float:
    return 0.5 * math.log(0.05 + time_ms / sim.state.time_unit_ms)


@inlined_kernel
def scaled_work(sim: Simulation, work_ms: float) -> float:
    return 0.5 * math.log(1.0 + work_ms / sim.state.time_unit_ms) - 2.0


@inlined_kernel
def stage_features(sim: Simulation, stage: Record) -> StageFeatures:
    unstarted = stage.tasks - stage.started
    return StageFeatures(
        unstarted_work=scaled_work(sim, unstarted * stage.nominal_ms),
        uncovered_tasks=scaled_count(max(0, stage.uncovered)) - 1.0,
        ready=1.0 * is_ready(stage),
        covered=1.0 * is_covered(stage),
        parents_covered=1.0 * (stage.uncovered_parents == 0),
        running=scaled_count(stage.started - stage.ended),
        on_their_way=scaled_count(unstarted - stage.uncovered),
        expected_tail=scaled_time(sim, expected_tail_ms(sim, stage)) + 1.0,
        steady_time=scaled_time(sim, stage.mean_ms[STEADY]),
        first_time=scaled_time(sim, stage.mean_ms[FIRST]),
        cold_time=scaled_time(sim, stage.mean_ms[COLD]),
        slowdown=math.log(1.0 * stage.slowdown),
        path_work=scaled_work(sim, stage.path_work_ms),
        path_time=scaled_time(sim, stage.path_time_ms),
    )


@inlined_kernel
def job_features(sim: Simulation, job_id: int, memo: Record) -> JobFeatures:
    job, held = sim.jobs[job_id], held_beside_offer(sim, job_id)
    return JobFeatures(
        unstarted_work=scaled_work(sim, job.unstarted_work_ms),
        unstarted_tasks=scaled_count(job.unstarted_tasks) - 2.0,
        unfinished_stages=scaled_count(job.unfinished_stages),
        runnable_tasks=scaled_count(memo.runnable_tasks) - 1.0,
        runnable_work=scaled_work(sim, memo.runnable_work_ms),
        critical_time=scaled_time(sim, memo.critical_time_ms),
        age=scaled_work(sim, sim.state.now_ms - job.arrival_ms),
        home=1.0 * (job_id == sim.state.home_job),
        held=scaled_count(max(0, held)),
        held_share=2.0 * held / len(sim.executors),
        idle=scaled_count(job.idle),
        incoming=scaled_count(job.incoming),
        outgoing=scaled_count(job.outgoing),
        work_ahead=scaled_work(sim, memo.work_ahead_ms / len(sim.executors)) + 1.0,
        jobs_ahead=scaled_count(memo.jobs_ahead),
        jobs_behind=scaled_count(sim.state.active_jobs - 1 - memo.jobs_ahead),
    )


@inlined_kernel
def cluster_features(sim: Simulation, recent_arrivals: float) -> ClusterFeatures:
    state, executors = sim.state, len(sim.executors)
    work_ms, waiting = 0.0, state.pooled
    for job_id in active_jobs(sim):
        work_ms += sim.jobs[job_id].unstarted_work_ms
        waiting += sim.jobs[job_id].idle
    from_stage = state.origin == FROM_STAGE
    wait_ms = expected_tail_ms(sim, sim.stages[state.offering_stage]) if from_stage else 0.0
    elapsed = (state.now_ms - sim.jobs[0].arrival_ms) / state.time_unit_ms
    observed = _ARRIVAL_PRIOR - ARRIVAL_MEMORY * math.expm1(-elapsed / ARRIVAL_MEMORY)
    return ClusterFeatures(
        executors=scaled_count(executors) - 1.5,
        moving_delay=scaled_time(sim, state.moving_delay_ms),
        jobs=2.0 * scaled_count(state.active_jobs) - 0.5,
        unstarted_work=scaled_work(sim, work_ms / executors),
        candidates=scaled_count(state.candidates) - 0.5,
        waiting_executors=scaled_count(waiting),
        offer=scaled_count(state.offer),
        from_pool=1.0 * (state.origin == FROM_POOL),
        from_stage=1.0 * from_stage,
        offer_wait=scaled_time(sim, wait_ms) + 1.0,
        recent_load=2.0 * math.log(1.0 + recent_arrivals * _TYPICAL_JOB_WORK / (observed * executors)) - 0.5,
        time_observed=1.0 - _ARRIVAL_PRIOR / observed,
    )


@inlined_kernel
def count_features(sim: Simulation, stage: Record, executors: int, most: int) -> CountFeatures:
    offer, unstarted = sim.state.offer, stage.tasks - stage.started
    parallelism = stage.started - stage.ended + unstarted - stage.uncovered + executors
    return CountFeatures(
        executors=2.0 * scaled_count(executors) - 1.0,
        takes_most=1.0 * (executors == most),
        share_of_offer=executors / offer,
        offer_left=scaled_count(offer - executors),
        covers_stage=executors / stage.uncovered,
        job_parallelism=2.0 * scaled_count(max(0, held_beside_offer(sim, stage.job)) + executors) - 1.5,
        stage_parallelism=2.0 * scaled_count(parallelism) - 1.5,
        stage_time=scaled_time(sim, unstarted * stage.nominal_ms / parallelism),
    )
