"""Whatever goes wrong, the application goes on. These need .ci/live."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import decima
from decima.cli import main
from decima.spark.plugin import jar
from decima.studies.real_spark.plugged_in import children_with, is_plugged_in, planners
from tests.decima.spark.plugin.live import (
    Queries,
    decisions,
    in_full_set,
    needs_spark,
    race,
    sleeping,
    wait_until,
)
from tests.decima.spark.plugin.test_live import OldestFirst

pytestmark = [needs_spark, in_full_set]
OWN_ORDER = "WARN decima Decima leaves the order of tasks to Spark: "
JARS_ORDER = "WARN decima Decima orders by least remaining work: the planner "


class Raises:
    def schedule(self, snapshot):
        raise KeyError("my own fault")


class TooGenerous:
    def schedule(self, snapshot):
        return snapshot.candidates[0], snapshot.offer + 1


class Slow:
    def schedule(self, snapshot):
        time.sleep(0.6)
        return snapshot.candidates[0], snapshot.offer


def check_gave_way(jvm, spark, cause, to=OWN_ORDER):
    wait_until(lambda: race(spark) == ("large" if to == OWN_ORDER else "small") and jvm.warnings, "a warning")
    assert jvm.warnings[0].startswith(to)
    assert cause in jvm.warnings[0]
    assert is_plugged_in(spark) == (to != OWN_ORDER)


def check_goes_on(jvm, spark):
    assert (race(spark), is_plugged_in(spark), jvm.warnings) == ("small", True, [])


@pytest.mark.parametrize(
    ("name", "value", "cause", "to"),
    [
        ("python", "/no/such/python", "could not be started", JARS_ORDER),
        ("scheduler", "mine:Missing", "no module mine", JARS_ORDER),
        (
            "workload",
            "/no/such/workload.json",
            "/no/such/workload.json: No such file",
            "WARN decima Decima goes on",
        ),
        ("memoryFile", "/no/such/memory.json", "its folder is missing", "WARN decima Decima cannot keep"),
        ("memoryFile", "s3a://me:secret@lake/memory", "the driver's machine, not 's3a://...'", OWN_ORDER),
        ("maxWait", "soon", "spark.decima.maxWait must be a time such as 30s, not 'soon'", OWN_ORDER),
        ("shadows", "true", "did you mean shadow?", OWN_ORDER),
    ],
)
def test_something_that_is_missing_or_misspelt(jvm, name, value, cause, to):
    with jvm.session(decima.spark_conf("sjf_cp") | {f"spark.decima.{name}": value}, waits=False) as spark:
        check_gave_way(jvm, spark, cause, to)
        assert len(jvm.warnings) == 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'No module named decima' >&2; exit 1", "has ended with status 1. No module named decima"),
        ("while read line; do echo nonsense; done", "not a plan: nonsense"),
        ("""while read line; do echo '{"plan": [["0.0", 0]]}'; done""", "not a plan"),
        ("""while read line; do echo '{"plan": [["99.0", 1]]}'; done""", "99.0, which was not waiting"),
    ],
)
def test_a_planner_that_is_not_ours(jvm, tmp_path, script, cause):
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    with jvm.session(decima.spark_conf("fair") | {"spark.decima.python": str(python)}, waits=False) as spark:
        check_gave_way(jvm, spark, cause, JARS_ORDER)


@pytest.mark.parametrize(
    ("scheduler", "cause"),
    [
        (Raises, "raised KeyError"),
        (TooGenerous, "cannot give 3 executors"),
        (Slow, "not answered within 300 ms"),
    ],
)
def test_a_scheduler_that_is_wrong_or_slow(jvm, scheduler, cause):
    with jvm.session(decima.spark_conf(scheduler) | {"spark.decima.timeout": "300ms"}) as spark:
        check_gave_way(jvm, spark, cause, JARS_ORDER)


def test_a_planner_that_is_killed_is_started_again_three_times(jvm):
    def started(times):
        wait_until(lambda: len(jvm.logged("INFO decima Decima's planner is ready")) == times, "a planner")
        return planners(spark)[0]

    with jvm.session(decima.spark_conf(OldestFirst)) as spark:
        race(spark, meanwhile=started(1).kill)
        started(2)
        assert race(spark) == "large"
        for times in (2, 3, 4):
            started(times).kill()
        wait_until(lambda: len(jvm.warnings) == 4, "the last warning")
        check_gave_way(jvm, spark, "has ended with status 137. It is started again (1 of 3)", JARS_ORDER)
        assert (jvm.warnings[3].endswith("It is not started again"), planners(spark)) == (True, [])


def test_a_planner_that_is_frozen_mid_run_counts_again_once_it_thaws(jvm):
    with jvm.session(decima.spark_conf(OldestFirst)) as spark:
        [planner] = planners(spark)
        race(spark, meanwhile=planner.suspend)
        check_gave_way(jvm, spark, "not answered within 2000 ms", JARS_ORDER)
        planner.resume()
        assert (race(spark), len(jvm.warnings)) == ("large", 1)


def test_no_offer_waits_for_a_frozen_planner_whose_pipe_is_full(jvm, tmp_path):
    # The greeting has every setting, and so is more than a pipe holds.
    settings = {"spark.decima.timeout": "1h", "spark.decima.parameters": "x" * 200_000}
    (python := tmp_path / "python").write_text("#!/bin/sh\nexec sleep 600\n")
    python.chmod(0o755)
    settings["spark.decima.python"] = str(python)
    with jvm.session(decima.spark_conf("fair") | settings, waits=False) as spark:
        check_goes_on(jvm, spark)
        [planner] = children_with(spark.sparkContext._gateway.proc.pid, "600")
    wait_until(lambda: not planner.is_running(), "the planner's end")


def test_a_decision_log_that_cannot_be_written_stops_only_the_log(jvm, tmp_path):
    conf = decima.spark_conf(decision_log=tmp_path / "log")
    (tmp_path / "log").write_text("my notes")
    with jvm.session(conf) as spark:
        assert race(spark) == "small"
    [warning] = jvm.warnings
    assert "logs no more decisions" in warning
    assert (tmp_path / "log").read_text() == "my notes"


def test_a_retry_does_not_wait_behind_smaller_queries(jvm, tmp_path):
    def fails_when_told(rows):
        from pyspark import TaskContext

        if TaskContext.get().partitionId() > 0:
            time.sleep(1)
            return rows
        while not (tmp_path / "fail").exists():
            time.sleep(0.05)
        raise KeyError(f"attempt {TaskContext.get().attemptNumber()}")

    conf = decima.spark_conf(max_wait=0, decision_log=tmp_path / "log")
    with jvm.session(conf | {"spark.master": "local[2,2]"}) as spark:
        queries, numbers = Queries(spark), spark.sparkContext.range(0, 2000, 1, 2000)
        large = queries.start("large", lambda: numbers.mapPartitions(fails_when_told).sum())
        queries.start("small", sleeping(60, task_ms=500))
        wait_until(lambda: len(decisions(tmp_path / "log")) > 3, "a plan with the small query first")
        (tmp_path / "fail").touch()
        assert "attempt 1" in str(large.exception())
        [job] = spark.sparkContext.statusTracker().getJobIdsForGroup("small")
        [stage] = spark.sparkContext.statusTracker().getJobInfo(job).stageIds
        assert spark.sparkContext.statusTracker().getStageInfo(stage).numCompletedTasks < 40
        spark.sparkContext.cancelJobGroup("small")


def test_a_task_set_with_nothing_to_launch_is_offered_no_slot(jvm):
    with jvm.session(decima.spark_conf("spark_fair")) as spark:
        queries, scheduler = Queries(spark), spark._jsc.sc().taskScheduler()
        queries.start(
            "cancelled", lambda: spark.sparkContext.range(0, 9, 1, 9).foreach(lambda _: time.sleep(9))
        )
        queries.start("waiting", sleeping(40, task_ms=500))
        wait_until(lambda: scheduler.rootPool().getSortedTaskSetQueue().size() == 2, "both task sets")
        zombie = scheduler.rootPool().getSortedTaskSetQueue().head()
        getattr(zombie, "isZombie_$eq")(True)
        assert scheduler.rootPool().getSortedTaskSetQueue().size() == 1
        spark.sparkContext.cancelAllJobs()


def test_retried_tasks_failed_stages_and_cancelled_jobs(jvm, tmp_path):
    def fails_once(rows):
        from pyspark import TaskContext

        assert TaskContext.get().attemptNumber() > 0
        return rows

    def retried():
        assert spark.sparkContext.range(0, 6, 1, 6).mapPartitions(fails_once).sum() == 15

    conf = decima.spark_conf(decision_log=tmp_path / "log")
    with jvm.session(conf | {"spark.master": "local[2,3]"}) as spark:
        queries = Queries(spark)
        cancelled = queries.start("cancelled", sleeping(900, 5, task_ms=300))
        failed = queries.start("failed", f"SELECT raise_error('on purpose') FROM ({sleeping(4, 4)})")
        queries.start("retried", retried).result()
        assert "on purpose" in str(failed.exception())
        spark.sparkContext.cancelJobGroup("cancelled")
        assert "cancelled" in str(cancelled.exception())
        check_goes_on(jvm, spark)
    assert decisions(tmp_path / "log")[-1]["queries"] == 2


@pytest.fixture
def cluster(jvm, tmp_path):
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.executor.memory": "512m",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.speculation": "true",
        "spark.speculation.quantile": "0.5",
        "spark.speculation.efficiency.enabled": "false",
        "spark.locality.wait": "0",
    }
    with jvm.session(decima.spark_conf(decision_log=tmp_path / "log") | settings) as spark:
        wait_until(lambda: spark._jsc.sc().getExecutorIds().size() == 2, "two executors")
        yield spark
        check_goes_on(jvm, spark)


def test_a_lost_executor_makes_a_stage_run_again(cluster, tmp_path):
    queries, tracker = Queries(cluster), cluster.sparkContext.statusTracker()
    queries.start("large", sleeping(200))
    queries.start("chain", sleeping(6, 12, task_ms=500))
    wait_until(lambda: len(tracker.getJobIdsForGroup("chain")) == 2, "the second stage")
    children_with(cluster.sparkContext._gateway.proc.pid, "--executor-id")[0].kill()
    assert sorted(queries.order()) == ["chain", "large"]
    planned = {stage for line in decisions(tmp_path / "log") for _, stage, _ in line["plan"]}
    assert any(not stage.endswith(".0") for stage in planned)


def test_a_barrier_stage(cluster):
    def meets(rows):
        from pyspark import BarrierTaskContext

        BarrierTaskContext.get().barrier()
        return rows

    def barrier():
        assert cluster.sparkContext.range(0, 4, 1, 2).barrier().mapPartitions(meets).collect() == [0, 1, 2, 3]

    queries = Queries(cluster)
    queries.start("large", sleeping(40))
    queries.start("barrier", barrier)
    assert sorted(queries.order()) == ["barrier", "large"]


def test_a_speculative_copy_overtakes_a_straggler(cluster, tmp_path):
    def attempts(rows):
        from pyspark import TaskContext

        task = TaskContext.get()
        time.sleep(600 if (task.partitionId(), task.attemptNumber()) == (0, 0) else 0.1)
        return [task.attemptNumber()]

    def straggler():
        assert cluster.sparkContext.range(0, 8, 1, 8).mapPartitions(attempts).collect()[0] == 1

    with worker_on_another_host(cluster, tmp_path):
        queries = Queries(cluster)
        queries.start("large", sleeping(100))
        queries.start("straggler", straggler)
        assert sorted(queries.order()) == ["large", "straggler"]


@contextmanager
def worker_on_another_host(spark, folder):
    """Spark starts no copy of a task on the host that runs it, so this adds a second loopback address."""
    backend, host = spark._jsc.sc().schedulerBackend(), "127.0.0.2"
    masters = backend.getClass().getDeclaredField("masters")
    masters.setAccessible(True)
    command = [Path(os.environ["SPARK_HOME"], "bin", "spark-class"), "org.apache.spark.deploy.worker.Worker"]
    flags = [
        "--host",
        host,
        "--cores",
        "1",
        "--webui-port",
        "0",
        "--work-dir",
        folder,
        masters.get(backend)[0],
    ]
    with subprocess.Popen([*command, *flags], env=os.environ | {"SPARK_LOCAL_IP": host}) as worker:
        try:
            wait_until(lambda: backend.getExecutorIds().size() == 3, "a third executor")
            yield
        finally:
            worker.terminate()


APPLICATION = """
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
print("sum", spark.sparkContext.range(0, 10, 1, 4).sum(), flush=True)
if sys.argv[1:]:
    spark.sparkContext.range(0, 1).foreach(lambda _: __import__("time").sleep(600))
