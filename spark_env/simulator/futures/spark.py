"""The part of a fork that is particular to Spark's rules."""

from spark_env.jit import inlined_kernel, kernel
from spark_env.jit.copying import copy_record, copy_records
from spark_env.simulator.events import insert_event
from spark_env.simulator.futures.jobs import draw_task_end
from spark_env.simulator.spark.state import KIND_BITS, SUBMISSION, TASK_END, SparkSimulation
from spark_env.simulator.state import NEVER
from spark_env.view.layout import FIRST, NONE, STEADY
from spark_env.view.stages import active_jobs, rows_of


@kernel
def fork_driver(real: SparkSimulation, sim: SparkSimulation, drawn_jobs: int) -> None:
    """Copy the driver's queue and plan, and give each running task and each due submission its event."""
    state = real.visible.state
    copy_record(sim.driver, real.driver)
    copy_record(sim.spark, real.spark)
    sim.allocator.raise_ms = sim.allocator.due_ms = NEVER
    sim.spark.next_by_clock, sim.spark.last_completion_ms = state.arrived_jobs, state.now_ms
    sim.spark.finished_queries = len(sim.queries) - state.active_jobs - drawn_jobs
    for place in range(real.spark.planned_sets):
        sim.plan[place] = real.plan[place]
    for job_id in range(state.arrived_jobs, state.arrived_jobs + drawn_jobs):
        query = sim.queries[job_id]
        query.busy_slots = query.submitted_sets = query.queued_sets = query.waited_ms = query.changed_ms = 0
    for job_id in active_jobs(real.visible):
        _copy_query(real, sim, job_id)
    _draw_events(real, sim)


@inlined_kernel
def _copy_query(real: SparkSimulation, sim: SparkSimulation, job_id: int) -> None:
    job, now_ms = real.visible.jobs[job_id], real.visible.state.now_ms
    copy_record(sim.queries[job_id], real.queries[job_id])
    copy_records(sim.task_sets, real.task_sets, job.first_stage, job.end_stage)
    for row in rows_of(job):
        task_set = sim.task_sets[row]
        task_set.first_task, task_set.delay_ms = NONE, 0
        if task_set.job_submitted_ms != NEVER:
            task_set.job_submitted_ms = min(task_set.job_submitted_ms, now_ms)


@inlined_kernel
def _draw_events(real: SparkSimulation, sim: SparkSimulation) -> None:
    """Draw the ends of tasks, and submit at once what is due. Coming queries and slots are not known."""
    now_ms = real.visible.state.now_ms
    for index in range(real.engine.events):
        event = real.events[index]
        kind, slot_id = event.subject & (1 << KIND_BITS) - 1, event.subject >> KIND_BITS
        if kind == SUBMISSION:
            insert_event(sim, now_ms, event.created, event.subject)
        elif kind == TASK_END:
            slot = sim.executors[slot_id]
            busy_slots = sim.queries[sim.task_sets[slot.stage].job].busy_slots
            wave = FIRST if sim.visible.stages[slot.stage].ended == 0 else STEADY
            end_ms = draw_task_end(sim, slot_id, wave, busy_slots, min(slot.on_stage_since_ms, now_ms))
            insert_event(sim, end_ms, event.created, event.subject)
