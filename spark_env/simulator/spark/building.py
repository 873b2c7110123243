"""Builds what a simulation needs under Spark's rules, beyond what both rule sets share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.allocation import read_allocation
from spark_env.cluster.settings import Cluster
from spark_env.jit import Record, Records, new_record
from spark_env.simulator.spark import state as layout
from spark_env.simulator.spark.packing import SparkCatalogue
from spark_env.simulator.spark.pools import SchedulingMode, pool_queries
from spark_env.simulator.spark.recording import Recording
from spark_env.simulator.spark.state import SparkSimulation
from spark_env.simulator.state import EVENT, EXECUTOR, NEVER
from spark_env.view.layout import NONE

_NO_BOUND_MS = NEVER // 2  # The clock is added to it.


def spark_simulation(
    shared: dict[str, Any],
    catalogue: SparkCatalogue,
    jobs_and_rows: tuple[NDArray[np.int64], NDArray[np.int64]],
    cluster: Cluster,
    recording: Recording | None,
    mode: SchedulingMode,
) -> SparkSimulation:
    """`jobs_and_rows` says where in the catalogue the episode's jobs and their stages are."""
    jobs, rows = jobs_and_rows
    queries = _queries(shared["arrivals"], recording)
    queries["end_delay_ms"] = catalogue.end_delay_ms[jobs]
    slot_counts = (np.array([[0, cluster.exec_cap]]),)
    if recording and recording.slot_counts:
        slot_counts, queries["driver"] = recording.slot_counts, recording.application  # type: ignore[assignment]
    recorded_pools = [catalogue.pools[job] for job in jobs.tolist()]
    pooling = pool_queries(mode, recorded_pools, queries["driver"].tolist(), replays=recording is not None)
    queries["pool"] = pooling.pool_of_query
    most_slots, allocator = sum(int(each[:, 1].max()) for each in slot_counts), _allocator(cluster)
    spark = new_record(
        layout.SPARK_ENGINE,
        order=pooling.order,
        max_wait_ms=cluster.max_wait or _NO_BOUND_MS,
        first_due=NONE,
        first_spare_slot=NONE,
        most_drawn_slots=cluster.exec_cap,
    )
    slots = np.zeros(most_slots, EXECUTOR)
    slots["stage"] = NONE
    return SparkSimulation(
        **shared | {"hidden_state": np.zeros_like(shared["hidden_state"])},
        executors=slots,
        events=np.empty(most_slots + len(rows) + 2 * len(slot_counts) + len(jobs), EVENT),
        spark=spark,
        queries=queries,
        arriving_sets=catalogue.task_sets.take(rows),
        arriving_hidden_state=shared["hidden_state"],
        task_sets=np.zeros(len(rows), layout.TASK_SET),
        tasks=catalogue.tasks,
        drivers=_drivers([len(each) for each in slot_counts], queries),
        slot_counts=np.concatenate(slot_counts).view(layout.SLOT_COUNT).reshape(-1),
        pools=pooling.pools,
        plan=np.empty(len(rows), np.int32),
        allocator=allocator,
        dynamic_executors=np.zeros(allocator["max_executors"], layout.DYNAMIC_EXECUTOR),
    )


def _queries(arrivals: Records, recording: Recording | None) -> Records:
    queries = np.zeros(len(arrivals), layout.QUERY)
    queries["first_set"] = np.cumsum(arrivals["unfinished_stages"]) - arrivals["unfinished_stages"]
    queries["follower"], queries["gap_ms"] = (
        (recording.follower, recording.gap_ms) if recording else (NONE, 0)
    )
    by_clock = np.setdiff1d(np.arange(len(queries)), queries["follower"])
    queries["next_by_clock"][by_clock] = np.append(by_clock[1:], NONE)
    return queries


def _drivers(slot_counts_of_each: list[int], queries: Records) -> Records:
    drivers = np.zeros(len(slot_counts_of_each), layout.DRIVER)
    drivers["first_queued"] = drivers["last_queued"] = NONE
    drivers["end_count"] = np.cumsum(slot_counts_of_each)
    drivers["next_count"] = drivers["end_count"] - slot_counts_of_each
    drivers["unfinished_queries"] = np.bincount(queries["driver"])
    return drivers


def _allocator(cluster: Cluster) -> Record:
    if not cluster.dynamic_allocation:
        return new_record(layout.ALLOCATOR, raise_ms=NEVER, due_ms=NEVER)
    settings, (most, size) = read_allocation(cluster.allocation_settings), cluster.dynamic_executors
    return new_record(
        layout.ALLOCATOR,
        is_on=True,
        min_executors=min(settings.min_executors, most),
        max_executors=most,
        target=min(settings.initial_executors, most),
        ratio=settings.ratio,
        backlog_ms=settings.backlog_ms,
        sustained_backlog_ms=settings.sustained_backlog_ms,
        idle_ms=settings.idle_ms,
        executor_slots=size,
        startup_ms=cluster.executor_startup,
        step=1,
        raise_ms=NEVER,
        due_ms=NEVER,
    )
