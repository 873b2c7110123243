"""Runs events in time order under decima-sim's rules, until there is an offer to answer."""

from spark_env.jit import Record, at, inlined_kernel, kernel
from spark_env.simulator.events import pop_event, replace_event
from spark_env.simulator.executors import fall_back, join_stage, leave_job, take_waiting, wait
from spark_env.simulator.jobs import admit, finish, settle_job_time
from spark_env.simulator.offers import offer_idle, offer_pool, offer_stage, offer_woken_pool
from spark_env.simulator.rounds import keep_stage_promise
from spark_env.simulator.spans import record_span
from spark_env.simulator.state import (
    ALL_OFFERS_DECLINED,
    CUT_AT_HORIZON,
    EFFORT_BETWEEN_HEARTBEATS,
    FINISHED,
    NEVER,
    RUNNING,
    Simulation,
)
from spark_env.simulator.tasks import begin_task
from spark_env.view.candidacy import set_stalled
from spark_env.view.layout import NONE, STEADY
from spark_env.view.stages import is_exhausted, is_finished, is_ready
from spark_env.view.updates import cover, end_tasks


@kernel
def advance(sim: Simulation) -> bool:
    """Run up to the next open offer. False means that the episode is over, or that a heartbeat is due."""
    state, engine = sim.visible.state, sim.engine
    while engine.status == RUNNING and engine.effort < EFFORT_BETWEEN_HEARTBEATS:
        if state.offer > 0:
            engine.effort += state.active_jobs
            return True
        engine.effort += 1
        arrival_ms = engine.next_arrival_ms
        event_ms = sim.events[0].time_ms if engine.events > 0 else NEVER
        next_ms = min(arrival_ms, event_ms)
        if not engine.has_begun:
            _begin(sim)
        elif state.woken_classes != 0 and not state.stalled:
            offer_woken_pool(sim)
        elif engine.reoffers_left > 0:
            _reoffer(sim)
        elif state.stalled or (next_ms == NEVER and state.active_jobs > 0):
            _offer_in_stall(sim)
        elif next_ms == NEVER:
            engine.status = FINISHED
        elif next_ms > engine.horizon_ms:
            state.now_ms, engine.status = engine.horizon_ms, CUT_AT_HORIZON
            settle_job_time(sim)
        elif arrival_ms <= event_ms:
            state.now_ms = arrival_ms
            _admit_next_job(sim)
            offer_pool(sim)
        else:
            state.now_ms = event_ms
            _run_event(sim, sim.events[0].subject)
    return False


@inlined_kernel
def _begin(sim: Simulation) -> None:
    """Admit the jobs that arrive at 0 together, so that the first offer sees them all."""
    sim.engine.has_begun = True
    while sim.engine.next_arrival_ms == 0:
        _admit_next_job(sim)
    offer_pool(sim)


@kernel
def _admit_next_job(sim: Simulation) -> None:
    job_id = admit(sim, sim.visible.state.arrived_jobs)
    is_last = job_id + 1 == len(sim.fixed.arrivals)
    sim.engine.next_arrival_ms = NEVER if is_last else sim.fixed.arrivals[job_id + 1].arrival_ms


@inlined_kernel
def _run_event(sim: Simulation, executor_id: int) -> None:
    """End the executor's travel or its task."""
    executor = at(sim.executors, executor_id)
    if executor.destination != NONE:
        pop_event(sim)
        _end_travel(sim, executor_id)
        return
    stage = at(sim.visible.stages, executor.stage)
    if is_exhausted(stage):
        pop_event(sim)
        _release_from_stage(sim, executor_id, stage)
    else:
        if sim.fixed.options.records_tasks and sim.engine.spans < len(sim.spans):
            record_span(sim, executor_id)
        executor.task_start_ms = sim.visible.state.now_ms
        stage.ended += 1  # The start of the next task marks the change.
        replace_event(sim, begin_task(sim, executor.stage, STEADY), executor_id)


@inlined_kernel
def _end_travel(sim: Simulation, executor_id: int) -> None:
    """Bring the executor into its job, and put it to work if its stage has any for it."""
    executor = sim.executors[executor_id]
    row, executor.destination = executor.destination, NONE
    stage = sim.visible.stages[row]
    job = sim.visible.jobs[stage.job]
    cover(sim.visible, stage, -1)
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
    """End the executor's task, when its stage has no other for it."""
    child_became_ready = end_tasks(sim.visible, stage, 1)
    if not keep_stage_promise(sim, stage.row, executor_id):
        if child_became_ready:
            wait(sim, executor_id)
        else:
            offer_stage(sim, executor_id)
    if child_became_ready:
        offer_idle(sim, stage.job)
    if sim.visible.jobs[stage.job].unfinished_stages == 0:
        if sim.visible.state.offer > 0:
            leave_job(sim, executor_id)
        _finish_job(sim, stage.job)
    if sim.visible.state.reoffers and is_finished(stage):
        sim.engine.reoffers_left = sim.visible.state.active_jobs + 1


@kernel
def _reoffer(sim: Simulation) -> None:
    """Offer each job's idle executors and then the pool, one offer a call, while there is work for them."""
    state, engine = sim.visible.state, sim.engine
    engine.reoffers_left -= 1
    if state.candidates == 0:
        engine.reoffers_left = 0
    elif engine.reoffers_left == 0:
        offer_pool(sim)
    else:
        offer_idle(sim, sim.visible.active[state.active_jobs - engine.reoffers_left])


@inlined_kernel
def _finish_job(sim: Simulation, job_id: int) -> None:
    """Return the job's idle executors to the pool, and end it."""
    while sim.visible.jobs[job_id].idle > 0:
        executor_id = take_waiting(sim, job_id, sim.executors[sim.first_waiting[job_id]].exec_class)
        leave_job(sim, executor_id)
        wait(sim, executor_id)
    finish(sim, job_id)


@inlined_kernel
def _offer_in_stall(sim: Simulation) -> None:
    """With no event to come, offer each job's idle executors and then the pool, one offer a call."""
    view, engine = sim.visible, sim.engine
    if not view.state.stalled:
        set_stalled(view, True)
        engine.stall_offers = 0
    if engine.stall_offers < view.state.active_jobs:
        offer_idle(sim, view.active[engine.stall_offers])
    elif engine.stall_offers == view.state.active_jobs:
        offer_pool(sim)
    elif engine.events == 0:
        engine.status = ALL_OFFERS_DECLINED
    else:
        set_stalled(view, False)
    engine.stall_offers += 1
