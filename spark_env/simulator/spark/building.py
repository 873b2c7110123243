"""Builds what a simulation needs under Spark's rules, beyond what both rule sets share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.allocation import read_allocation
from spark_env.cluster.settings import Cluster
from spark_env.jit import Record, Records, frozen, new_record
from spark_env.simulator.arrivals import Recording
from spark_env.simulator.spark import state as layout
from spark_env.simulator.spark.packing import SparkCatalogue
from spark_env.simulator.spark.pools import SchedulingMode, pool_queries
from spark_env.simulator.spark.state import SparkFixed, SparkSimulation
from spark_env.simulator.state import EVENT, EXECUTOR, NEVER
from spark_env.view.layout import NONE

_NO_BOUND_MS = NEVER // 2  # The clock is added to it.


def spark_simulation(shared: dict[str, Any], fixed: SparkFixed) -> SparkSimulation:
    """Add the driver's state to the fields that both rule sets have."""
    rows, slots = len(shared["hidden_state"]), np.zeros(fixed.slot_counts["slots"].max(), EXECUTOR)
    slots["stage"] = NONE
    target, most_executors = fixed.allocation["initial_executors"], fixed.allocation["max_executors"]
    return SparkSimulation(
        **shared,
        spark_fixed=fixed,
        executors=slots,
        # Each slot, task set and query has at most one event, and so have the slot counts.
        events=np.empty(len(slots) + rows + len(fixed.queries) + 1, EVENT),
        spark=new_record(layout.SPARK_ENGINE),
        driver=new_record(layout.DRIVER, first_queued=NONE, last_queued=NONE, first_spare=NONE),
        queries=np.zeros(len(fixed.queries), layout.QUERY),
        task_sets=np.zeros(rows, layout.TASK_SET),
        running_tasks=np.zeros(len(fixed.pools), np.int64),
        plan=np.empty(rows, np.int32),
        allocator=new_record(layout.ALLOCATOR, target=target, step=1, raise_ms=NEVER, due_ms=NEVER),
        dynamic_executors=np.zeros(most_executors, layout.DYNAMIC_EXECUTOR),
    )


def spark_fixed(
    catalogue: SparkCatalogue,
    jobs: NDArray[np.int64],
    cluster: Cluster,
    recording: Recording | None,
    mode: SchedulingMode,
) -> SparkFixed:
    """Gather what never changes. `jobs` says where the arrivals are in the catalogue."""
    slot_counts, *neighbours = (recording and recording.slot_counts) or [np.array([[0, cluster.exec_cap]])]
    if neighbours:
        raise ValueError("a simulation is of one driver; start each episode that split_by_driver gives")
    pooling = pool_queries(
        mode, [catalogue.pools[job] for job in jobs.tolist()], replays=recording is not None
    )
    queries = _arriving_queries(len(jobs), recording)
    queries["end_delay_ms"], queries["pool"] = catalogue.end_delay_ms[jobs], pooling.pool_of_query
    options = new_record(
        layout.SPARK_OPTIONS,
        order=pooling.order,
        max_wait_ms=cluster.max_wait or _NO_BOUND_MS,
        most_drawn_slots=cluster.exec_cap,
    )
    return frozen(
        SparkFixed(
            options=options,
            allocation=_allocation(cluster),
            queries=queries,
            task_set_templates=catalogue.task_sets,
            tasks=catalogue.tasks,
            slot_counts=slot_counts.ravel().view(layout.SLOT_COUNT),
            pools=pooling.pools,
        )
    )


def _arriving_queries(count: int, recording: Recording | None) -> Records:
    queries = np.zeros(count, layout.ARRIVING_QUERY)
    queries["follower"] = NONE
    if recording:
        queries["follower"], queries["gap_ms"] = recording.follower, recording.gap_ms
    by_clock = np.setdiff1d(np.arange(count), queries["follower"])
    queries["next_by_clock"][by_clock] = np.append(by_clock[1:], NONE)
    return queries


def _allocation(cluster: Cluster) -> Record:
    if not cluster.dynamic_allocation:
        return new_record(layout.ALLOCATION)
    settings, (most, slots) = read_allocation(cluster.allocation_settings), cluster.dynamic_executors
    fewest, initial = min(settings.min_executors, most), min(settings.initial_executors, most)
    capped = settings._replace(min_executors=fewest, max_executors=most, initial_executors=initial)
    startup_ms = cluster.executor_startup
    return new_record(
        layout.ALLOCATION, is_on=True, executor_slots=slots, startup_ms=startup_ms, **capped._asdict()
    )
