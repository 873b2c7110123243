"""Jobs as DAGs of stages, and the places they come from."""

from spark_env.workload.generator import generate_workload
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.json_file import read_workload
from spark_env.workload.trace_folder import read_trace_folder

__all__ = ["Job", "Stage", "Workload", "generate_workload", "read_trace_folder", "read_workload"]
