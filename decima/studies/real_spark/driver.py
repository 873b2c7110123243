"""The process that drives Spark through one launch. Everything listens on loopback."""

import os
import pickle
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from decima.studies.real_spark.plugged_in import MemorySampler, is_plugged_in, plugin_settings
from decima.studies.real_spark.record import making
from decima.studies.real_spark.runs import DECISIONS, TABLES, Launch, Run, Submission
from decima.studies.real_spark.spark_home import SETTINGS, environment
from spark_env.support.errors import RunError


def drive(launch: Launch, folder: Path, staging: Path, scratch: Path) -> None:
    os.chdir(scratch)
    os.environ.update(environment(scratch))
    if launch.warm_up:
        _run(launch.runs[0]._replace(groups=launch.warm_up, plugin=None), folder, {})
    for run in launch.runs:
        with making(folder / run.name, run, staging) as logs:
            settings = plugin_settings(run.plugin, folder, logs) if run.plugin else {}
            if launch.samples_memory:
                _run(run, folder, settings, MemorySampler(logs, len(run.groups)))
            else:
                logged = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": logs.as_uri()}
                _run(run, folder, settings | logged)
            if run.plugin and not ((logs / DECISIONS).is_file() and (logs / DECISIONS).stat().st_size):
                raise RunError(
                    f"{run.name}: the plug-in made no plan, so the run would measure Spark's order"
                )


def _run(
    run: Run,
    folder: Path,
    more_settings: Mapping[str, str],
    after_group: Callable[[Any], None] = lambda _: None,
) -> None:
    settings = {**SETTINGS, **run.settings, **more_settings}
    spark = SparkSession.builder.appName(run.name).config(map=settings).getOrCreate()
    try:
        if run.tpch_scale is not None:
            for table in sorted((folder / TABLES).glob("*.parquet")):
                spark.read.parquet(str(table)).createOrReplaceTempView(table.stem)
        with ThreadPoolExecutor(max(map(len, run.groups))) as threads:
            for group in run.groups:
                start_s = time.monotonic()
                running = []
                for query in group:
                    time.sleep(max(0, start_s + query.delay_s - time.monotonic()))
                    running.append(threads.submit(_ask, spark, query))
                for future in running:
                    future.result()
                after_group(spark)
        if run.plugin and not is_plugged_in(spark):
            raise RunError("the plug-in gave way to Spark's own order during the run")
    finally:
        spark.stop()


def _ask(spark: Any, query: Submission) -> None:
    # FAIR shares slots between pools, so each query gets its own.
    spark.sparkContext.setLocalProperty("spark.scheduler.pool", query.label)
    spark.sparkContext.setLocalProperty("spark.decima.weight", query.weight and str(query.weight))
    spark.sparkContext.setJobDescription(query.label)
    spark.sql(query.sql).collect()


if __name__ == "__main__":
    drive(*pickle.load(sys.stdin.buffer))
