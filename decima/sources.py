"""Loads the workload that the settings name."""

from decima.config import JobSource
from spark_env.workload import Workload, generate_workload, read_trace_folder, read_workload


def load_workload(source: JobSource) -> Workload:
    if source.workload is not None:
        return read_workload(source.workload)
    sizes = list(dict.fromkeys(source.tpch_size))
    queries = sorted(set(source.tpch_queries or range(1, source.tpch_num + 1)))
    if source.job_folder is not None:
        return read_trace_folder(source.job_folder, sizes, queries)
    return generate_workload(source.generator_seed, sizes, queries)
