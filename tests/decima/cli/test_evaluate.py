import csv
import json

import pytest

from decima.cli import run_script

AWKWARD_NAME = '=SUM(A1) $\\frac{$ ../"x",\r\0 日本'


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stages = [{"tasks": 4, "task_ms": 1000, "name": "$a_$"}, {"parents": [0], "tasks": 1, "task_ms": 500}]
    (tmp_path / "w.json").write_text(
        json.dumps({"format": 1, "jobs": [{"name": AWKWARD_NAME, "stages": stages}]})
    )
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(7, 60_000, AWKWARD_NAME), (7, 0, AWKWARD_NAME), (3, 5, AWKWARD_NAME)]
        csv.writer(file).writerows([("episode", "arrival_ms", "job"), *rows])
    return ["--workload", "w.json", "--arrivals", "a.csv", "--exec_cap", "2", "--warmup_delay", "0"]


def test_no_flags_give_a_table_and_plots(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run_script("evaluate", []) == 0
    assert "synthetic" in capsys.readouterr().out
    schemes = json.loads((tmp_path / "results" / "results.json").read_text())["schemes"]
    assert "tuned_heuristic" in schemes
    assert min(schemes, key=lambda name: schemes[name]["mean_jct_s"]) == "learn"
    drawn = {path.stem for path in tmp_path.glob("results/*.png")}
    assert drawn == {"jct_cdf", "dag", "gantt_0", "gantt_1", "jobs_in_system_0", "jobs_in_system_1"}


def test_replayed_arrivals_give_the_worked_result(own_files, tmp_path):
    assert (
        run_script("evaluate", [*own_files, "--test-schemes", "spark_fifo", "--canvs_visualization", "0"])
        == 0
    )
    with (tmp_path / "results" / "jobs.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["scheme", "episode", "job", "name", "arrival_ms", "completion_ms"]
    # 2 s of travel, two waves of 1 s, and the last task.
    expected = [("3", "0", "5", "4505"), ("7", "0", "0", "4500"), ("7", "1", "60000", "64500")]
    assert rows == [
        ["spark_fifo", episode, job, f"'{AWKWARD_NAME}", *times] for episode, job, *times in expected
    ]
    figures = json.loads((tmp_path / "results" / "results.json").read_text())["schemes"]["spark_fifo"]
    assert (figures["mean_jct_s"], figures["p99_jct_s"], figures["makespan_s"]) == (4.5, 4.5, 34.5)
    assert [path.name for path in tmp_path.glob("results/*.png")] == ["jct_cdf.png"]


def test_plot_redraws_the_same_pictures_from_saved_results(own_files, tmp_path):
    assert run_script("evaluate", own_files) == 0
    before = {path: path.read_bytes() for path in tmp_path.glob("results/*.png")}
    for path in before:
        path.unlink()
    assert run_script("plot", []) == 0
    assert len(before) == 6
    assert {path: path.read_bytes() for path in tmp_path.glob("results/*.png")} == before


def test_a_jobs_name_stays_text_in_a_file_name(own_files, tmp_path):
    assert run_script("plot", ["--workload", "w.json", "--job", AWKWARD_NAME]) == 0
    assert [path.parent for path in tmp_path.rglob("*.png")] == [tmp_path / "results"]


def test_overload_is_warned_of(tmp_path, capsys):
    flags = [
        "--exec_cap",
        "10",
        "--num_exp",
        "2",
        "--canvs_visualization",
        "0",
        "--result_folder",
        str(tmp_path),
    ]
    assert run_script("evaluate", [*flags, "--test_schemes", "fair"]) == 0
    output = capsys.readouterr().out
    assert "cannot keep up" in output and "does not keep up under fair" in output


def test_flags_that_replayed_arrivals_overrule_get_a_note(own_files, capsys):
    flags = ["--test_schemes", "fair", "--canvs_visualization", "0", "--num_init_dags", "3"]
    assert run_script("evaluate", [*own_files, *flags]) == 0
    assert "--num_init_dags can have no effect" in capsys.readouterr().err
