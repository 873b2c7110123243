"""Loads the workload that the settings name."""

from pathlib import Path

from spark_env.workload.families import generate_family
from spark_env.workload.generator import generate_workload
from spark_env.workload.jobs import Workload
from spark_env.workload.json_file import read_workload
from spark_env.workload.memory_requests import draw_memory
from spark_env.workload.settings import JobSource
from spark_env.workload.trace_folder import read_trace_folder

_SHIPPED = Path(__file__).parent


def load_workload(source: JobSource) -> Workload:
    if source.workload is not None:
        shipped = _SHIPPED / f"{source.workload}.json"
        workload = read_workload(
            shipped if shipped.is_file() and "/" not in source.workload else source.workload
        )
        workload.origin = source.workload
        return workload
    if source.family is not None:
        return generate_family(source.family, source.generator_seed)
    sizes = list(dict.fromkeys(source.tpch_size))
    queries = sorted(set(source.tpch_queries or range(1, source.tpch_num + 1)))
    if source.job_folder is not None:
        return draw_memory(read_trace_folder(source.job_folder, sizes, queries), source.generator_seed)
    return generate_workload(source.generator_seed, sizes, queries)
