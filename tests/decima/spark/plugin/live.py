"""Real Spark in the tests' own process, on loopback. One JVM serves many sessions."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from decima.studies.real_spark.sleeping import Reads, SleepingStage
from decima.studies.real_spark.spark_home import has_spark

needs_spark = pytest.mark.skipif(not has_spark(), reason="needs Java and the spark extra")
in_full_set = pytest.mark.skipif(
    not os.environ.get("DECIMA_LIVE"), reason="run .ci/live for the full live set"
)
ROWS = list(range(1000))
LIGHT_EXECUTORS = {
    "spark.executor.memory": "512m",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
}
_LOGGING = """
rootLogger.level = error
rootLogger.appenderRef.file.ref = file
logger.decima.name = decima
logger.decima.level = info
appender.file.type = File
appender.file.name = file
appender.file.fileName = {path}
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = %p %c %m%n
"""


def sleeping(*tasks_of_stages, task_ms=100):
    """SQL for a chain of stages, which gives ROWS."""
    stage = None
    for tasks in tasks_of_stages:
        stage = SleepingStage(
            Reads.SHUFFLE if stage else Reads.SCAN, (task_ms,) * tasks, (stage,) * bool(stage)
        )
    return stage.sql


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, f"it never happened: {what}"
        time.sleep(0.02)
    return found


def decisions(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


class Jvm:
    def __init__(self, folder):
        from decima.studies.real_spark.spark_home import SETTINGS, environment

        self._log, logging = folder / "driver.log", folder / "log4j2.properties"
        self._log.touch()
        self._earlier_lines = 0
        logging.write_text(_LOGGING.format(path=self._log))
        self.environment = environment(folder) | {"PYSPARK_PYTHON": sys.executable}
        # A session must undo whatever the first one set, as the JVM keeps that.
        self.settings = {name: value for name, value in SETTINGS.items() if name != "spark.log.level"} | {
            "spark.driver.memory": "1g",
            "spark.driver.extraJavaOptions": f"-XX:TieredStopAtLevel=1 -Dlog4j2.configurationFile={logging}",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.sql.codegen.wholeStage": "false",
            "spark.master": "local[2]",
            "spark.plugins": "",
            "spark.eventLog.enabled": "false",
        }

    @contextmanager
    def session(self, conf, *, waits=True):
        from pyspark import SparkConf, SparkContext
        from pyspark.sql import SparkSession

        self.forget_log()
        spark = SparkSession.builder.config(map=self.settings | conf).getOrCreate()
        try:
            if waits and conf.get("spark.decima.python"):
                wait_until(lambda: self.logged("INFO decima Decima's planner is ready"), "a planner")
            yield spark
        finally:
            spark.stop()
            for name, _ in SparkConf().getAll():
                if name in conf and name not in self.settings:
                    SparkContext._jvm.java.lang.System.clearProperty(name)

    def forget_log(self):
        self._earlier_lines = len(self._log.read_text().splitlines())

    def logged(self, start):
        return [
            line
            for line in self._log.read_text().splitlines()[self._earlier_lines :]
            if line.startswith(start)
        ]

    @property
    def warnings(self):
        return self.logged("WARN decima")

    def stop(self):
        from pyspark import SparkContext

        if gateway := SparkContext._gateway:
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
            SparkContext._gateway = SparkContext._jvm = None


class Queries:
    """Runs queries side by side. Each starts once the one before it has a Spark job."""

    def __init__(self, spark):
        self.spark, self.ended, self._threads, self._running = spark, [], ThreadPoolExecutor(16), {}

    def start(self, name, query, pool=None):
        """`query` is SQL that gives ROWS, or a function."""
        jobs_of = self.spark.sparkContext.statusTracker().getJobIdsForGroup
        earlier = set(jobs_of(name))  # A session may have had a query of that name before.
        self._running[name] = running = self._threads.submit(self._run, name, query, pool)
        wait_until(lambda: set(jobs_of(name)) - earlier or running.done(), f"a job of {name}")
        return running

    def order(self):
        for future in self._running.values():
            future.result(timeout=180)
        return self.ended

    def _run(self, name, query, pool):
        self.spark.sparkContext.setJobGroup(name, name, interruptOnCancel=True)
        self.spark.sparkContext.setLocalProperty("spark.scheduler.pool", pool)
        if callable(query):
            query()
        else:
            assert sorted(row.id for row in self.spark.sql(query).collect()) == ROWS
        self.ended.append(name)


def race(spark, meanwhile=lambda: None):
    """Which ends first of a large query and a small one that comes after it. Under FIFO it is the large."""
    queries = Queries(spark)
    large, small = spark.sql(sleeping(50)), spark.sql(sleeping(6, task_ms=200))
    for frame in (large, small):
        frame._jdf.queryExecution().executedPlan()
    queries.start("large", lambda: check_rows(large))
    queries.start("small", lambda: check_rows(small))
    meanwhile()
    return queries.order()[0]


def check_rows(frame):
    assert sorted(row.id for row in frame.collect()) == ROWS
