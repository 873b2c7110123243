"""The release's files can be opened, resumed, redrawn and replaced, and new ones keep their keys."""

import json
from pathlib import Path

import pytest

import decima
from tests.release.observed import output_of

PICTURES = {"jct_cdf.png", "dag.png"}
REPLAY = "--workload every_key.json --arrivals arrivals.csv --exec_mems 0.5 1"
RELEASED_POLICY = "--saved_model pretrained/multi_resource.npz"
EVALUATIONS = {
    "result": f"{REPLAY} --test_schemes dynamic_partition srpt learn {RELEASED_POLICY}",
    "capacity": "--workload imported.json --exec_cap 2 1 --num_exp 2 --test_schemes dynamic_partition srpt",
}


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def pictures_in(folder):
    return {path.name for path in Path(folder).glob("*.png") if path.read_bytes().startswith(b"\x89PNG")}


def test_a_log_imports_to_the_same_jobs():
    output_of("import spark.log --output again.json")
    released, again = (decima.load_workload(name).jobs for name in ("imported.json", "again.json"))
    assert [(job.name, job.arrival_ms, list(job.to_graph().edges)) for job in again] == [
        (job.name, job.arrival_ms, list(job.to_graph().edges)) for job in released
    ]
    assert read("again.json")["cluster"].items() >= read("imported.json")["cluster"].items()


def test_a_result_folder_is_redrawn():
    output_of("plot --result_folder result --window 0 5")
    by_episode = {f"{kind}_{episode}.png" for kind in ("gantt", "jobs_in_system") for episode in (3, 7)}
    assert pictures_in("result") >= PICTURES | by_episode


def test_a_capacity_folder_is_redrawn():
    output_of("plot --result_folder capacity")
    assert "capacity.png" in pictures_in("capacity")
    for size in (1, 2):
        assert pictures_in(f"capacity/exec_cap_{size}") >= PICTURES | {"gantt_0.png"}


def test_learning_curves_are_redrawn():
    output_of("plot --model_folder run")
    assert "learning_curves.png" in pictures_in("run")


@pytest.mark.parametrize("folder", EVALUATIONS)
def test_the_same_evaluation_replaces_its_results_with_the_same_figures(folder):
    released = read(f"{folder}/results.json")
    tables = {path: path.read_bytes() for path in Path(folder).rglob("jobs.csv")}
    for path in tables:
        path.write_bytes(tables[path].replace(b"\n", b"\r\n"))
    output_of(f"evaluate {EVALUATIONS[folder]} --canvs_visualization 0 --result_folder {folder}")
    again = read(f"{folder}/results.json")
    assert again.keys() >= released.keys()
    assert again.get("settings", {}).keys() >= released.get("settings", {}).keys()
    for scheme, figures in released["schemes"].items():
        del figures["difference_interval_s"]  # There need be none where nothing varied.
        assert {name: again["schemes"][scheme][name] for name in figures} == pytest.approx(figures)
    assert {path: path.read_bytes() for path in tables} == tables


def test_a_run_goes_on_from_its_saved_iteration():
    metrics = Path("run/metrics.jsonl")
    earlier, summary, config = metrics.read_text(), read("run/summary.json"), read("run/config.json")
    assert (summary["stop_reason"], summary["iterations"], summary["rl_iterations"]) == ("callback", 7, 3)
    output_of("train --resume --model_folder run --num_agents 1")

    assert metrics.read_text().startswith(earlier)
    lines = [json.loads(line) for line in metrics.read_text().splitlines()]
    assert [line["iteration"] for line in lines] == list(range(1, 11))
    assert lines[-1].keys() >= lines[5].keys()
    assert lines[-1]["jobs"] > lines[6]["jobs"]
    resumed = read("run/summary.json")
    assert resumed.keys() >= summary.keys()
    assert (resumed["stop_reason"], resumed["rl_iterations"]) == ("num_ep", 6)
    assert resumed["warm_start_jct_s"] == summary["warm_start_jct_s"]
    assert resumed["best_relative_cost"] <= min(-line.get("validation_reward", -1e9) for line in lines)
    settings = read("run/config.json")["settings"]
    assert len(settings.pop("mix")) == len(config["settings"].pop("mix"))
    assert settings.items() >= config["settings"].items()
    assert Path("run/model_ep_6.npz").exists()
