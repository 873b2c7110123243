"""The scenario seam: one typed spec from any edge, a record of what ran, and a note of what was unused."""

import json
import shlex
from pathlib import Path

import gymnasium
import pytest

import decima
from decima.cli import main
from decima.cli.flags import parse_flags
from decima.support.flag_text import scenario_flags
from decima.training.runs.resolving import resolve_run
from spark_env.scenario.reading import read_scenario
from spark_env.workload.json_file import workload_text
from tests.decima.test_api import Fifo
from tests.helpers import ROOT, chain

OWN = decima.Workload([decima.Job("a", chain(8, 2)), decima.Job("b", chain(4))], "my jobs")
QUICK = "--num_exp 2 --canvs_visualization 0 --num_init_dags 2"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("w.json").write_text("".join(workload_text(OWN)))


def test_flags_toml_and_keywords_give_one_spec():
    settings = {"workload": "tpch-local", "moving_delay": 7, "num_stream_dags": 4, "duration_noise": "none"}
    Path("m.toml").write_text("\n".join(f"{name} = {json.dumps(value)}" for name, value in settings.items()))
    spec, workload = read_scenario(settings)
    assert (spec.cluster.exec_cap, spec.cluster.moving_delay) == (workload.cluster["exec_cap"], 7)
    flags = parse_flags("evaluate", shlex.split(" ".join(scenario_flags(spec, workload))), "evaluate")
    from_flags = read_scenario(flags | {"exec_cap": flags["exec_cap"][0]})[0]
    assert from_flags.as_recorded() == spec.as_recorded() | {
        "stream_interval": pytest.approx(spec.traffic.stream_interval)
    }
    assert resolve_run({"model": "m.toml"}).config.scenario == spec
    assert gymnasium.make("SparkScheduling-v0", **settings).unwrapped.scenario.spec == spec


def test_results_record_the_workload_and_what_each_label_was():
    schedulers = {"one": "weighted_fair", "two": ROOT / "pretrained/reproduce/no_critic.npz", "three": Fifo()}
    decima.compare(schedulers, OWN, fair_alpha=0.5, num_exp=1, num_stream_dags=0).save("given")
    assert main(f"evaluate --workload w.json --test_schemes fair {QUICK}".split()) == 0
    given, from_file = (
        json.loads(Path(folder, "results.json").read_text()) for folder in ("given", "results")
    )

    assert given["workload"] == from_file["workload"] | {"origin": "my jobs"}
    synthetic = decima.compare(["fair"], num_exp=1, num_stream_dags=0, tpch_num=2).provenance
    assert synthetic.workload["fingerprint"] != given["workload"]["fingerprint"]
    assert [
        recorded["tpch_num"] for recorded in (given["settings"], from_file["settings"], synthetic.settings)
    ] == [
        None,
        None,
        2,
    ]
    one, two, three = given["schedulers"].values()
    assert "power of work" in one.pop("description")
    assert one == {"kind": "heuristic", "name": "weighted_fair", "parameters": {"alpha": 0.5}}
    assert (two["kind"], two["name"], len(two["fingerprint"])) == ("checkpoint", "no_critic", 16)
    assert three == {"kind": "python", "name": "tests.decima.test_api:Fifo"}


def test_a_run_records_a_workload_given_in_python_and_resumes_only_with_it():
    decima.train(OWN, model_folder="run", time_budget=0, num_agents=1, progress=False)
    config = json.loads(Path("run/config.json").read_text())
    assert (config["workload"]["origin"], config["settings"]["tpch_size"]) == ("my jobs", None)
    resume = {"model_folder": "run", "resume": True, "time_budget": 0, "num_agents": 1, "progress": False}
    with pytest.raises(
        decima.InputError, match=r"given in Python; go on with decima.train\(workload, resume"
    ):
        decima.train(**resume)
    with pytest.raises(decima.InputError, match="other jobs than synthetic"):
        decima.train(**resume, tpch_num=2)
    assert decima.train("w.json", **resume).stop_reason == "time_budget"


def noted(capsys):
    notes = [line for line in capsys.readouterr().err.splitlines() if "no effect" in line]
    assert len(notes) <= 1
    parts = notes[0].removeprefix("note: ").split("; ") if notes else []
    return {flag for part in parts for flag in part.partition(" can have")[0].split(", ")}


@pytest.mark.parametrize(
    ("effective", "unused"),
    [
        (
            "--workload w.json --test_schemes fair",
            "--tpch_size 2g --fair_alpha 1 --saved_model default --lr 1",
        ),
        ("--tpch_size 2g --test_schemes srpt", "--just_in_time_numbers 1 1 1 1 1 1 1 --tuning_jobs 5"),
        ("--tpch_queries 1 --test_schemes fair", "--tpch_num 3 --tune_srpt --pictured_episodes 1"),
        ("--workload w.json --exec_group_num 2 --test_schemes fair", "--exec_cap 9 --agent_timeout 3"),
        ("--workload w.json --num_stream_dags 0 --test_schemes fair", "--load 0.5 --level_mixing reference"),
        ("--tpch_num 1 --test_schemes fair", "--warmup_delay 5 --parameters srpt.log_cap=1"),
        ("--workload w.json --test_schemes just_in_time --srpt_numbers 1 1 1 1 1 1 1 --warmup_delay 5", ""),
        ("--tpch_num 1 --test_schemes weighted_fair learn --fair_alpha 1 --saved_model no_critic", ""),
    ],
)
def test_one_note_names_all_that_has_no_effect_and_it_has_none(capsys, effective, unused):
    def jobs_csv(flags):
        assert main(f"evaluate {QUICK} {flags}".split()) == 0
        return Path("results/jobs.csv").read_text()

    plain = jobs_csv(effective)
    assert noted(capsys) == set()
    assert jobs_csv(f"{effective} {unused}") == plain
    assert noted(capsys) == {word for word in unused.split() if word.startswith("--")}


def test_training_and_the_other_edges_note_them_too(capsys):
    resolve_run(
        {"workload": OWN, "tpch_num": 2, "early_stop": 1, "critic_lr": 0, "lambda_time": 5, "lr": 0.1}
    )
    assert noted(capsys) == {"--tpch_num", "--early_stop", "--lambda_time"}
    decima.compare(["fair"], OWN, fair_alpha=1, saved_model=None, num_exp=1)
    assert noted(capsys) == {"--fair_alpha"}
    assert main("summary --workload w.json --generator_seed 3 --result_folder x".split()) == 0  # noqa: SIM905
    assert noted(capsys) == {"--generator_seed", "--result_folder"}


def test_the_functions_note_unused_settings_as_the_commands_do(capsys):
    decima.load_workload("w.json", tpch_num=3)
    decima.simulate("fair", OWN, saved_model="none")
    decima.simulate("weighted_fair", OWN, fair_alpha=1, parameters=["weighted_fair.alpha=2"])
    notes = capsys.readouterr().err.splitlines()
    assert [note.split()[1] for note in notes] == ["--tpch_num", "--saved_model", "--fair_alpha"]
