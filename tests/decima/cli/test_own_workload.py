"""From a log to a table, as a Spark user goes."""

import json
from pathlib import Path

import pytest

import decima
from decima.cli import main
from spark_env.workload.json_file import workload_text
from tests.spark_env.importers.logs import two_jobs


@pytest.fixture(autouse=True)
def imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_jobs().write(tmp_path / "log")
    assert main(["import", "log", "--output", "jobs.json"]) == 0


def evaluate(flags):
    command = f"evaluate --workload jobs.json --canvs_visualization 0 --test_schemes fair learn {flags}"
    assert main(command.split()) == 0
    return json.loads(Path("results/results.json").read_text())


def test_an_import_never_overwrites_unasked(capsys):
    assert main(["import", "log", "--output", "jobs.json"]) == 2
    assert main(["import", "log", "--output", "log", "--overwrite"]) == 2
    assert "is one of the inputs" in capsys.readouterr().err


def test_several_sizes_give_a_capacity_table_and_plot(capsys):
    capacity = evaluate("--exec_cap 4 1")["capacity"]
    assert capacity["1"]["fair"]["mean_jct_s"] > capacity["4"]["fair"]["mean_jct_s"]
    assert "Capacity: mean" in capsys.readouterr().out
    picture = Path("results/capacity.png").read_bytes()
    assert main(["plot"]) == 0
    assert Path("results/capacity.png").read_bytes() == picture


def test_arrivals_are_replayed_sped_up_or_drawn():
    recorded = evaluate("")["offered_load"]
    assert recorded == pytest.approx(40 / (750 * 2))
    assert evaluate("--arrival_speed 3")["offered_load"] == pytest.approx(3 * recorded)
    assert evaluate("--load 0.4")["offered_load"] == pytest.approx(0.4, rel=0.15)


def test_an_import_ends_with_how_it_replays(capsys):
    assert main(["import", "log", "--output", "again.json"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[-4].startswith("Replayed as a script, each query after the one before: app")
    assert lines[-3].startswith("Replay error under the recorded mode: 0.0%")


def test_a_new_import_selects_sparks_rules_and_still_takes_the_other_rules_flags(capsys):
    assert main(["evaluate", "--workload", "jobs.json", "--canvs_visualization", "0", "--reoffer", "1"]) == 0
    results = json.loads(Path("results/results.json").read_text())
    assert (results["settings"]["rules"], list(results["schemes"])[:2]) == (
        "spark",
        ["spark_fifo", "spark_fair"],
    )
    assert "--reoffer can have no effect (the rules are Spark's)" in capsys.readouterr().err
    assert evaluate("--exec_group_num 1 1")["settings"]["rules"] == "decima"
    assert evaluate("--rules decima --moving_delay 500")["schemes"]["fair"]["mean_jct_s"] > 0.5


def test_results_under_sparks_rules_are_drawn_again_from_their_files():
    flags = (
        "--workload jobs.json --dynamic_allocation --exec_cap 1 --test_schemes spark_pools srpt --num_exp 1"
    )
    assert main(["evaluate", *flags.split()]) == 0
    picture = Path("results/gantt_0.png").read_bytes()
    assert main(["plot"]) == 0
    assert Path("results/gantt_0.png").read_bytes() == picture


def test_the_summary_counts_and_draws(capsys):
    assert main(["summary", "--workload", "jobs.json", "--job", "app-job-0"]) == 0
    assert "Jobs: 2   Stages: 3   Tasks: 5" in capsys.readouterr().out
    assert Path("results/dag_app-job-0.png").exists()


@pytest.mark.parametrize("factor", [0.002, 3600], ids=["milliseconds", "hours"])
def test_the_default_checkpoint_is_sensible_at_any_time_scale(factor):
    def scaled(stage):
        durations = {
            "task_ms": stage.task_ms,
            "first_task_ms": stage.first_task_ms,
            "cold_task_ms": stage.cold_task_ms,
        }
        durations = {
            kind: {level: samples * factor for level, samples in levels.items()}
            for kind, levels in durations.items()
        }
        return decima.Stage(stage.tasks, parents=stage.parents, **durations)

    jobs = [decima.Job(job.name, map(scaled, job.stages)) for job in decima.load_workload(tpch_num=8).jobs]
    Path("scaled.json").write_text(
        "".join(workload_text(decima.Workload(jobs, cluster={"exec_cap": 40, "moving_delay": 0})))
    )
    figures = decima.compare(["fair", "learn"], decima.load_workload("scaled.json"), num_exp=5).figures
    assert figures["learn"].mean_jct_s < figures["fair"].mean_jct_s
