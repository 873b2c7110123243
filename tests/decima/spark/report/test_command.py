"""The command's files, its refusals and what it keeps private."""

import json
import shutil

import pytest

import decima
from decima.cli import main
from decima.spark.report.target import Target, read_target
from decima.spark.report.wording import duration
from decima.studies.benchmark.event_log import MadeUpStage, write_event_log
from tests.decima.spark.report.logs import blocked_log, query, script_log, stage
from tests.helpers import ROOT, run_python


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_writes_the_page_and_the_figures_that_python_gives(tmp_path, capsys):
    log = script_log(tmp_path / "log")
    report = decima.report(log, target="p95=30s", price=0.05)
    assert list(tmp_path.iterdir()) == [log]
    for _ in range(2):  # It replaces its own files.
        assert (
            main(["report", "log", "--output", "out/r.html", "--target", "p95=30s", "--price", "0.05"]) == 0
        )
        assert capsys.readouterr().out == f"{report}\n\nWrote out/r.html and out/r.json\n"
    assert (tmp_path / "out" / "r.html").read_text(encoding="utf-8") == report.html
    assert json.loads((tmp_path / "out" / "r.json").read_text()) == report.figures
    assert report.figures["format"] == 1
    manual = (ROOT / "docs" / "spark" / "report.md").read_text(encoding="utf-8")
    assert [key for key in report.figures if f"`{key}`" not in manual] == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target 30s", "target must be like p95=30s, not '30s'"),
        ("--target p95=soon", "target must be like p95=30s"),
        ("--target p95=-3s", "target must be like p95=30s"),
        ("--target p95=0s", "target's time must be above 0"),
        ("--target p101=3s", "at most 100, not 'p101'"),
        ("--price $0.05", "price must be a finite number, not '$0.05'"),
        ("--price -1", "price must be at least 0"),
        ("--output report.json", "must end in .html"),
        ("--output s3://bucket/report.html", "must be a file on this machine"),
        ("--output mine.html", "mine.html: would be overwritten"),
        ("--output data.html", "data.json: would be overwritten"),
        ("--output missing.html", "missing.json: is one of the inputs"),
        ("--pool_file mine.html", "mine.html: it declares no pool"),
        ("", "missing.json: No such file"),
    ],
)
def test_bad_flags_are_refused_before_any_log_is_read(tmp_path, capsys, flags, message):
    mine = {"mine.html": "<p>decima report</p>", "data.json": '{"format": 1}'}
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    assert main(["report", "missing.json", *flags.split()]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == mine


def test_inputs_without_a_spark_query_are_refused(tmp_path):
    (tmp_path / "batch_task.csv").write_text("M1,2,j_1,1,Terminated,10,20,100,0.5\n")
    for logs, message in (
        ("batch_task.csv", "needs Spark event logs"),
        (write_event_log(tmp_path / "log", [], 1, 1), r"all were left out \(an application with no jobs\)"),
        ([], "takes the path of an event log"),
        (decima.Workload([decima.Job("job", [decima.Stage(1, 1)])]), "takes the path of an event log"),
    ):
        with pytest.raises(decima.InputError, match=message):
            decima.report(logs)


def test_no_sql_or_path_appears_without_keep_names(tmp_path):
    folder = tmp_path / "secret-folder"
    folder.mkdir()
    log = blocked_log(folder / "secret-log", description="SELECT secret FROM hdfs://secret-host/t")
    shutil.copy(log, folder / "secret-copy")
    (folder / "secret-notes.txt").write_text("secret")
    (folder / "secret-damaged").write_text('{"Event": "secret"}\nsecret\n{"Event": "secret"}\n')
    cut = script_log(folder / "secret-cut", application="application_2")
    cut.write_bytes(cut.read_bytes()[:-20])
    report = decima.report(folder)
    assert "secret" not in report.html + json.dumps(report.figures) + report.answer
    assert "stops in the middle of a line" in report.html
    assert "Files that are copies, unreadable or not event logs: 3" in report.html
    named = decima.report(folder, keep_names=True).html
    assert all(words in named for words in ("SELECT secret FROM", "secret-notes.txt", "secret-cut stops"))


@pytest.mark.parametrize(
    "queries",
    [
        [query(0, MadeUpStage([0]))],
        [query(0, stage(1, 0.001)), query(0, stage(1, 0.001))],
        [query(0, *(stage(2, 1, [number - 1] * bool(number)) for number in range(300)))],
    ],
    ids=["instant", "tiny", "deep"],
)
@pytest.mark.parametrize("settings", [{}, {"target": "total=1ms", "price": 0}])
def test_extreme_logs_give_a_small_page_and_valid_json(tmp_path, queries, settings):
    report = decima.report(write_event_log(tmp_path / "log", queries, 1, 1), output="r.html", **settings)
    assert json.loads((tmp_path / "r.json").read_text())["trust"]["replay_error"] == 0
    assert len(report.html) < 150_000


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("p95=30s", Target("p95", 30)),
        ("P99.9 <= 1.5min", Target("p99.9", 90)),
        ("median=500ms", Target("median", 0.5)),
        ("total=2h", Target("total", 7200)),
        ("mean=12", Target("mean", 12)),
    ],
)
def test_targets_are_read(text, target):
    assert read_target(text) == target


def test_times_are_written_as_people_say_them():
    times = {0: "0 s", 0.012: "0.012 s", 61.24: "61.2 s", 119.7: "2 min", 205: "3 min 25 s", 3599.8: "1 h"}
    assert {time_s: duration(time_s) for time_s in times} == times


def test_decima_report_stays_the_function():
    assert run_python("import decima.cli.report, decima; print(decima.report.__module__)") == "decima.api"
