"""The promises that answer an offer, and how they are honoured."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.answers import take_answer
from spark_env.simulator.executors import (
    fall_back,
    fits_no_candidate,
    join_stage,
    leave_job,
    take_waiting,
    travel,
    wait,
)
from spark_env.simulator.state import Simulation
from spark_env.view.candidacy import match_candidates_to_offer, set_chosen_classes
from spark_env.view.classes import has_classes
from spark_env.view.layout import FROM_POOL, FROM_STAGE, NONE, Answer
from spark_env.view.stages import is_exhausted, is_ready
from spark_env.view.updates import cover


@kernel
def carry_out(sim: Simulation, answer: Answer) -> None:
    """Promise up to this many executors of one class to a candidate, or decline some if the row is NONE."""
    view = sim.visible
    row, executors, exec_class = take_answer(view, answer)
    if row == NONE:
        _decline(sim, executors)
    else:
        _add_promise(sim, row, executors, exec_class)
    if has_classes(view):
        match_candidates_to_offer(view)
    if view.state.offer == 0:
        _end_round(sim)


@inlined_kernel
def _decline(sim: Simulation, executors: int) -> None:
    for exec_class in range(len(sim.visible.classes)):
        declined = min(executors, sim.visible.classes[exec_class].offered)
        if declined > 0:
            _add_promise(sim, NONE, declined, exec_class)
            executors -= declined


@inlined_kernel
def _add_promise(sim: Simulation, row: int, executors: int, exec_class: int) -> None:
    state, engine = sim.visible.state, sim.engine
    state.offer -= executors
    sim.visible.classes[exec_class].offered -= executors
    promise_id = engine.first_free_promise
    promise = sim.promises[promise_id]
    engine.first_free_promise = promise.next
    promise.stage, promise.executors, promise.exec_class = row, executors, exec_class
    promise.home_job, promise.next = state.home_job, NONE
    promise.class_wakes = sim.visible.classes[exec_class].wakes
    if engine.first_round_promise == NONE:
        engine.first_round_promise = promise_id
    else:
        sim.promises[engine.last_round_promise].next = promise_id
    engine.last_round_promise = promise_id
    _book(sim, promise, executors)


@inlined_kernel
def _book(sim: Simulation, promise: Record, executors: int) -> None:
    """Show in the view that more executors are under this promise, or fewer if `executors` is negative."""
    target_job = NONE if promise.stage == NONE else sim.visible.stages[promise.stage].job
    if target_job != NONE:
        cover(sim.visible, sim.visible.stages[promise.stage], executors)
    if target_job != promise.home_job:
        if target_job != NONE:
            sim.visible.jobs[target_job].incoming += executors
        if promise.home_job != NONE:
            sim.visible.jobs[promise.home_job].outgoing += executors


@inlined_kernel
def _end_round(sim: Simulation) -> None:
    """Honour the round's promises: now for waiting executors, and as their tasks end for those on a stage."""
    state, engine = sim.visible.state, sim.engine
    oldest = promise_id = engine.first_round_promise
    engine.first_round_promise = NONE
    while promise_id != NONE:
        promise = sim.promises[promise_id]
        if promise.stage != NONE:
            set_chosen_classes(sim.visible, sim.visible.stages[promise.stage], 0)
        promise_id = promise.next
    if state.origin == FROM_STAGE:
        sim.hidden_state[state.offering_stage].oldest_promise = oldest
        keep_stage_promise(sim, state.offering_stage, engine.offering_executor)
        return
    if state.origin == FROM_POOL:
        state.woken_classes = 0  # The pool has just been offered to all that came up in this round.
    while oldest != NONE:
        oldest = _honour(sim, oldest, take_waiting(sim, state.home_job, sim.promises[oldest].exec_class))


@inlined_kernel
def keep_stage_promise(sim: Simulation, row: int, executor_id: int) -> bool:
    """Have the executor honour the stage's oldest promise of its class. If there is none, drop them all."""
    view, stage = sim.visible, sim.hidden_state[row]
    before, promise_id = NONE, stage.oldest_promise
    while promise_id != NONE:
        promise = sim.promises[promise_id]
        has_lapsed = promise.stage != NONE and view.jobs[view.stages[promise.stage].job].completion_ms != NONE
        if has_lapsed:
            promise_id = _take_off_books(sim, promise_id, promise.executors)
            _link(sim, stage, before, promise_id)
        elif promise.exec_class == sim.executors[executor_id].exec_class:
            _link(sim, stage, before, _honour(sim, promise_id, executor_id))
            return True
        else:
            before, promise_id = promise_id, promise.next
    while stage.oldest_promise != NONE:
        stage.oldest_promise = _take_off_books(
            sim, stage.oldest_promise, sim.promises[stage.oldest_promise].executors
        )
    return False


@inlined_kernel
def _link(sim: Simulation, stage: Record, before: int, promise_id: int) -> None:
    if before == NONE:
        stage.oldest_promise = promise_id
    else:
        sim.promises[before].next = promise_id


@kernel
def _honour(sim: Simulation, promise_id: int, executor_id: int) -> int:
    """Have one executor keep the promise, and return the oldest promise that is left in its queue."""
    promise, job_id = sim.promises[promise_id], sim.executors[executor_id].job
    row, exec_class = promise.stage, promise.exec_class
    is_outdated = promise.class_wakes != sim.visible.classes[exec_class].wakes
    oldest = _take_off_books(sim, promise_id, 1)
    if row == NONE and is_outdated and job_id != NONE:
        # Work for it came up while it was ending its task.
        leave_job(sim, executor_id)
        wait(sim, executor_id)
        sim.visible.state.woken_classes |= 1 << exec_class
    elif row == NONE:
        if job_id != NONE and (
            sim.visible.jobs[job_id].unstarted_tasks == 0 or fits_no_candidate(sim, executor_id)
        ):
            leave_job(sim, executor_id)
        wait(sim, executor_id)
    elif is_exhausted(sim.visible.stages[row]):
        fall_back(sim, executor_id)
    elif sim.visible.stages[row].job != job_id:
        travel(sim, executor_id, row)
    elif is_ready(sim.visible.stages[row]):
        join_stage(sim, executor_id, row)
    else:
        wait(sim, executor_id)
    return oldest


@inlined_kernel
def _take_off_books(sim: Simulation, promise_id: int, executors: int) -> int:
    """Release executors from a promise, and return the oldest promise that is left in its queue."""
    promise = sim.promises[promise_id]
    _book(sim, promise, -executors)
    promise.executors -= executors
    if promise.executors > 0:
        return promise_id
    oldest = promise.next
    promise.next, sim.engine.first_free_promise = sim.engine.first_free_promise, promise_id
    return oldest
