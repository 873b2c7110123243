"""Spark's own retries, cancelling, barriers and speculation work under the plug-in. These need .ci/live."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import decima
from decima.studies.real_spark.plugged_in import children_with
from tests.decima.spark.plugin.live import (
    LIGHT_EXECUTORS,
    Queries,
    decisions,
    in_full_set,
    needs_spark,
    sleeping,
    wait_until,
)
from tests.decima.spark.plugin.test_live_faults import check_goes_on

pytestmark = [needs_spark, in_full_set]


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
    settings = LIGHT_EXECUTORS | {
        "spark.master": "local-cluster[2,1,1024]",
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
