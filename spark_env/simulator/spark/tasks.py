"""Launches tasks on free slots, and ends them."""

from spark_env.jit import Record, at, inlined_kernel, kernel
from spark_env.simulator.events import push_event
from spark_env.simulator.spans import record_span
from spark_env.simulator.spark.dynamic import note_busy
from spark_env.simulator.spark.queries import follow_finished_stage
from spark_env.simulator.spark.queue import dequeue, next_task_set, slots_per_task
from spark_env.simulator.spark.slots import give_back, take_free
from spark_env.simulator.spark.state import KIND_BITS, TASK_END, SparkSimulation
from spark_env.simulator.spark.waiting import settle_wait
from spark_env.simulator.tasks import draw_duration
from spark_env.view.layout import FIRST, NONE, STEADY
from spark_env.view.stages import is_exhausted, is_finished
from spark_env.view.updates import end_task, start_task


@inlined_kernel
def hand_out_slots(sim: SparkSimulation, driver_id: int) -> None:
    """One offer. Each task set in turn takes all the free slots that it can use."""
    driver, row = at(sim.drivers, driver_id), NONE
    while driver.free_slots > 0:
        row = next_task_set(sim, driver_id, row)
        if row == NONE:
            return
        stage, width = at(sim.visible.stages, row), slots_per_task(driver, at(sim.task_sets, row))
        while driver.free_slots >= width and not is_exhausted(stage):
            _launch(sim, driver, stage, width)
        if is_exhausted(stage):
            dequeue(sim, driver, row)


@inlined_kernel
def _launch(sim: SparkSimulation, driver: Record, stage: Record, width: int) -> None:
    own, launch_ms = at(sim.task_sets, stage.row), sim.visible.state.now_ms
    _count_running(sim, stage, own, 1)
    driver.wanted_slots -= own.task_slots
    kind = FIRST if stage.ended == 0 else STEADY
    if own.first_task == NONE:
        hold_ms = draw_duration(sim, stage.row, kind, at(sim.queries, own.query).running_tasks)
    else:
        task = at(sim.tasks, own.first_task + stage.started)
        if stage.started > 0:
            launch_ms = max(launch_ms, own.last_launch_ms) + task.pause_ms
        own.last_launch_ms, hold_ms = launch_ms, task.hold_ms
    start_task(sim.visible, stage, kind)
    hidden_state = at(sim.hidden_state, stage.row)
    hidden_state.true_end_ms = max(hidden_state.true_end_ms, launch_ms + hold_ms)
    sim.engine.busy_ms += width * hold_ms
    first_slot = NONE
    for _ in range(width):
        slot_id = take_free(sim, driver)
        slot = at(sim.executors, slot_id)
        slot.job, slot.stage, slot.on_stage_since_ms = own.query, stage.row, launch_ms
        slot.next_waiting, first_slot = first_slot, slot_id
        if sim.allocator.is_on:
            note_busy(sim, slot_id, 1)
    push_event(sim, launch_ms + hold_ms, first_slot << KIND_BITS | TASK_END)


@inlined_kernel
def finish_task(sim: SparkSimulation, slot_id: int) -> int:
    """Free the task's slots, which are linked from this one, and return their driver."""
    stage = at(sim.visible.stages, at(sim.executors, slot_id).stage)
    own = at(sim.task_sets, stage.row)
    while slot_id != NONE:
        slot = at(sim.executors, slot_id)
        if sim.engine.spans < len(sim.spans):
            _draw(sim, slot_id)
        if sim.allocator.is_on:
            note_busy(sim, slot_id, -1)
        slot.stage, next_id = NONE, slot.next_waiting
        give_back(sim, at(sim.drivers, own.driver), slot_id)
        slot_id = next_id
    _count_running(sim, stage, own, -1)
    end_task(sim.visible, stage)
    if is_finished(stage):
        follow_finished_stage(sim, stage.row)
    return own.driver


@kernel
def _draw(sim: SparkSimulation, slot_id: int) -> None:
    if sim.engine.records_tasks or slot_id < sim.spark.most_drawn_slots:
        record_span(sim, slot_id)


@inlined_kernel
def _count_running(sim: SparkSimulation, stage: Record, own: Record, change: int) -> None:
    settle_wait(sim, at(sim.queries, own.query))
    stage.executors += change
    at(sim.queries, own.query).running_tasks += change
    at(sim.pools, own.pool).running_tasks += change
