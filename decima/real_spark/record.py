"""Runs TPC-H queries on Spark in local mode, and keeps the event logs."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from decima.options import SparkCheckOptions
from spark_env.errors import InputError, RunError

PROFILE, ALONE, FIFO, FAIR = "profile", "alone", "fifo", "fair"
LABEL = "tpch-q"
_WARM_UP_PASSES = 2
_SHARED_GAP_S = 1.0
_MISSING = "this needs Java 17 and the spark extra; in a clone of the project, pip install '.[spark]'"


def record(options: SparkCheckOptions, folder: Path) -> None:
    """Leave one application's log in each of the folders PROFILE, ALONE, FIFO and FAIR."""
    texts, tables = _query_texts(options.queries), _make_tables(options.scale, folder / "tables")
    # One JVM serves every session, so its compiler has warmed up before anything is measured.
    for name, passes in (("warm_up", _WARM_UP_PASSES), (PROFILE, 1), (ALONE, 1)):
        with _session(options, tables, folder / name, "FIFO") as spark:
            for query in [*texts] * passes:
                _run(spark, query, texts[query])
    for name in (FIFO, FAIR):
        with (
            _session(options, tables, folder / name, name.upper()) as spark,
            ThreadPoolExecutor(len(texts)) as threads,
        ):
            for first in range(0, len(texts), options.at_once):
                group = list(texts.items())[first : first + options.at_once]
                running = [
                    threads.submit(_run, spark, *each, n * _SHARED_GAP_S) for n, each in enumerate(group)
                ]
                for each in running:
                    each.result()


def _query_texts(queries: Sequence[int]) -> dict[int, str]:
    try:
        import duckdb
    except ImportError:
        raise InputError(_MISSING) from None
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    texts = dict(connection.sql("SELECT query_nr, query FROM tpch_queries()").fetchall())
    return {query: texts[query].strip().removesuffix(";") for query in queries}


def _make_tables(scale: float, folder: Path) -> list[Path]:
    generator = shutil.which(
        "tpchgen-cli", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    if generator is None or not (shutil.which("java") or "JAVA_HOME" in os.environ):
        raise InputError(_MISSING)
    flags = ["parquet", "--scale-factor", str(scale), "--output-dir", str(folder)]
    done = subprocess.run([generator, *flags], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RunError(f"tpchgen-cli failed: {done.stderr.strip()}")
    return sorted(folder.glob("*.parquet"))


@contextmanager
def _session(options: SparkCheckOptions, tables: list[Path], logs: Path, mode: str) -> Iterator[Any]:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.sql import SparkSession

    print(f"Running on Spark: {logs.name}")
    logs.mkdir()
    settings = {
        "spark.master": f"local[{options.slots}]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": logs.resolve().as_uri(),
        "spark.scheduler.mode": mode,
        "spark.sql.warehouse.dir": (logs.parent / "warehouse").resolve().as_uri(),
        "spark.sql.adaptive.enabled": str(options.adaptive).lower(),
        "spark.sql.shuffle.partitions": "16",
        "spark.sql.files.maxPartitionBytes": "8m",
        "spark.sql.codegen.cache.maxEntries": "5000",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    try:
        for table in tables:
            spark.read.parquet(str(table)).createOrReplaceTempView(table.stem)
        yield spark
    finally:
        spark.stop()


def _run(spark: Any, query: int, text: str, delay_s: float = 0) -> None:
    time.sleep(delay_s)
    # FAIR shares slots between pools, so each query gets its own.
    spark.sparkContext.setLocalProperty("spark.scheduler.pool", f"{LABEL}{query}")
    spark.sparkContext.setJobDescription(f"{LABEL}{query}")
    spark.sql(text).collect()
