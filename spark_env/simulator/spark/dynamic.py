"""Dynamic allocation, as Spark's ExecutorAllocationManager does it."""

import math

from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.spark.slots import bill_slots, count_slots, put_free, renew, take_free
from spark_env.simulator.spark.state import ABSENT, ALIVE, STARTING, SparkSimulation
from spark_env.simulator.state import NEVER


@kernel
def begin_allocating(sim: SparkSimulation) -> None:
    """Add the initial executors at once: they started with the application, before its first query."""
    _request_up_to_target(sim, startup_ms=0)
    allocate(sim)


@inlined_kernel
def count_busy(sim: SparkSimulation, slot_id: int, change: int) -> None:
    """Count one more or one fewer busy slot of its executor, whose idle timer runs while it has none."""
    allocator, settings = sim.allocator, sim.spark_fixed.allocation
    executor = sim.dynamic_executors[slot_id // settings.executor_slots]
    executor.busy_slots += change
    executor.due_ms = NEVER if executor.busy_slots else sim.visible.state.now_ms + settings.idle_ms
    allocator.due_ms = min(allocator.due_ms, executor.due_ms)


@kernel
def allocate(sim: SparkSimulation) -> None:
    """Fit the target to the backlog, and start or release the executors that are due.

    Call this when an offer is over, and at the allocator's `raise_ms` and `due_ms`.
    """
    allocator, settings = sim.allocator, sim.spark_fixed.allocation
    driver, now_ms = sim.driver, sim.visible.state.now_ms
    if driver.wanted_slots == 0:
        allocator.raise_ms, allocator.step = NEVER, 1
    elif allocator.raise_ms == NEVER:
        allocator.raise_ms = now_ms + settings.backlog_ms
    slots = driver.wanted_slots + driver.slots - driver.free_slots
    needed = math.ceil(slots * settings.ratio / settings.executor_slots)
    allocator.has_submission |= slots > 0
    if allocator.has_submission and needed < allocator.target:
        if allocator.has_timed_out and allocator.target > settings.min_executors:
            allocator.due_ms = now_ms
        allocator.target, allocator.step = max(needed, settings.min_executors), 1
    if now_ms >= allocator.raise_ms:
        _raise_target(sim, needed)
    if now_ms >= allocator.due_ms:
        _start_and_release(sim)


@inlined_kernel
def _raise_target(sim: SparkSimulation, needed: int) -> None:
    """Ask for `step` more executors, and for twice as many next time if all of them were wanted."""
    allocator, settings = sim.allocator, sim.spark_fixed.allocation
    before = allocator.target
    wanted = min(max(before, allocator.executors) + allocator.step, needed)
    allocator.target = max(min(wanted, settings.max_executors), settings.min_executors)
    allocator.step = 2 * allocator.step if allocator.target - before == allocator.step else 1
    allocator.raise_ms = sim.visible.state.now_ms + settings.sustained_backlog_ms
    _request_up_to_target(sim, settings.startup_ms)


@kernel
def _request_up_to_target(sim: SparkSimulation, startup_ms: int) -> None:
    allocator, number = sim.allocator, 0
    while allocator.executors < allocator.target:
        executor, number = sim.dynamic_executors[number], number + 1
        if executor.standing == ABSENT:
            executor.standing, executor.due_ms = STARTING, sim.visible.state.now_ms + startup_ms
            allocator.due_ms = min(allocator.due_ms, executor.due_ms)
            allocator.highest_executor = max(allocator.highest_executor, number)
            allocator.executors += 1
            bill_slots(sim, sim.spark_fixed.allocation.executor_slots)


@kernel
def _start_and_release(sim: SparkSimulation) -> None:
    """Hand the driver the executors that have started up, and take those beyond the target that timed out."""
    allocator, settings, now_ms = sim.allocator, sim.spark_fixed.allocation, sim.visible.state.now_ms
    allocator.due_ms, allocator.has_timed_out, released, size = NEVER, False, 0, settings.executor_slots
    sim.engine.effort += allocator.highest_executor
    for number in range(allocator.highest_executor):
        executor = sim.dynamic_executors[number]
        if executor.standing == STARTING and executor.due_ms <= now_ms:
            executor.standing, executor.due_ms = ALIVE, now_ms + max(1, settings.idle_ms)
            for slot_id in range(number * size, (number + 1) * size):
                renew(sim.executors[slot_id])
                put_free(sim, slot_id)
            count_slots(sim, size)
        if executor.standing == ABSENT:
            continue
        if executor.due_ms > now_ms:
            allocator.due_ms = min(allocator.due_ms, executor.due_ms)
        elif allocator.executors - released > allocator.target:
            executor.standing, released = ABSENT, released + 1
        else:
            allocator.has_timed_out = True
    if released > 0:
        _drop_released(sim, released)


@inlined_kernel
def _drop_released(sim: SparkSimulation, released: int) -> None:
    size = sim.spark_fixed.allocation.executor_slots
    for _ in range(sim.driver.free_slots):
        slot_id = take_free(sim)
        if sim.dynamic_executors[slot_id // size].standing == ALIVE:
            put_free(sim, slot_id)
    sim.allocator.executors -= released
    bill_slots(sim, -released * size)
    count_slots(sim, -released * size)
