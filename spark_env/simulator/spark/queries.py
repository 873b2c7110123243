"""The driver's part in a query: it takes it in, submits its task sets when it can, and ends it."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.events import push_event
from spark_env.simulator.jobs import admit, finish
from spark_env.simulator.spark.dynamic import begin_allocating
from spark_env.simulator.spark.queue import enqueue
from spark_env.simulator.spark.slots import call_for_offer, follow_slot_counts, set_slots
from spark_env.simulator.spark.state import ARRIVAL, KIND_BITS, SUBMISSION, SparkSimulation
from spark_env.simulator.state import NEVER
from spark_env.view.layout import NONE
from spark_env.view.stages import children_of, rows_of
from spark_env.view.updates import submit_stage

_ONLY_THE_DRIVER = 1
"""Every stage counts the driver among its unfinished parents until it is submitted."""


@kernel
def admit_query(sim: SparkSimulation, position: int) -> None:
    view, query = sim.visible, sim.queries[position]
    sim.arrivals[position].arrival_ms = view.state.now_ms
    for offset in range(sim.arrivals[position].unfinished_stages):
        row = view.state.arrived_stages + offset
        sim.hidden_state[row] = sim.arriving_hidden_state[query.first_set + offset]
        sim.task_sets[row] = sim.arriving_sets[query.first_set + offset]
        own = sim.task_sets[row]
        own.query, own.driver, own.pool, own.job_submitted_ms = position, query.driver, query.pool, NEVER
    job = view.jobs[admit(sim, position)]
    sim.drivers[query.driver].running_queries += 1
    if not sim.drivers[query.driver].has_begun:
        sim.drivers[query.driver].has_begun = True
        if sim.allocator.is_on:
            begin_allocating(sim)
        else:
            follow_slot_counts(sim, query.driver)
    sim.spark.plan_is_stale = True
    for row in rows_of(job):
        _submit_in_time(sim, job, row)


@kernel
def follow_finished_stage(sim: SparkSimulation, row: int) -> None:
    stage = sim.visible.stages[row]
    job = sim.visible.jobs[stage.job]
    for stage_in_job in children_of(sim.visible, stage):
        _submit_in_time(sim, job, job.first_stage + stage_in_job)
    if job.unfinished_stages == 0:
        _finish_query(sim, stage.job, sim.queries[sim.task_sets[row].query])


@kernel
def _submit_in_time(sim: SparkSimulation, job: Record, row: int) -> None:
    if sim.visible.stages[row].unfinished_parents != _ONLY_THE_DRIVER:
        return
    own, now_ms = sim.task_sets[row], sim.visible.state.now_ms
    leader = sim.task_sets[job.first_stage + own.job_leader]
    own.job_submitted_ms = leader.job_submitted_ms = min(leader.job_submitted_ms, now_ms + own.delay_ms)
    # Other task sets can use the slots while this one waits to launch its first task.
    delay_ms = own.delay_ms + (0 if own.first_task == NONE else sim.tasks[own.first_task].pause_ms)
    if delay_ms == 0:
        submit(sim, row)
    else:
        push_event(sim, now_ms + delay_ms, row << KIND_BITS | SUBMISSION)


@kernel
def submit(sim: SparkSimulation, row: int) -> None:
    submit_stage(sim.visible, sim.visible.stages[row])
    enqueue(sim, row)
    call_for_offer(sim, sim.task_sets[row].driver)


@inlined_kernel
def _finish_query(sim: SparkSimulation, job_id: int, query: Record) -> None:
    """It leaves the view now, as no scheduler can do anything about the driver's last delay."""
    now_ms, driver = sim.visible.state.now_ms, sim.drivers[query.driver]
    finish(sim, job_id)
    completion_ms = sim.visible.jobs[job_id].completion_ms = now_ms + query.end_delay_ms
    sim.engine.job_ms += min(completion_ms, sim.engine.horizon_ms) - now_ms
    sim.spark.finished_queries += 1
    sim.spark.last_completion_ms = max(sim.spark.last_completion_ms, completion_ms)
    if query.follower != NONE:
        push_event(sim, completion_ms + query.gap_ms, query.follower << KIND_BITS | ARRIVAL)
    driver.running_queries -= 1
    driver.unfinished_queries -= 1
    driver.last_completion_ms = max(driver.last_completion_ms, completion_ms)
    if driver.unfinished_queries == 0 and not sim.allocator.is_on:
        sim.spark.slot_ms += driver.slots * float(driver.last_completion_ms - now_ms)
        driver.next_count = driver.end_count
        set_slots(sim, query.driver, 0)
