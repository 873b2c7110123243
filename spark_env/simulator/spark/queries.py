"""The driver's part in a query: it takes it in, submits its task sets when it can, and ends it."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.events import push_event
from spark_env.simulator.jobs import admit, finish
from spark_env.simulator.spark.dynamic import begin_allocating
from spark_env.simulator.spark.queue import enqueue
from spark_env.simulator.spark.slots import follow_slot_counts
from spark_env.simulator.spark.state import ARRIVAL, KIND_BITS, SUBMISSION, SparkSimulation
from spark_env.simulator.state import NEVER
from spark_env.view.layout import NONE
from spark_env.view.stages import children_of, rows_of
from spark_env.view.updates import submit_stage

_ONLY_THE_DRIVER = 1
"""Every stage counts the driver among its unfinished parents until it is submitted."""


@kernel
def admit_query(sim: SparkSimulation, position: int) -> None:
    """Take in one of the episode's arrivals. The first also brings the driver its executors."""
    fixed, job_id = sim.spark_fixed, admit(sim, position)
    job, first_template = sim.visible.jobs[job_id], sim.fixed.arrivals[position].first_stage
    for row in rows_of(job):
        sim.task_sets[row] = fixed.task_set_templates[first_template + row - job.first_stage]
        task_set = sim.task_sets[row]
        task_set.job, task_set.position, task_set.job_submitted_ms = job_id, position, NEVER
        task_set.pool = fixed.queries[position].pool
    if job_id == 0:
        if fixed.allocation.is_on:
            begin_allocating(sim)
        else:
            follow_slot_counts(sim)
    sim.spark.plan_is_stale = True
    for row in rows_of(job):
        _submit_in_time(sim, job, row)


@kernel
def follow_finished_stage(sim: SparkSimulation, row: int) -> None:
    """Submit the stages that waited for this one, or end its query."""
    stage = sim.visible.stages[row]
    job = sim.visible.jobs[stage.job]
    for stage_in_job in children_of(sim.visible, stage):
        _submit_in_time(sim, job, job.first_stage + stage_in_job)
    if job.unfinished_stages == 0:
        _finish_query(sim, stage.job, sim.spark_fixed.queries[job.position])


@kernel
def _submit_in_time(sim: SparkSimulation, job: Record, row: int) -> None:
    """Submit the task set after the driver's delay, if its parents have all finished."""
    if sim.visible.stages[row].unfinished_parents != _ONLY_THE_DRIVER:
        return
    task_set, now_ms = sim.task_sets[row], sim.visible.state.now_ms
    leader, delay_ms = sim.task_sets[job.first_stage + task_set.job_leader], task_set.delay_ms
    task_set.job_submitted_ms = leader.job_submitted_ms = min(leader.job_submitted_ms, now_ms + delay_ms)
    if task_set.first_task != NONE:  # Others can use the slots while it waits to launch its first task.
        delay_ms += sim.spark_fixed.tasks[task_set.first_task].pause_ms
    if delay_ms == 0:
        submit(sim, row)
    else:
        push_event(sim, now_ms + delay_ms, row << KIND_BITS | SUBMISSION)


@kernel
def submit(sim: SparkSimulation, row: int) -> None:
    """Hand a task set to Spark's scheduler, which makes an offer."""
    job_id = sim.task_sets[row].job
    query, first_row = sim.queries[job_id], sim.visible.jobs[job_id].first_stage
    sim.task_sets[first_row + query.submitted_sets].in_submission_order = row - first_row
    query.submitted_sets += 1
    submit_stage(sim.visible, sim.visible.stages[row])
    enqueue(sim, row)
    sim.driver.has_offer_due = True


@inlined_kernel
def _finish_query(sim: SparkSimulation, job_id: int, query: Record) -> None:
    """End a query. It leaves the view now, as no scheduler can do anything about the driver's last delay."""
    now_ms = sim.visible.state.now_ms
    finish(sim, job_id)
    completion_ms = sim.visible.jobs[job_id].completion_ms = now_ms + query.end_delay_ms
    sim.engine.job_ms += min(completion_ms, sim.engine.horizon_ms) - now_ms
    sim.spark.finished_queries += 1
    sim.spark.last_completion_ms = max(sim.spark.last_completion_ms, completion_ms)
    if query.follower != NONE:
        push_event(sim, completion_ms + query.gap_ms, query.follower << KIND_BITS | ARRIVAL)
