"""A driver of its own under spark-submit is killed, or meets other internals. These need .ci/live."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from decima.cli import main
from decima.spark.plugin import jar
from decima.studies.real_spark.plugged_in import children_with
from tests.decima.spark.plugin.live import (
    in_full_set,
    needs_spark,
    wait_until,
)
from tests.decima.spark.plugin.test_live_faults import OWN_ORDER

pytestmark = [needs_spark, in_full_set]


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
