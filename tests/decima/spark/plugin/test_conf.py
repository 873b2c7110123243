"""The settings and the command that prints them. A stand-in for the jar spares these tests Spark."""

import shlex
import shutil
import threading
from pathlib import Path

import pytest

import decima
from decima.cli import main
from decima.spark.plugin import conf, jar
from decima.spark.plugin.properties import PREFIX, plan_maker_of
from spark_env.workload.json_file import read_workload
from tests.helpers import ROOT
from tests.spark_env.simulator.spark.recorded import application, query, workload_of


@pytest.fixture(autouse=True)
def _without_spark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(conf, "spark_jars", lambda _: tmp_path)
    monkeypatch.setattr(conf, "plugin_jar", lambda _: tmp_path / "plugin.jar")


def test_a_workload_and_an_instance_reach_the_planner_through_files(capsys):
    class Own:
        def schedule(self, snapshot):
            return None

    workload = workload_of(query(application(2), 0, [100] * 3, fingerprint="abc"))
    settings = {
        name.removeprefix(PREFIX): value for name, value in decima.spark_conf(Own(), workload).items()
    }
    assert read_workload(settings["workload"]).jobs[0].spark.fingerprint == "abc"
    assert plan_maker_of({name: settings[name] for name in ("scheduler", "workload")}).running == {}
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
    with (jar.SOURCES / "PlannerProcess.scala").open("a") as source:
        source.write("// Changed.")
    paths.append(jar.plugin_jar(tmp_path))
    (tmp_path / "spark-core_2.13-9.0.0.jar").touch()
    paths.append(jar.plugin_jar(tmp_path))
    assert len(compiled) == len(set(paths)) == 3


def test_a_folder_that_is_not_spark_is_named(tmp_path):
    with pytest.raises(decima.InputError, match="not a Spark installation"):
        jar.spark_jars(str(tmp_path))
