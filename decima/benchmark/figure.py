"""What every part of the benchmark shares."""

from typing import NamedTuple

from spark_env.cluster import Cluster
from spark_env.config import Traffic

CLUSTER = Cluster(exec_cap=50, level_mixing="reference")
STREAM = Traffic(num_init_dags=1, num_stream_dags=200)


class Measured(NamedTuple):
    name: str
    value: float | str
    unit: str = ""
    target: str = ""


class Table(NamedTuple):
    name: str
    rows: list[list[str]]
