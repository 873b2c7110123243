"""Offers, the promises that answer them, and how promises are honoured."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.executors import fall_back, join_stage, leave_job, take_waiting, travel, wait
from spark_env.simulator.stages import cover, is_exhausted, is_ready, update_candidacy
from spark_env.simulator.state import FROM_JOB, FROM_POOL, FROM_STAGE, NONE, Simulation


@inlined_kernel
def offer_pool(sim: Simulation) -> None:
    sim.state.origin, sim.state.home_job, sim.state.offer = FROM_POOL, NONE, sim.state.pooled


@inlined_kernel
def offer_idle(sim: Simulation, job_id: int) -> None:
    sim.state.origin, sim.state.home_job, sim.state.offer = FROM_JOB, job_id, sim.jobs[job_id].idle


@inlined_kernel
def offer_stage(sim: Simulation, executor_id: int) -> None:
    """Offer all executors on the stage whose task this executor has just ended."""
    state, row = sim.state, sim.executors[executor_id].stage
    state.origin, state.home_job, state.offer = FROM_STAGE, sim.stages[row].job, sim.stages[row].executors
    state.offering_executor, state.offering_stage = executor_id, row


@inlined_kernel
def held(sim: Simulation, job_id: int) -> int:
    """The job's members and the executors on their way to it."""
    return sim.jobs[job_id].members + sim.jobs[job_id].incoming


@inlined_kernel
def held_beside_offer(sim: Simulation, job_id: int) -> int:
    is_home = job_id == sim.state.home_job
    return held(sim, job_id) - (sim.state.offer if is_home else 0)


@kernel
def answer(sim: Simulation, row: int, executors: int) -> None:
    """Promise some of the offered executors to a candidate, or to nothing if the row is NONE."""
    state = sim.state
    if not 1 <= executors <= state.offer:
        raise ValueError("a scheduler must answer with between 1 and all of the offered executors")
    if row != NONE:
        if not (0 <= row < len(sim.stages) and sim.stages[row].candidate):
            raise ValueError("a scheduler must answer with a candidate or with none")
        stage = sim.stages[row]
        executors = min(executors, stage.uncovered)
        stage.chosen = True
        update_candidacy(sim, stage)
    _add_promise(sim, row, executors)
    state.decisions += 1
    state.offer -= executors
    if state.offer == 0:
        _end_round(sim)


@inlined_kernel
def _add_promise(sim: Simulation, row: int, executors: int) -> None:
    state = sim.state
    promise_id = state.first_free_promise
    promise = sim.promises[promise_id]
    state.first_free_promise = promise.next
    promise.stage, promise.executors, promise.home_job, promise.next = row, executors, state.home_job, NONE
    if state.first_round_promise == NONE:
        state.first_round_promise = promise_id
    else:
        sim.promises[state.last_round_promise].next = promise_id
    state.last_round_promise = promise_id
    _book(sim, promise, executors)


@kernel
def _book(sim: Simulation, promise: Record, executors: int) -> None:
    target_job = NONE if promise.stage == NONE else sim.stages[promise.stage].job
    if target_job != NONE:
        cover(sim, sim.stages[promise.stage], executors)
    if target_job != promise.home_job:
        if target_job != NONE:
            sim.jobs[target_job].incoming += executors
        if promise.home_job != NONE:
            sim.jobs[promise.home_job].outgoing += executors


@inlined_kernel
def _end_round(sim: Simulation) -> None:
    state = sim.state
    oldest = promise_id = state.first_round_promise
    state.first_round_promise = NONE
    while promise_id != NONE:
        promise = sim.promises[promise_id]
        if promise.stage != NONE:
            sim.stages[promise.stage].chosen = False
            update_candidacy(sim, sim.stages[promise.stage])
        promise_id = promise.next
    if state.origin == FROM_STAGE:
        sim.stages[state.offering_stage].oldest_promise = honour(sim, oldest, state.offering_executor)
    else:
        while oldest != NONE:
            oldest = honour(sim, oldest, take_waiting(sim, state.home_job))


@inlined_kernel
def holds_promise(sim: Simulation, stage: Record) -> bool:
    """Whether the stage holds a promise, once those to jobs that have since ended are dropped."""
    while stage.oldest_promise != NONE:
        promise = sim.promises[stage.oldest_promise]
        if promise.stage == NONE or sim.jobs[sim.stages[promise.stage].job].completion_ms == NONE:
            return True
        stage.oldest_promise = _take_off_books(sim, stage.oldest_promise, promise.executors)
    return False


@kernel
def honour(sim: Simulation, promise_id: int, executor_id: int) -> int:
    """Have one executor keep the promise, and return the oldest promise that is left in its queue."""
    row, job_id = sim.promises[promise_id].stage, sim.executors[executor_id].job
    oldest = _take_off_books(sim, promise_id, 1)
    if row == NONE:
        if job_id != NONE and sim.jobs[job_id].unstarted_tasks == 0:
            leave_job(sim, executor_id)
        wait(sim, executor_id)
    elif is_exhausted(sim.stages[row]):
        fall_back(sim, executor_id)
    elif sim.stages[row].job != job_id:
        travel(sim, executor_id, row)
    elif is_ready(sim.stages[row]):
        join_stage(sim, executor_id, row)
    else:
        wait(sim, executor_id)
    return oldest


@inlined_kernel
def _take_off_books(sim: Simulation, promise_id: int, executors: int) -> int:
    promise = sim.promises[promise_id]
    _book(sim, promise, -executors)
    promise.executors -= executors
    if promise.executors > 0:
        return promise_id
    oldest = promise.next
    promise.next, sim.state.first_free_promise = sim.state.first_free_promise, promise_id
    return oldest
