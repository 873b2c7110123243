"""Moves executors between their four places: the pool, idle in a job, on a stage, and travelling."""

from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.classes import has_classes
from spark_env.simulator.events import push_event
from spark_env.simulator.stages import cover, first_candidate, first_ready_candidate
from spark_env.simulator.state import COLD, FIRST, NONE, Simulation
from spark_env.simulator.tasks import begin_task


@inlined_kernel
def first_waiting(sim: Simulation, job_id: int) -> int:
    """The head of the list of the job's idle executors, or of the pool if the job is NONE."""
    return sim.state.first_pooled if job_id == NONE else sim.jobs[job_id].first_idle


@inlined_kernel
def take_waiting(sim: Simulation, job_id: int, exec_class: int) -> int:
    """Take an executor of this class off that list."""
    before, executor_id = NONE, first_waiting(sim, job_id)
    while sim.executors[executor_id].exec_class != exec_class:
        before, executor_id = executor_id, sim.executors[executor_id].next_waiting
    after = sim.executors[executor_id].next_waiting
    if before != NONE:
        sim.executors[before].next_waiting = after
    elif job_id == NONE:
        sim.state.first_pooled = after
    else:
        sim.jobs[job_id].first_idle = after
    if job_id == NONE:
        sim.state.pooled -= 1
    else:
        sim.jobs[job_id].idle -= 1
    return executor_id


@inlined_kernel
def fits_no_candidate(sim: Simulation, executor_id: int) -> bool:
    """Such an executor belongs in the pool, which is offered when work for it comes up."""
    return has_classes(sim) and first_candidate(sim, 1 << sim.executors[executor_id].exec_class) == NONE


@kernel
def wait(sim: Simulation, executor_id: int) -> None:
    """Idle in the executor's job, or in the pool if it has none."""
    _leave_stage(sim, executor_id)
    executor = sim.executors[executor_id]
    if executor.job == NONE:
        executor.next_waiting, sim.state.first_pooled = sim.state.first_pooled, executor_id
        sim.state.pooled += 1
    else:
        job = sim.jobs[executor.job]
        executor.next_waiting, job.first_idle = job.first_idle, executor_id
        job.idle += 1


@inlined_kernel
def leave_job(sim: Simulation, executor_id: int) -> None:
    _leave_stage(sim, executor_id)
    executor = sim.executors[executor_id]
    if executor.job != NONE:
        sim.jobs[executor.job].members -= 1
        executor.job = NONE


@kernel
def travel(sim: Simulation, executor_id: int, row: int) -> None:
    leave_job(sim, executor_id)
    stage = sim.stages[row]
    sim.executors[executor_id].destination = row
    sim.jobs[stage.job].incoming += 1
    cover(sim, stage, 1)
    push_event(sim, sim.state.now_ms + sim.state.moving_delay_ms, executor_id)


@kernel
def join_stage(sim: Simulation, executor_id: int, row: int) -> None:
    """Start a task of a stage that the executor was not on."""
    executor, stage = sim.executors[executor_id], sim.stages[row]
    kind = COLD if executor.stage == NONE else FIRST
    _leave_stage(sim, executor_id)
    executor.stage, executor.on_stage_since_ms = row, sim.state.now_ms
    stage.executors += 1
    push_event(sim, begin_task(sim, stage, kind), executor_id)


@kernel
def fall_back(sim: Simulation, executor_id: int) -> None:
    """Find other work for an executor whose stage has no task left for it."""
    job_id, own_class = sim.executors[executor_id].job, 1 << sim.executors[executor_id].exec_class
    # Outside a round, a ready stage that is not covered is a candidate.
    own_row = NONE if job_id == NONE else first_ready_candidate(sim, sim.jobs[job_id], own_class)
    if own_row != NONE:
        join_stage(sim, executor_id, own_row)
        return
    row = first_candidate(sim, own_class) if sim.state.candidates > 0 else NONE
    if row != NONE:
        travel(sim, executor_id, row)
        return
    if has_classes(sim):
        leave_job(sim, executor_id)
    wait(sim, executor_id)


@inlined_kernel
def _leave_stage(sim: Simulation, executor_id: int) -> None:
    executor = sim.executors[executor_id]
    if executor.stage == NONE:
        return
    stage, stay_ms = sim.stages[executor.stage], sim.state.now_ms - executor.on_stage_since_ms
    stage.executors -= 1
    sim.state.held_memory_ms += stay_ms * sim.classes[executor.exec_class].memory
    sim.state.used_memory_ms += stay_ms * stage.memory
    sim.jobs[executor.job].version += 1
    executor.stage = NONE
    if sim.state.spans < len(sim.spans):
        _record_span(sim, executor_id)


@kernel
def _record_span(sim: Simulation, executor_id: int) -> None:
    executor = sim.executors[executor_id]
    if executor.last_span != NONE:
        last = sim.spans[executor.last_span]
        if last.job == executor.job and last.end_ms == executor.on_stage_since_ms:
            last.end_ms = sim.state.now_ms
            return
    span, executor.last_span = sim.spans[sim.state.spans], sim.state.spans
    span.executor, span.job = executor_id, executor.job
    span.start_ms, span.end_ms = executor.on_stage_since_ms, sim.state.now_ms
    sim.state.spans += 1
