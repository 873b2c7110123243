"""The plug-in's order on real Spark. Only the first test and the tutorial's are part of every run."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import decima
from decima.cli import main
from decima.studies.real_spark.plugged_in import is_plugged_in, planners
from decima.studies.real_spark.predict import recorded
from tests.decima.spark.plugin.live import (
    LIGHT_EXECUTORS,
    Queries,
    decisions,
    in_full_set,
    needs_spark,
    race,
    sleeping,
    wait_until,
)
from tests.helpers import ROOT
from tests.manual import commands_in, files_in

pytestmark = needs_spark


def logging_to(folder):
    folder.mkdir()
    return {"spark.eventLog.enabled": "true", "spark.eventLog.dir": folder.as_uri()}


class NewestFirst:
    def schedule(self, snapshot):
        print("This must not end up among the answers.")
        return snapshot.candidates[-1], snapshot.offer


class OldestFirst:
    def schedule(self, snapshot):
        return snapshot.candidates[0], snapshot.offer


class Arrivals:
    """Serves the newest job, and writes down every job that it is shown."""

    def __init__(self, path):
        self.path = path

    def schedule(self, snapshot):
        with self.path.open("a") as file:
            file.writelines(f"{job.number}\n" for job in snapshot.jobs)
        return snapshot.candidates[-1], snapshot.offer


def test_a_shadow_run_changes_nothing_and_its_event_log_tells_the_planner_of_the_queries(jvm, tmp_path):
    shadow_log, log = tmp_path / "shadow.jsonl", tmp_path / "decisions.jsonl"
    conf = decima.spark_conf(shadow=True, decision_log=shadow_log)
    with jvm.session(conf | logging_to(tmp_path / "events")) as spark:
        assert (race(spark), planners(spark)) == ("large", [])
    assert {(line["shadow"], line["first"]["like"]) for line in decisions(shadow_log)} == {(True, None)}

    workload = recorded(tmp_path / "events")
    large, small = workload.jobs
    assert large.spark.fingerprint == small.spark.fingerprint
    with jvm.session(decima.spark_conf("sjf_cp", workload, decision_log=log)) as spark:
        assert race(spark) == "small"
        [planner] = planners(spark)
        assert planner.net_connections("all") == []
        assert not any("tensorflow" in mapping.path for mapping in planner.memory_maps())
    assert ("sjf_cp", small.name) in {(line["scheduler"], line["first"]["like"]) for line in decisions(log)}
    assert jvm.warnings == []
    wait_until(lambda: not planner.is_running(), "the planner's end")


@in_full_set
@pytest.mark.parametrize(
    ("scheduler", "first"),
    [
        ("srpt", "small"),
        ("learn", "small"),
        (NewestFirst, "small"),
        (OldestFirst(), "large"),
        ("spark_fair", "small"),
        ("spark_fifo", "large"),
    ],
    ids=["srpt", "learn", "class", "instance", "spark_fair", "spark_fifo"],
)
def test_every_kind_of_scheme_decides_the_order(jvm, scheduler, first):
    with jvm.session(decima.spark_conf(scheduler)) as spark:
        assert (race(spark), is_plugged_in(spark), jvm.warnings) == (first, True, [])


@in_full_set
def test_an_iterator_over_a_result_stays_one_query(jvm, tmp_path):
    def slowly():
        for row in spark.sql(sleeping(4, task_ms=300)).toLocalIterator():
            time.sleep(0.5 * (row.id % 250 == 249))

    conf = decima.spark_conf(Arrivals(tmp_path / "numbers"))
    with jvm.session(conf) as spark:
        queries = Queries(spark)
        queries.start("large", sleeping(60, task_ms=300))
        queries.start("iterator", slowly)
        queries.order()
    assert len(set((tmp_path / "numbers").read_text().splitlines())) == 2


@in_full_set
def test_threads_that_kept_the_root_of_an_ended_execution_run_queries_of_their_own(jvm, tmp_path):
    def with_old_root():
        spark.sparkContext.setLocalProperty("spark.sql.execution.root.id", "123456")
        spark.sql(sleeping(20)).collect()

    with jvm.session(decima.spark_conf(Arrivals(tmp_path / "numbers"))) as spark:
        queries = Queries(spark)
        for name in ("first", "second"):
            queries.start(name, with_old_root)
        queries.order()
    assert len(set((tmp_path / "numbers").read_text().splitlines())) == 2


@in_full_set
def test_rdd_jobs_are_ordered_too(jvm, tmp_path):
    def job(tasks):
        pairs = spark.sparkContext.range(0, tasks, 1, tasks).map(
            lambda number: (time.sleep(0.2) or number % 2, 1)
        )
        assert pairs.reduceByKey(int.__add__, 2).collectAsMap() == {0: tasks // 2, 1: tasks // 2}

    with jvm.session(decima.spark_conf("srpt", decision_log=tmp_path / "log")) as spark:
        queries = Queries(spark)
        queries.start("large", lambda: job(60))
        queries.start("small", lambda: job(4))
        assert (queries.order(), jvm.warnings) == (["small", "large"], [])
    assert "job-1" in {line["first"]["query"] for line in decisions(tmp_path / "log")}


@in_full_set
@pytest.mark.parametrize("adaptive", ["true", "false"])
def test_results_are_the_same_and_queries_are_known_again_with_other_literals(jvm, tmp_path, adaptive):
    def results(spark, least):
        join = (
            "SELECT a.id % 7 AS k, count(*) AS n, sum(b.id) AS s "
            f"FROM ({sleeping(8, 6)}) a JOIN ({sleeping(5)}) b ON a.id = b.id "
            f"WHERE a.id > {least} AND a.id < (SELECT max(id) FROM ({sleeping(3)})) GROUP BY 1"
        )
        found, queries = {}, Queries(spark)
        queries.start(
            "write", lambda: spark.sql(join).write.mode("overwrite").parquet(str(tmp_path / "table"))
        )
        queries.start("sort", lambda: found.update(sort=spark.sql(f"{join} ORDER BY 1").collect()))
        queries.start("chain", sleeping(30, 9, 7))
        queries.order()
        return found | {"write": sorted(spark.read.parquet(str(tmp_path / "table")).collect())}

    settings = {"spark.sql.adaptive.enabled": adaptive, "spark.sql.shuffle.partitions": "4"}
    with jvm.session(settings | logging_to(tmp_path / "events")) as spark:
        results(spark, 500)
    with jvm.session(settings) as spark:
        expected = results(spark, 10)
    assert len(expected["sort"]) == 7
    conf = decima.spark_conf("learn", recorded(tmp_path / "events"), decision_log=tmp_path / "log")
    with jvm.session(settings | conf) as spark:
        assert (results(spark, 10), is_plugged_in(spark), jvm.warnings) == (expected, True, [])
    firsts = [line["first"] for line in decisions(tmp_path / "log")]
    known = {line["query"] for line in firsts if line["like"]}
    assert len(known) >= 2
    assert known == {line["query"] for line in firsts}


@in_full_set
@pytest.mark.parametrize(("max_wait", "times_out"), [(None, False), (0, True)])
def test_the_bound_on_waiting_keeps_a_broadcast_from_timing_out(jvm, max_wait, times_out):
    settings = {"spark.sql.adaptive.enabled": "false", "spark.sql.broadcastTimeout": "10"}
    broadcast = f"SELECT /*+ BROADCAST(b) */ id FROM range(0, 1000, 1, 2) a JOIN ({sleeping(8)}) b USING (id)"
    with jvm.session(decima.spark_conf(OldestFirst, max_wait=max_wait) | settings) as spark:
        queries = Queries(spark)
        large = queries.start("large", sleeping(60, task_ms=500))
        error = queries.start("broadcast", broadcast).exception()
        assert "Could not execute broadcast in 10" in str(error) if times_out else error is None
        large.result()
        assert queries.ended == ["broadcast"] * (not times_out) + ["large"]


@in_full_set
def test_declared_pools_keep_their_shares_and_all_else_is_ours_to_order(jvm, tmp_path):
    pools = tmp_path / "pools.xml"
    pools.write_text('<allocations><pool name="etl"><weight>6</weight></pool></allocations>')
    settings = {
        "spark.master": "local[8]",
        "spark.scheduler.mode": "FAIR",
        "spark.scheduler.allocation.file": pools.as_uri(),
    }
    with jvm.session(decima.spark_conf(NewestFirst) | settings) as spark:
        queries, tracker = Queries(spark), spark.sparkContext.statusTracker()
        for name, pool in (("old etl", "etl"), ("new etl", "etl"), ("old", "one"), ("new", "another")):
            queries.start(name, sleeping(400, task_ms=400), pool)

        def running(name):
            [job] = tracker.getJobIdsForGroup(name)
            return tracker.getStageInfo(tracker.getJobInfo(job).stageIds[0]).numActiveTasks

        # FAIR itself would give 6, 0, 1 and 1.
        wait_until(
            lambda: list(map(running, ("old etl", "new etl", "old", "new"))) == [0, 6, 0, 2], "the shares"
        )
        names = {
            pool.name()
            for pool in spark._jvm.scala.collection.JavaConverters.seqAsJavaList(
                spark._jsc.sc().getAllPools()
            )
        }
        assert (names, jvm.warnings) == ({"etl", "default", "one", "another"}, [])
        spark.sparkContext.cancelAllJobs()


@in_full_set
def test_pools_made_on_the_fly_are_ours_to_order(jvm):
    with jvm.session(decima.spark_conf(OldestFirst) | {"spark.scheduler.mode": "FAIR"}) as spark:
        queries = Queries(spark)
        queries.start("large", sleeping(60), "one")
        queries.start("small", sleeping(8, task_ms=200), "another")
        assert queries.order() == ["large", "small"]


@in_full_set
def test_the_slots_of_other_resource_profiles_count(jvm, tmp_path):
    from pyspark.resource import ExecutorResourceRequests, ResourceProfileBuilder

    settings = LIGHT_EXECUTORS | {
        "spark.master": "local-cluster[1,3,2048]",
        "spark.executor.cores": "1",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.maxExecutors": "1",
    }
    with jvm.session(decima.spark_conf(decision_log=tmp_path / "log") | settings) as spark:
        profile = ResourceProfileBuilder().require(ExecutorResourceRequests().cores(2).memory("512m")).build
        queries, numbers = Queries(spark), spark.sparkContext.range(0, 500, 1, 500)
        queries.start("wide", lambda: numbers.map(time.sleep).withResources(profile).count())
        queries.start("usual", sleeping(500, task_ms=500))
        wait_until(lambda: any(line["slots"] == 3 for line in decisions(tmp_path / "log")), "all three slots")
        spark.sparkContext.cancelAllJobs()


def test_the_plug_ins_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def app(*arguments):
        path = os.pathsep.join([str(ROOT), *sys.path])
        environment = os.environ | {"PYTHONPATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
        return subprocess.check_output([sys.executable, "app.py", *arguments], env=environment, text=True)

    def shortened(code):
        root_pool = "print(spark._jsc.sc().taskScheduler().rootPool().getClass().getName())\n"
        return code.replace("TASK_MS = 1000", "TASK_MS = 20").replace(
            "spark.stop()", f"{root_pool}spark.stop()"
        )

    Path("app.py").write_text(shortened(files_in("spark/plugin_tutorial")["app.py"]))
    assert "decima" not in app("fair")
    for command in commands_in("spark/plugin_tutorial"):
        assert main(command) == 0
    assert Path("report.html").is_file()
    assert re.search(r"Mean query time .*\n.*decima\.OrderedRoot", app("decima"))
