"""The part of a fork that is particular to decima-sim's rules."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.jit.copying import copy_records
from spark_env.simulator.events import insert_event
from spark_env.simulator.futures.jobs import copy_job, draw_task_end
from spark_env.simulator.state import Simulation
from spark_env.view.layout import FROM_STAGE, NONE, STEADY
from spark_env.view.stages import active_jobs


@kernel
def fork_executors(real: Simulation, sim: Simulation, drawn_jobs: int) -> None:
    """Copy the promises and the waiting executors, and give each of the others its event."""
    state = real.visible.state
    copy_records(sim.promises, real.promises, 0, len(real.promises))
    sim.first_waiting[NONE] = real.first_waiting[NONE]
    for job_id in active_jobs(real.visible):
        sim.first_waiting[job_id] = real.first_waiting[job_id]
    for job_id in range(state.arrived_jobs, state.arrived_jobs + drawn_jobs):
        sim.first_waiting[job_id] = NONE
    if state.origin == FROM_STAGE:
        _copy_if_finished(real, sim, state.offering_stage)
    for index in range(len(real.promises)):
        if real.promises[index].executors > 0 and real.promises[index].stage != NONE:
            _copy_if_finished(real, sim, real.promises[index].stage)
    for index in range(real.engine.events):
        event = real.events[index]
        insert_event(sim, _drawn_end_ms(real, sim, event), event.created, event.subject)


@inlined_kernel
def _drawn_end_ms(real: Simulation, sim: Simulation, event: Record) -> int:
    executor = real.executors[event.subject]
    if executor.destination != NONE:  # Travel takes a known time.
        _copy_if_finished(real, sim, executor.destination)
        return event.time_ms
    kind = executor.first_kind if executor.task_start_ms == executor.on_stage_since_ms else STEADY
    return draw_task_end(
        sim, event.subject, kind, real.visible.jobs[executor.job].members, executor.task_start_ms
    )


@inlined_kernel
def _copy_if_finished(real: Simulation, sim: Simulation, row: int) -> None:
    """Copy a job that has left the system, but that an executor is still on or bound for."""
    job_id = real.visible.stages[row].job
    if real.visible.jobs[job_id].completion_ms != NONE:
        copy_job(real, sim, job_id)
        sim.first_waiting[job_id] = NONE
