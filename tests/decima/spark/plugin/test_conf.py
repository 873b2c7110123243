"""The settings and the command that prints them. A stand-in for the jar spares these tests Spark."""

import os
import shlex
import shutil
import threading
from pathlib import Path

import pytest

import decima
from decima.cli import main
from decima.schedulers.settings import SchemeOptions
from decima.spark.plugin import conf, jar
from decima.spark.plugin.conf import PREFIX
from decima.spark.plugin.live_schedulers import named_scheme
from spark_env.workload.json_file import read_workload
from tests.helpers import ROOT
from tests.spark_env.simulator.spark.recorded import application, query, workload_of


@pytest.fixture(autouse=True)
def _without_spark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(conf, "_given_before", set())
    monkeypatch.setattr(conf, "spark_jars", lambda _: tmp_path)
    monkeypatch.setattr(conf, "plugin_jar", lambda _: tmp_path / "plugin.jar")


def test_a_workload_and_an_instance_reach_the_driver_through_files(capsys):
    class Own:
        def schedule(self, snapshot):
            return None

    workload = workload_of(query(application(2), 0, [100] * 3, fingerprint="abc"))
    settings = {
        name.removeprefix(PREFIX): value for name, value in decima.spark_conf(Own(), workload).items()
    }
    assert read_workload(settings["workload"]).jobs[0].spark.fingerprint == "abc"
    assert type(named_scheme(settings["scheduler"], SchemeOptions()).instance()).__name__ == "Own"
    assert capsys.readouterr().err == ""


def test_both_syntaxes_give_the_same_settings_with_paths_that_hold_anywhere(capsys):
    name = "it's a\\b é.jsonl"
    expected = decima.spark_conf("srpt", decision_log=name, max_wait=5000, shadow=True)
    assert [expected[PREFIX + key] for key in ("decisionLog", "maxWait", "shadow")] == [
        str(Path.cwd() / name),
        "5000ms",
        "true",
    ]
    flags = ["spark_conf", "--scheduler", "srpt", "--decision_log", name, "--max_wait", "5000", "--shadow"]
    assert main([*flags, "--syntax", "submit"]) == 0
    assert dict(pair.split("=", 1) for pair in shlex.split(capsys.readouterr().out)[1::2]) == expected
    assert main(flags) == 0
    lines = [line.partition(" ") for line in capsys.readouterr().out.splitlines()]
    assert {key: value.strip().replace("\\u005c", "\\") for key, _, value in lines} == expected


@pytest.mark.parametrize(
    ("flags", "scheduler"),
    [
        ("", "learning_srpt"),
        ("--scheduler srpt", "learning_srpt"),
        ("--scheduler srpt --parameters srpt.log_cap=3", "srpt"),
        ("--saved_model general", "learn"),
    ],
)
def test_python_is_named_only_where_a_planner_is_needed(capsys, flags, scheduler):
    assert main(["spark_conf", "--syntax", "submit", *flags.split()]) == 0
    printed = dict(pair.split("=", 1) for pair in shlex.split(capsys.readouterr().out)[1::2])
    assert printed[f"{PREFIX}scheduler"] == scheduler
    assert (f"{PREFIX}python" in printed) == (scheduler != "learning_srpt")


def test_it_leaves_an_operators_settings_alone_and_takes_back_only_its_own():
    def ours(**settings):
        return {
            name.removeprefix(PREFIX): value
            for name, value in decima.spark_conf(**settings).items()
            if PREFIX in name
        }

    assert ours() == {"scheduler": "learning_srpt"}
    assert ours(shadow=True) == {"scheduler": "learning_srpt", "shadow": "true"}
    assert ours() == {"scheduler": "learning_srpt", "shadow": ""}


def test_the_jar_is_written_for_all_to_read_and_replaces_only_our_own(tmp_path):
    earlier_mask = os.umask(0o077)
    try:
        for version in (b"old", b"new"):
            Path("plugin.jar").write_bytes(version)
            listed = decima.spark_conf(jar="opt/lib/decima.jar")["spark.jars"]
    finally:
        os.umask(earlier_mask)
    path = tmp_path / "opt/lib/decima.jar"
    assert (listed.split(",")[-1], path.read_bytes()) == (path.as_uri(), b"new")
    assert [part.stat().st_mode & 0o777 for part in (path, *path.parents[:2])] == [0o644, 0o755, 0o755]
    Path("mine.jar").write_text("mine")
    with pytest.raises(decima.InputError, match="would be overwritten"):
        decima.spark_conf(jar="mine.jar")


def test_what_can_have_no_effect_is_noted(capsys):
    decima.spark_conf("srpt", ROOT / "tests/release/v0_1/imported.json", saved_model="default")
    notes = capsys.readouterr().err
    assert "--saved_model can have no effect" in notes
    assert "no job has the fingerprint of a SQL plan" in notes


class Locked:
    def __init__(self):
        self.lock = threading.Lock()

    def schedule(self, snapshot):
        return None


@pytest.mark.parametrize(
    ("scheduler", "settings", "cause"),
    [
        ("sprt", {}, "unknown scheme 'sprt'"),
        ("spark_pools", {}, "needs no plug-in"),
        (object(), {}, "a scheduler needs a method schedule"),
        (Locked(), {}, "cannot be copied to the planner's process"),
        ("learn", {"saved_model": "nowhere"}, "nowhere: no such checkpoint"),
        ("srpt", {"workload": "missing.json"}, "missing.json: No such file"),
        ("srpt", {"parameters": ["srpt.cap=1"]}, "unknown parameter"),
        ("srpt", {"decision_log": "notes"}, "notes: is not a decision log"),
        ("srpt", {"decision_log": "no/log"}, "its folder does not exist"),
        ("srpt", {"shadows": True}, "did you mean shadow"),
    ],
)
def test_bad_input_is_refused_before_spark_starts(scheduler, settings, cause):
    Path("notes").write_text("mine")
    with pytest.raises(decima.InputError, match=cause):
        decima.spark_conf(scheduler, **settings)


def test_the_jar_is_compiled_again_only_for_a_changed_source_or_another_spark(tmp_path, monkeypatch):
    compiled = []
    monkeypatch.setattr(jar, "_jar", lambda *_: compiled.append(None) or b"jar")
    monkeypatch.setattr(jar, "SOURCES", shutil.copytree(jar.SOURCES, tmp_path / "scala"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    paths = [jar.plugin_jar(tmp_path), jar.plugin_jar(tmp_path)]
    with (jar.SOURCES / "planner/PlannerProcess.scala").open("a") as source:
        source.write("// Changed.")
    paths.append(jar.plugin_jar(tmp_path))
    (tmp_path / "spark-core_2.13-9.0.0.jar").touch()
    paths.append(jar.plugin_jar(tmp_path))
    assert len(compiled) == len(set(paths)) == 3


def test_a_folder_that_is_not_spark_is_named(tmp_path):
    with pytest.raises(decima.InputError, match="not a Spark installation"):
        jar.spark_jars(str(tmp_path))
