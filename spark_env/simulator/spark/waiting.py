"""The bound on waiting, which no plan can override. The plug-in's `Order.scala` has the same rule.

A query waits while it has tasks to launch and none running. Once its waits add up to the bound it is
*overdue*, and from then on it goes before the plan whenever it holds fewer slots than its guarantee.
"""

from spark_env.jit import Record, at, inlined_kernel
from spark_env.simulator.spark.state import SparkSimulation


@inlined_kernel
def guaranteed_slots(sim: SparkSimulation) -> int:
    """Give half of an equal share, so that plans still count where most queries are overdue."""
    return max(1, sim.driver.slots // (2 * sim.visible.state.active_jobs))


@inlined_kernel
def time_to_bound_ms(sim: SparkSimulation, query: Record) -> int:
    """Say how much longer the query may wait. It is overdue at 0 or less."""
    return sim.spark_fixed.options.max_wait_ms - _waited_ms(sim, query)


@inlined_kernel
def settle_wait(sim: SparkSimulation, query: Record) -> None:
    """Bring its wait up to the present. Call this before its busy slots or queued task sets change."""
    query.waited_ms, query.changed_ms = _waited_ms(sim, query), sim.visible.state.now_ms


@inlined_kernel
def count_queued(sim: SparkSimulation, task_set: Record, change: int) -> None:
    """Count a task set into its query's queued ones, or out of them."""
    query = at(sim.queries, task_set.job)
    settle_wait(sim, query)
    query.queued_sets += change
    overdue_ms = sim.visible.state.now_ms + time_to_bound_ms(sim, query)
    sim.driver.overdue_from_ms = min(sim.driver.overdue_from_ms, overdue_ms)


@inlined_kernel
def _waited_ms(sim: SparkSimulation, query: Record) -> int:
    is_waiting = query.queued_sets > 0 and query.busy_slots == 0
    return query.waited_ms + (sim.visible.state.now_ms - query.changed_ms if is_waiting else 0)
