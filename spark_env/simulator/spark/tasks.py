"""Launches tasks on free slots, and ends them."""

from spark_env.jit import Record, at, inlined_kernel, kernel
from spark_env.simulator.events import push_event
from spark_env.simulator.spans import record_span
from spark_env.simulator.spark.dynamic import count_busy
from spark_env.simulator.spark.queries import follow_finished_stage
from spark_env.simulator.spark.queue import dequeue, next_task_set, slots_per_task
from spark_env.simulator.spark.slots import give_back, take_free
from spark_env.simulator.spark.state import KIND_BITS, TASK_END, SparkSimulation
from spark_env.simulator.spark.waiting import settle_wait
from spark_env.simulator.tasks import draw_duration
from spark_env.view.layout import FIRST, NONE, STEADY
from spark_env.view.stages import is_exhausted, is_finished
from spark_env.view.updates import end_tasks, start_tasks


@inlined_kernel
def hand_out_slots(sim: SparkSimulation) -> None:
    """Make one offer, in which each task set in turn takes all the free slots that it can use."""
    driver, row = sim.driver, NONE
    while driver.free_slots > 0:
        row = next_task_set(sim, row)
        if row == NONE:
            return
        stage, task_set = at(sim.visible.stages, row), at(sim.task_sets, row)
        width = slots_per_task(driver, task_set)
        while driver.free_slots >= width and not is_exhausted(stage):
            _launch(sim, stage, task_set, width)
        if is_exhausted(stage):
            dequeue(sim, task_set)


@inlined_kernel
def _launch(sim: SparkSimulation, stage: Record, task_set: Record, width: int) -> None:
    """Start the task set's next task on `width` free slots."""
    _count_running(sim, stage, task_set, 1)
    sim.driver.wanted_slots -= task_set.task_slots
    kind, launch_ms = FIRST if stage.ended == 0 else STEADY, sim.visible.state.now_ms
    if task_set.first_task == NONE:
        hold_ms = draw_duration(sim, stage.row, kind, at(sim.queries, task_set.job).busy_slots)
    else:
        task = at(sim.spark_fixed.tasks, task_set.first_task + stage.started // task_set.task_slots)
        if stage.started > 0:  # The first task's pause came before the submission.
            launch_ms = max(launch_ms, task_set.last_launch_ms) + task.pause_ms
        task_set.last_launch_ms, hold_ms = launch_ms, task.hold_ms
    start_tasks(sim.visible, stage, kind, task_set.task_slots)
    task_set.running_since_ms += task_set.task_slots * launch_ms
    hidden_state = at(sim.hidden_state, stage.row)
    hidden_state.true_end_ms = max(hidden_state.true_end_ms, launch_ms + hold_ms)
    sim.engine.busy_ms += width * hold_ms
    first_slot = NONE
    for _ in range(width):
        slot_id = take_free(sim)
        slot = at(sim.executors, slot_id)
        slot.job, slot.stage, slot.on_stage_since_ms = task_set.position, stage.row, launch_ms
        slot.next_waiting, first_slot = first_slot, slot_id
        if sim.spark_fixed.allocation.is_on:
            count_busy(sim, slot_id, 1)
    push_event(sim, launch_ms + hold_ms, first_slot << KIND_BITS | TASK_END)


@inlined_kernel
def finish_task(sim: SparkSimulation, slot_id: int) -> None:
    """End a task, and offer its slots, which are linked from this one."""
    stage = at(sim.visible.stages, at(sim.executors, slot_id).stage)
    task_set, launch_ms = at(sim.task_sets, stage.row), at(sim.executors, slot_id).on_stage_since_ms
    task_set.running_since_ms -= task_set.task_slots * launch_ms
    task_set.ended_ms += task_set.task_slots * (sim.visible.state.now_ms - launch_ms)
    while slot_id != NONE:
        slot = at(sim.executors, slot_id)
        if sim.engine.spans < len(sim.spans):
            _record_if_drawn(sim, slot_id)
        if sim.spark_fixed.allocation.is_on:
            count_busy(sim, slot_id, -1)
        slot.stage, next_id = NONE, slot.next_waiting
        give_back(sim, slot_id)
        slot_id = next_id
    _count_running(sim, stage, task_set, -1)
    end_tasks(sim.visible, stage, task_set.task_slots)
    if is_finished(stage):
        follow_finished_stage(sim, stage.row)
    sim.driver.has_offer_due = True


@kernel
def _record_if_drawn(sim: SparkSimulation, slot_id: int) -> None:
    if sim.fixed.options.records_tasks or slot_id < sim.spark_fixed.options.most_drawn_slots:
        record_span(sim, slot_id)


@inlined_kernel
def _count_running(sim: SparkSimulation, stage: Record, task_set: Record, tasks: int) -> None:
    query, slots = at(sim.queries, task_set.job), tasks * task_set.task_slots
    settle_wait(sim, query)
    stage.executors += slots
    query.busy_slots += slots
    sim.running_tasks[task_set.pool] += tasks
