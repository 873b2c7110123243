"""Whatever goes wrong with a setting, a file or the planner, the application goes on. These need .ci/live."""

import time

import pytest

import decima
from decima.studies.real_spark.plugged_in import children_with, is_plugged_in, planners
from tests.decima.spark.plugin.live import (
    in_full_set,
    needs_spark,
    race,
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
