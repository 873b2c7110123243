"""Loads the workload that the settings name, and the settings that follow from it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spark_env.cluster import Cluster
from spark_env.config import JobSource, Pace
from spark_env.errors import InputError
from spark_env.settings import section_from
from spark_env.workload import Workload, generate_workload, read_trace_folder, read_workload
from spark_env.workload.memory import draw_memory

_SHIPPED = Path(__file__).parent / "workload"
# Recorded jobs are often sparse, and a scheduler has little to decide on an idle cluster.
_LOAD_FOR_RECORDED_JOBS = 0.6


def load_workload(source: JobSource) -> Workload:
    if source.workload is not None:
        shipped = _SHIPPED / f"{source.workload}.json"
        workload = read_workload(
            shipped if shipped.is_file() and "/" not in source.workload else source.workload
        )
        workload.origin = source.workload
        return workload
    sizes = list(dict.fromkeys(source.tpch_size))
    queries = sorted(set(source.tpch_queries or range(1, source.tpch_num + 1)))
    if source.job_folder is not None:
        return draw_memory(read_trace_folder(source.job_folder, sizes, queries), source.generator_seed)
    return generate_workload(source.generator_seed, sizes, queries)


def with_workload_settings(values: Mapping[str, Any], workload: Workload) -> dict[str, Any]:
    """Let the workload's recorded cluster supply defaults, and turn a load into an interval."""
    filled = workload.cluster | dict(values)
    load = section_from(Pace, values).load
    if load is not None and "stream_interval" in values:
        raise InputError("give load or stream_interval, not both")
    if load is None and workload.is_recorded and "stream_interval" not in values:
        load = _LOAD_FOR_RECORDED_JOBS
    if load is not None:
        filled["stream_interval"] = workload.mean_work_ms / (load * section_from(Cluster, filled).exec_cap)
    return filled


def recorded_settings(workload: Workload) -> list[str]:
    """The settings whose defaults this workload changes."""
    return [*workload.cluster, *["stream_interval"] * workload.is_recorded]
