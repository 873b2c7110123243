"""The driver's queue of task sets, and which of them the next free slots go to."""

from spark_env.jit import Record, at, inlined_kernel, kernel
from spark_env.simulator.spark.state import BY_FIFO, BY_PLAN, SparkSimulation
from spark_env.simulator.spark.waiting import count_queued, guaranteed_slots, time_to_bound_ms
from spark_env.simulator.state import NEVER
from spark_env.view.layout import NONE
from spark_env.view.stages import is_exhausted


@kernel
def enqueue(sim: SparkSimulation, row: int) -> None:
    """Put a task set at its place in FIFO order."""
    place, before, after = _fifo_place(sim.task_sets[row]), sim.driver.last_queued, NONE
    while before != NONE and place < _fifo_place(sim.task_sets[before]):
        before, after = sim.task_sets[before].previous, before
    _link(sim, before, row)
    _link(sim, row, after)
    sim.driver.wanted_slots += sim.visible.stages[row].tasks
    count_queued(sim, sim.task_sets[row], 1)
    sim.spark.plan_is_stale = True


@inlined_kernel
def dequeue(sim: SparkSimulation, task_set: Record) -> None:
    """Take out a task set that has launched its last task."""
    _link(sim, task_set.previous, task_set.next)
    count_queued(sim, task_set, -1)
    sim.spark.plan_is_stale = True


@inlined_kernel
def _link(sim: SparkSimulation, before: int, after: int) -> None:
    if before == NONE:
        sim.driver.first_queued = after
    else:
        sim.task_sets[before].next = after
    if after == NONE:
        sim.driver.last_queued = before
    else:
        sim.task_sets[after].previous = before


@inlined_kernel
def _fifo_place(task_set: Record) -> tuple[int, int, int, int]:
    """Give the key by which Spark sorts: the job id, and then the stage id."""
    return task_set.job_submitted_ms, task_set.position, task_set.job_leader, task_set.spark_stage


@inlined_kernel
def slots_per_task(driver: Record, task_set: Record) -> int:
    """Say how many slots its next task takes. One that is wider than the whole cluster takes all of it."""
    return max(1, min(task_set.task_slots, driver.slots))


@inlined_kernel
def next_task_set(sim: SparkSimulation, served_row: int) -> int:
    """Find the row that the free slots go to, or NONE. `served_row` got some in this offer, or is NONE."""
    order = sim.spark_fixed.options.order
    if order == BY_FIFO:
        return _first_in_queue(sim)
    if order == BY_PLAN:
        row = _first_overdue(sim) if sim.driver.overdue_from_ms <= sim.visible.state.now_ms else NONE
        return _first_in_plan(sim) if row == NONE else row
    return _first_by_pools(sim, NONE if served_row == NONE else sim.task_sets[served_row].pool)


@inlined_kernel
def _has_room(driver: Record, task_set: Record) -> bool:
    return slots_per_task(driver, task_set) <= driver.free_slots


@inlined_kernel
def _first_in_queue(sim: SparkSimulation) -> int:
    row = sim.driver.first_queued
    while row != NONE and not _has_room(sim.driver, at(sim.task_sets, row)):
        row = sim.task_sets[row].next
    return row


@kernel
def _first_overdue(sim: SparkSimulation) -> int:
    """Of the overdue queries that are under their guarantee, find the one that has been left the longest."""
    driver, best_row, best_ms = sim.driver, NONE, NEVER
    guarantee, soonest_ms = guaranteed_slots(sim), sim.spark_fixed.options.max_wait_ms
    row = driver.first_queued
    while row != NONE:
        task_set = at(sim.task_sets, row)
        query = at(sim.queries, task_set.job)
        left_ms = time_to_bound_ms(sim, query)
        is_owed = left_ms <= 0 and query.busy_slots < guarantee
        if is_owed and query.changed_ms < best_ms and _has_room(driver, task_set):
            best_row, best_ms = row, query.changed_ms
        row, soonest_ms = task_set.next, min(soonest_ms, left_ms)
        sim.engine.effort += 1
    driver.overdue_from_ms = sim.visible.state.now_ms + soonest_ms
    return best_row


@inlined_kernel
def _first_in_plan(sim: SparkSimulation) -> int:
    """Find the first under its count, or else the first with a task to run. Those not planned come last."""
    first_row = NONE
    for place in range(sim.spark.planned_sets):
        row = at(sim.plan, place)
        stage, task_set = at(sim.visible.stages, row), at(sim.task_sets, row)
        is_under_count = stage.executors < task_set.planned_tasks
        may_win = is_under_count or first_row == NONE
        if may_win and not is_exhausted(stage) and _has_room(sim.driver, task_set):
            if is_under_count:
                return row
            first_row = row
    return _first_in_queue(sim) if first_row == NONE else first_row


@inlined_kernel
def _first_by_pools(sim: SparkSimulation, served_pool: int) -> int:
    """Find the first in the order of Spark's FAIR mode, which counts tasks, however wide they are.

    Spark sorts once for an offer, so a pool that has been served keeps its lead until the offer ends.
    """
    best_row, best_place, row = NONE, (0, 0.0, 0, 0, 0), sim.driver.first_queued
    while row != NONE:
        task_set = at(sim.task_sets, row)
        pool, running_tasks = at(sim.spark_fixed.pools, task_set.pool), at(sim.running_tasks, task_set.pool)
        is_needy = running_tasks < pool.min_share
        place = (  # Adding 0 widens an integer, as both tuples must have one type.
            0 if task_set.pool == served_pool else 1 if is_needy else 2,
            running_tasks / (pool.min_share if is_needy else pool.weight),
            task_set.pool + 0,
            at(sim.visible.stages, row).executors // task_set.task_slots if pool.is_fair else 0,
            task_set.name_rank + 0 if pool.is_fair else 0,
        )
        if (best_row == NONE or place < best_place) and _has_room(sim.driver, task_set):
            best_row, best_place = row, place
        row = task_set.next
        sim.engine.effort += 1
    return best_row