"""


def submit(jvm, tmp_path, flags, *arguments):
    (tmp_path / "application.py").write_text(APPLICATION)
    settings = [
        word
        for name, value in jvm.settings.items()
        if name != "spark.plugins"
        for word in ("--conf", f"{name}={value}")
    ]
    command = [
        Path(os.environ["SPARK_HOME"], "bin", "spark-submit"),
        *settings,
        *flags,
        "application.py",
        *arguments,
    ]
    jvm.forget_log()
    quiet = os.environ | {"PYTHONWARNINGS": "ignore"}  # spark-submit would print them among the results.
    return subprocess.Popen(
        command, cwd=tmp_path, env=quiet, stdout=subprocess.PIPE, text=True, start_new_session=True
    )


def printed(capsys, *flags):
    assert main(["spark_conf", "--scheduler", "fair", *flags]) == 0
    return capsys.readouterr().out


def test_a_driver_that_is_killed_leaves_no_planner(jvm, tmp_path, capsys):
    (tmp_path / "spark-defaults.conf").write_text(printed(capsys))
    with submit(jvm, tmp_path, ["--properties-file", "spark-defaults.conf"], "stay") as driver:
        try:
            assert driver.stdout.readline() == "sum 45\n"
            wait_until(lambda: jvm.logged("INFO decima Decima's planner is ready"), "a planner")
            [planner] = children_with(driver.pid, "decima.spark.plugin.planner")
            driver.kill()
            wait_until(
                lambda: not planner.is_running() or planner.status() == psutil.STATUS_ZOMBIE, "its end"
            )
        finally:
            os.killpg(driver.pid, signal.SIGKILL)


def check_internals_are_refused(jvm, tmp_path, flags, cause):
    with submit(jvm, tmp_path, shlex.split(flags)) as driver:
        assert (driver.stdout.read(), driver.wait()) == ("sum 45\n", 0)
    [warning] = jvm.warnings
    assert warning.startswith(f"{OWN_ORDER}this Spark's internals are not as the plug-in expects")
    assert cause in warning


@pytest.mark.parametrize(
    ("source", "ours", "theirs", "cause"),
    [
        ("Installation", 'Field("rootPool")', 'Field("renamed")', "NoSuchFieldException"),
        ("TrackedTaskSet", "copiesRunning", "renamed", "ClassNotFoundException"),
        ("QueryTracker", "offers += 1", 'throw new NoSuchMethodError("in an offer")', "in an offer"),
    ],
    ids=["a field is gone", "it does not compile", "an offer fails"],
)
def test_internals_that_have_changed(jvm, tmp_path, capsys, monkeypatch, source, ours, theirs, cause):
    """We cannot change Spark, so the plug-in is made to expect something else."""
    monkeypatch.setattr(jar, "SOURCES", shutil.copytree(jar.SOURCES, tmp_path / "scala"))
    [path] = jar.SOURCES.rglob(f"{source}.scala")
    path.write_text(path.read_text().replace(ours, theirs))
    check_internals_are_refused(jvm, tmp_path, printed(capsys, "--syntax", "submit"), cause)


@pytest.mark.skipif("DECIMA_OTHER_SPARK" not in os.environ, reason="needs a Spark of another major version")
def test_a_jar_that_was_made_for_another_spark(jvm, tmp_path, capsys):
    flags = printed(capsys, "--syntax", "submit", "--spark_home", os.environ["DECIMA_OTHER_SPARK"])
    check_internals_are_refused(jvm, tmp_path, flags, "Error")
