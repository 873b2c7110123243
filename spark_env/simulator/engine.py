"""Runs events in time order until there is an offer to answer."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.randomness import substream
from spark_env.simulator.classes import wake_pool
from spark_env.simulator.events import pop_event, replace_event
from spark_env.simulator.executors import fall_back, join_stage, leave_job, take_waiting, wait
from spark_env.simulator.offers import offer_idle, offer_pool, offer_stage, offer_woken_pool
from spark_env.simulator.rounds import keep_stage_promise
from spark_env.simulator.stages import (
    active_jobs,
    children_of,
    cover,
    is_exhausted,
    is_finished,
    is_ready,
    rank_as_ready,
    rows_of,
    update_all_candidacies,
    update_candidacy,
)
from spark_env.simulator.state import (
    ALL_OFFERS_DECLINED,
    CUT_AT_HORIZON,
    FINISHED,
    NEVER,
    NONE,
    RUNNING,
    STEADY,
    Simulation,
)
from spark_env.simulator.tasks import begin_task


@kernel
def advance(sim: Simulation) -> bool:
    """Run up to the next open offer. False means that the episode is over."""
    state = sim.state
    while state.offer == 0 and state.status == RUNNING:
        arrival_ms = _next_arrival_ms(sim)
        event_ms = sim.events[0].time_ms if state.events > 0 else NEVER
        next_ms = min(arrival_ms, event_ms)
        if state.now_ms == NONE:
            _start(sim)
        elif state.woken_classes != 0 and not state.stalled:
            offer_woken_pool(sim)
        elif state.stalled or (next_ms == NEVER and state.active_jobs > 0):
            _offer_in_stall(sim)
        elif next_ms == NEVER:
            state.status = FINISHED
        elif next_ms > state.horizon_ms:
            state.now_ms, state.status = state.horizon_ms, CUT_AT_HORIZON
            settle_job_time(sim)
        elif arrival_ms <= event_ms:
            state.now_ms = arrival_ms
            _admit_job(sim)
            offer_pool(sim)
        else:
            state.now_ms = event_ms
            _run_event(sim, sim.events[0].executor)
    return state.status == RUNNING


@inlined_kernel
def settle_job_time(sim: Simulation) -> None:
    """Bring `state.job_ms` up to the present."""
    state = sim.state
    state.job_ms += state.active_jobs * float(state.now_ms - state.job_ms_until)
    state.job_ms_until = state.now_ms


@inlined_kernel
def _next_arrival_ms(sim: Simulation) -> int:
    return sim.jobs[sim.state.arrived_jobs].arrival_ms if sim.state.arrived_jobs < len(sim.jobs) else NEVER


@inlined_kernel
def _start(sim: Simulation) -> None:
    sim.state.now_ms = 0
    while _next_arrival_ms(sim) == 0:
        _admit_job(sim)
    offer_pool(sim)


@kernel
def _admit_job(sim: Simulation) -> None:
    settle_job_time(sim)
    state, job_id = sim.state, sim.state.arrived_jobs
    job = sim.jobs[job_id]
    sim.active[state.active_jobs] = job_id
    state.arrived_jobs += 1
    state.active_jobs += 1
    state.uncovered_jobs += 1
    job_seed = substream(state.duration_seed, job_id)
    for row in rows_of(job):
        stage = sim.stages[row]
        stage.duration_seed = substream(job_seed, row - job.first_stage)
        update_candidacy(sim, stage)
        if is_ready(stage):
            rank_as_ready(sim, stage)


@inlined_kernel
def _run_event(sim: Simulation, executor_id: int) -> None:
    executor = sim.executors[executor_id]
    if executor.destination != NONE:
        pop_event(sim)
        _end_travel(sim, executor_id)
        return
    stage = sim.stages[executor.stage]
    stage.ended += 1
    if is_exhausted(stage):
        pop_event(sim)
        _release_from_stage(sim, executor_id, stage)
    else:
        replace_event(sim, begin_task(sim, stage, STEADY), executor_id)


@inlined_kernel
def _end_travel(sim: Simulation, executor_id: int) -> None:
    executor = sim.executors[executor_id]
    row, executor.destination = executor.destination, NONE
    stage = sim.stages[row]
    job = sim.jobs[stage.job]
    cover(sim, stage, -1)
    job.incoming -= 1
    if job.completion_ms == NONE:
        executor.job = stage.job
        job.members += 1
    if is_exhausted(stage):
        fall_back(sim, executor_id)
    elif is_ready(stage):
        join_stage(sim, executor_id, row)
    else:
        wait(sim, executor_id)


@inlined_kernel
def _release_from_stage(sim: Simulation, executor_id: int, stage: Record) -> None:
    """The executor has ended a task, and its stage has no other for it."""
    job = sim.jobs[stage.job]
    job.version += 1
    child_became_ready = is_finished(stage) and _finish_stage(sim, stage)
    if not keep_stage_promise(sim, stage, executor_id):
        if child_became_ready:
            wait(sim, executor_id)
        else:
            offer_stage(sim, executor_id)
    if child_became_ready:
        offer_idle(sim, stage.job)
    if job.unfinished_stages == 0:
        if sim.state.offer > 0:
            leave_job(sim, executor_id)
        _end_job(sim, stage.job)


@inlined_kernel
def _finish_stage(sim: Simulation, stage: Record) -> bool:
    """Return whether a child became ready."""
    job = sim.jobs[stage.job]
    job.unfinished_stages -= 1
    child_became_ready = False
    for stage_in_job in children_of(sim, stage):
        child = sim.stages[job.first_stage + stage_in_job]
        child.unfinished_parents -= 1
        if is_ready(child):
            rank_as_ready(sim, child)
            wake_pool(sim, child)
            child_became_ready = True
    return child_became_ready


@inlined_kernel
def _end_job(sim: Simulation, job_id: int) -> None:
    settle_job_time(sim)
    job = sim.jobs[job_id]
    job.completion_ms = sim.state.now_ms
    while job.idle > 0:
        executor_id = take_waiting(sim, job_id, sim.executors[job.first_idle].exec_class)
        leave_job(sim, executor_id)
        wait(sim, executor_id)
    kept = 0
    for other_id in active_jobs(sim):
        if other_id != job_id:
            sim.active[kept] = other_id
            kept += 1
    sim.state.active_jobs = kept


@inlined_kernel
def _offer_in_stall(sim: Simulation) -> None:
    """With no event to come, offer each job's idle executors and then the pool, one offer a call."""
    state = sim.state
    if not state.stalled:
        _set_stalled(sim, True)
    if state.stall_offers < state.active_jobs:
        offer_idle(sim, sim.active[state.stall_offers])
    elif state.stall_offers == state.active_jobs:
        offer_pool(sim)
    elif state.events == 0:
        state.status = ALL_OFFERS_DECLINED
    else:
        _set_stalled(sim, False)
    state.stall_offers += 1


@inlined_kernel
def _set_stalled(sim: Simulation, stalled: bool) -> None:
    sim.state.stalled, sim.state.stall_offers = stalled, 0
    update_all_candidacies(sim)
