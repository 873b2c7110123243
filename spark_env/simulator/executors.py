"""Moves executors between their four places: the pool, idle in a job, on a stage, and travelling."""

from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.events import push_event
from spark_env.simulator.spans import record_span
from spark_env.simulator.state import Simulation
from spark_env.simulator.tasks import begin_task
from spark_env.view.candidacy import mark_change
from spark_env.view.candidates import first_candidate, first_ready_candidate
from spark_env.view.classes import has_classes
from spark_env.view.layout import COLD, FIRST, NONE
from spark_env.view.updates import cover


@inlined_kernel
def take_waiting(sim: Simulation, job_id: int, exec_class: int) -> int:
    """Take an executor of this class from the job's idle ones, or from the pool if the job is NONE."""
    before, executor_id = NONE, sim.first_waiting[job_id]
    while sim.executors[executor_id].exec_class != exec_class:
        before, executor_id = executor_id, sim.executors[executor_id].next_waiting
    after = sim.executors[executor_id].next_waiting
    if before == NONE:
        sim.first_waiting[job_id] = after
    else:
        sim.executors[before].next_waiting = after
    _count_waiting(sim, job_id, -1)
    return executor_id


@inlined_kernel
def _count_waiting(sim: Simulation, job_id: int, change: int) -> None:
    if job_id == NONE:
        sim.visible.state.pooled += change
    else:
        sim.visible.jobs[job_id].idle += change


@inlined_kernel
def fits_no_candidate(sim: Simulation, executor_id: int) -> bool:
    """Whether the executor is of no use for now. It then belongs in the pool, which is offered when it is."""
    return (
        has_classes(sim.visible)
        and first_candidate(sim.visible, 1 << sim.executors[executor_id].exec_class) == NONE
    )


@kernel
def wait(sim: Simulation, executor_id: int) -> None:
    """Leave the executor idle in its job, or in the pool if it has none."""
    _leave_stage(sim, executor_id)
    executor = sim.executors[executor_id]
    executor.next_waiting, sim.first_waiting[executor.job] = sim.first_waiting[executor.job], executor_id
    _count_waiting(sim, executor.job, 1)


@inlined_kernel
def leave_job(sim: Simulation, executor_id: int) -> None:
    _leave_stage(sim, executor_id)
    executor = sim.executors[executor_id]
    if executor.job != NONE:
        sim.visible.jobs[executor.job].members -= 1
        executor.job = NONE


@kernel
def travel(sim: Simulation, executor_id: int, row: int) -> None:
    """Send the executor on its way to a stage of another job."""
    leave_job(sim, executor_id)
    stage = sim.visible.stages[row]
    sim.executors[executor_id].destination = row
    sim.visible.jobs[stage.job].incoming += 1
    cover(sim.visible, stage, 1)
    push_event(sim, sim.visible.state.now_ms + sim.visible.state.moving_delay_ms, executor_id)


@kernel
def join_stage(sim: Simulation, executor_id: int, row: int) -> None:
    """Start a task of a stage that the executor was not on."""
    executor, stage = sim.executors[executor_id], sim.visible.stages[row]
    kind = COLD if executor.stage == NONE else FIRST
    _leave_stage(sim, executor_id)
    executor.stage, executor.first_kind = row, kind
    executor.on_stage_since_ms = executor.task_start_ms = sim.visible.state.now_ms
    stage.executors += 1
    push_event(sim, begin_task(sim, row, kind), executor_id)


@kernel
def fall_back(sim: Simulation, executor_id: int) -> None:
    """Find other work for an executor whose stage has no task left for it."""
    job_id, its_class = sim.executors[executor_id].job, 1 << sim.executors[executor_id].exec_class
    # Outside a round, a ready stage that is not covered is a candidate.
    home_row = (
        NONE if job_id == NONE else first_ready_candidate(sim.visible, sim.visible.jobs[job_id], its_class)
    )
    if home_row != NONE:
        join_stage(sim, executor_id, home_row)
        return
    row = first_candidate(sim.visible, its_class) if sim.visible.state.candidates > 0 else NONE
    if row != NONE:
        travel(sim, executor_id, row)
        return
    if has_classes(sim.visible):
        leave_job(sim, executor_id)
    wait(sim, executor_id)


@inlined_kernel
def _leave_stage(sim: Simulation, executor_id: int) -> None:
    """Take the executor off its stage, if it is on one, and account for its stay."""
    executor = sim.executors[executor_id]
    if executor.stage == NONE:
        return
    stage, stay_ms = sim.visible.stages[executor.stage], sim.visible.state.now_ms - executor.on_stage_since_ms
    stage.executors -= 1
    sim.engine.held_memory_ms += stay_ms * sim.visible.classes[executor.exec_class].memory
    sim.engine.used_memory_ms += stay_ms * stage.memory
    mark_change(sim.visible, stage)
    if sim.engine.spans < len(sim.spans):
        record_span(sim, executor_id)
    executor.stage = NONE
