"""Each command replaces its own output, and neither a user's edit nor what another command is writing."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from decima.cli import main, report, trace
from decima.evaluation import evaluating, importing
from decima.evaluation.plots import result_pictures, style
from decima.spark.report.report import Report
from decima.studies.benchmark import benchmarking
from decima.studies.benchmark.figure import Measured, MeasuredTable
from decima.studies.reproduce import reproducing
from decima.studies.reproduce.findings import Section
from tests.decima.evaluation.made_up import contents, evaluation_of
from tests.decima.spark.report.logs import script_log

JOBS = "--tpch_num 1 --tpch_size 2g --num_init_dags 1 --num_stream_dags 0"
EVALUATE = f"evaluate {JOBS} --test_schemes fair --num_exp 1 --canvs_visualization 0"
# Each command, a function in its long work, and the files that it writes.
COMMANDS = {
    f"{EVALUATE} --result_folder out": (
        evaluating,
        "evaluate",
        "out/results.json out/jobs.csv out/jct_cdf.png",
    ),
    f"{EVALUATE} --tables t.csv t.md t.tex": (evaluating, "evaluate", "t.csv t.md t.tex"),
    "plot --result_folder saved --picture_formats svg": (
        result_pictures,
        "draw_results",
        "saved/jct_cdf.svg",
    ),
    f"trace {JOBS} --scheduler fair --result_folder .": (trace, "Trace", "decisions.jsonl trace.json"),
    "report log": (report, "make_report", "report.html report.json"),
    "benchmark --parts episode --tpch_num 1 --output b.json": (benchmarking, "_measure", "b.json"),
    "reproduce --experiments search --result_folder .": (reproducing, "report_html", "report.html"),
    "import log --output jobs.json --overwrite": (importing, "import_paths", ""),
    "import log --overwrite": (importing, "replay", ""),
}


@pytest.fixture(autouse=True)
def _with_next_to_no_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figures = [Measured("a", 1, "s"), MeasuredTable("b", [["c"]])]
    monkeypatch.setitem(benchmarking._SPEED_PARTS, "episode", lambda _: figures)
    monkeypatch.setitem(reproducing._EXPERIMENTS, "search", lambda _: Section("", "", [], [], []))
    monkeypatch.setattr(report, "make_report", lambda *_: Report("answer", {"format": 1}, "<p>page</p>"))
    monkeypatch.setattr(result_pictures, "completion_cdf", lambda _: None)
    monkeypatch.setattr(style, "as_bytes", lambda *_: b"picture")
    evaluation_of(pictured=0).save("saved")
    script_log(tmp_path / "log")


@pytest.mark.parametrize("command", [command for command in COMMANDS if COMMANDS[command][2]])
def test_an_edit_stops_the_command_before_its_work(tmp_path, monkeypatch, capsys, command):
    module, work, names = COMMANDS[command]
    assert [main(command.split()), main(command.split())] == [0, 0]
    monkeypatch.setattr(module, work, lambda *_: pytest.fail("the work began"))
    for path in map(Path, names.split()):
        path.write_bytes((ours := path.read_bytes()) + b"% a caption\n")
        before = contents(tmp_path)
        assert main(command.split()) == 2
        assert f"{path}: would be overwritten, but it has been changed" in capsys.readouterr().err
        assert contents(tmp_path) == before
        path.write_bytes(ours)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_second_of_two_writers_is_told(tmp_path, monkeypatch, capsys, command):
    module, name, _ = COMMANDS[command]
    work, statuses = getattr(module, name), []
    elsewhere = ["--result_folder", "elsewhere"] if "--tables" in command else []

    def work_beside_another_writer(*arguments):
        monkeypatch.setattr(module, name, work)
        with ThreadPoolExecutor() as other:
            statuses.append(other.submit(main, [*command.split(), *elsewhere]).result())
        return work(*arguments)

    monkeypatch.setattr(module, name, work_beside_another_writer)
    assert [main(command.split()), *statuses] == [0, 2]
    assert "another command is writing it" in capsys.readouterr().err
    assert not [path for path in contents(tmp_path) if Path(path).name.startswith(".")]


def test_an_import_keeps_a_file_that_appeared_during_its_work(monkeypatch, capsys):
    import_paths = importing.import_paths

    def import_slowly(*arguments):
        Path("jobs.json").write_text("mine")
        return import_paths(*arguments)

    monkeypatch.setattr(importing, "import_paths", import_slowly)
    assert main(["import", "log", "--output", "jobs.json"]) == 2
    assert "jobs.json: already exists" in capsys.readouterr().err
    assert Path("jobs.json").read_text() == "mine"
