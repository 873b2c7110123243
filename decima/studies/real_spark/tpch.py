"""The check on TPC-H, whose tasks do real work: its tables, queries and runs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from decima.studies.real_spark.runs import Launch, Run, Submission, local_settings
from decima.studies.real_spark.settings import SparkCheckOptions
from spark_env.support.errors import InputError, RunError

PROFILE, ALONE, FIFO, FAIR = "profile", "alone", "fifo", "fair"
LABEL = "tpch-q"
MISSING = "this needs Java 17 and the spark extra; in a clone of the project, pip install '.[spark]'"
_WARM_UP_PASSES = 2
SHARED_GAP_S = 1.0
SMALL_TABLES = {"spark.sql.shuffle.partitions": "16", "spark.sql.files.maxPartitionBytes": "8m"}


def tpch_launch(options: SparkCheckOptions) -> Launch:
    queries = tpch_queries(options.queries)
    alone = [[each] for each in queries]
    shared = [
        [
            each._replace(delay_s=place * SHARED_GAP_S)
            for place, each in enumerate(queries[first : first + options.at_once])
        ]
        for first in range(0, len(queries), options.at_once)
    ]
    runs = [
        Run(
            name,
            local_settings(options.slots, adaptive=options.adaptive, mode=mode) | SMALL_TABLES,
            groups,
            options.scale,
        )
        for name, mode, groups in (
            (PROFILE, "FIFO", alone),
            (ALONE, "FIFO", alone),
            (FIFO, "FIFO", shared),
            (FAIR, "FAIR", shared),
        )
    ]
    return Launch(runs, alone * _WARM_UP_PASSES)


def make_tables(scale: float, folder: Path) -> None:
    generator = shutil.which(
        "tpchgen-cli", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    if generator is None:
        raise InputError(MISSING)
    flags = ["parquet", "--scale-factor", str(scale), "--output-dir", str(folder)]
    done = subprocess.run([generator, *flags], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RunError(f"tpchgen-cli failed: {done.stderr.strip()}")


def tpch_queries(numbers: Sequence[int]) -> list[Submission]:
    try:
        import duckdb
    except ImportError:
        raise InputError(MISSING) from None
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    texts = dict(connection.sql("SELECT query_nr, query FROM tpch_queries()").fetchall())
    return [
        Submission(f"{LABEL}{each}", texts[each].strip().removesuffix(";")) for each in dict.fromkeys(numbers)
    ]
