"""Labels, groups of seeds, sweeps of load, other objectives and a user's tunable class."""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest

import decima
from decima.cli import main
from decima.policy.checkpoint import find_checkpoint, load_checkpoint, save_checkpoint
from decima.schedulers.python_scheme import PythonScheme

SMALL = "--tpch_size 2g 10g --tpch_num 4 --exec_cap 8 --num_init_dags 4 --num_stream_dags 4"
HERE = "tests.decima.cli.test_many_runs"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluated(flags):
    assert main(f"evaluate {SMALL} --num_exp 4 --canvs_visualization 0 {flags}".split()) == 0
    return json.loads(Path("results/results.json").read_text())


def write_run(folder, seed):
    """The pretrained policy, with its weights shaken."""
    Path(folder).mkdir(parents=True)
    Path(folder, "config.json").write_text(
        json.dumps({"format": 1, "settings": {"seed": seed}, "options": {}})
    )
    Path(folder, "summary.json").write_text(json.dumps({"format": 1, "stop_reason": "converged"}))
    checkpoint = load_checkpoint(find_checkpoint("default"))
    checkpoint.policy.weights[:] *= np.random.default_rng(seed).normal(1, 0.3, len(checkpoint.policy.weights))
    save_checkpoint(Path(folder, "best.npz"), checkpoint)


def test_checkpoints_and_groups_of_seeds_share_one_table(capsys):
    for seed in (1, 2, 10):
        write_run(f"runs/g/seed_{seed}", seed)
    schemes = "srpt g=runs/g a=runs/g/seed_1 b=runs/g/seed_2/best.npz shipped=default learn again=srpt"
    results = evaluated(f"--test_schemes {schemes} --canvs_visualization 1 --pictured_episodes 1")
    assert "g (3 seeds)" in capsys.readouterr().out
    rows, seeds = results["schemes"], results["seeds"]["g"]
    assert list(rows) == ["srpt", "g", "a", "b", "shipped", "learn", "again"] and results["format"] == 2
    assert list(seeds) == ["g/seed_1", "g/seed_2", "g/seed_10"]
    mean = {name: row["mean_jct_s"] for name, row in (rows | seeds).items()}
    assert mean["a"] == mean["g/seed_1"] != mean["b"] == mean["g/seed_2"]
    assert (mean["shipped"], mean["again"]) == (mean["learn"], mean["srpt"])
    assert mean["g"] == pytest.approx(np.mean([mean[seed] for seed in seeds]))
    assert main(["plot"]) == 0


def test_a_sweep_of_load_has_the_figures_of_each_load(capsys):
    swept = evaluated("--test_schemes fair srpt --load 0.9 0.3")
    assert "\n30% " in capsys.readouterr().out and Path("results/loads.png").is_file()
    assert main(["plot"]) == 0
    assert evaluated("--test_schemes fair srpt --load 0.3")["schemes"] == swept["loads"]["0.3"]
    assert swept["schemes"] == swept["loads"]["0.9"] and not list(Path("results").glob("load*"))


def test_the_table_and_the_winner_follow_the_objective(capsys):
    flags = "--test_schemes srpt weighted_srpt --job_weights 1 100 --num_exp 30 --load 0.9"
    by_mean, by_weight = (
        evaluated(f"{flags} --learn_obj {objective}")["schemes"] for objective in ("mean", "Weighted")
    )
    assert [row["behind_best"] for rows in (by_mean, by_weight) for row in rows.values()] == [
        False,
        True,
        True,
        False,
    ]
    assert (
        by_mean["srpt"]["weighted_jct_s"] == by_weight["srpt"]["cost"]
        and by_mean["srpt"]["late_share"] is None
    )
    assert "weighted mean against srpt" in capsys.readouterr().out


class Wrong(decima.SumOverJobs):
    def job_cost(self, outcome, job, age_ms):
        return age_ms * outcome.deadline_ms[job]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate --test_schemes a=default a=general", "two schemes have the label 'a'"),
        ("evaluate --test_schemes =default", "expected label=CHECKPOINT"),
        ("evaluate --test_schemes a=runs/none", "no such checkpoint"),
        ("evaluate --exec_cap 5 9 --load 0.1 0.2", "not of both"),
        ("evaluate --learn_obj deadline", "needs jobs that have a deadline_ms"),
        ("evaluate --learn_obj median", "learn_obj must be one of mean"),
        ("evaluate --tables table.txt", "must end in"),
        ("train --learn_obj weighted", "as with --job_weights"),
        ("train --learn_obj pathlib:Path", "an objective is a subclass"),
        (f"train {SMALL} --learn_obj {HERE}:Wrong", "not a finite number"),
        ("tune --test_schemes examples.my_scheduler:SmallestFirst", "no parameter to tune"),
        ("sweep --vary lrr=1,2", "did you mean lr?"),
        ("sweep --vary lr=0.1,fast", "lr must be a finite number"),
        ("sweep --vary seed=1,2", "seeds go in --seeds"),
        ("sweep --vary lr=1,2 --lr 3", "lr is varied"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_bad_input_is_named_before_any_run_begins(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err and not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "reader"),
    [
        ("train --learn_obj weighted", "learn_obj weighted"),
        ("train --learn_obj slowdown", "the policy's urgency block"),
        ("sweep", "the results"),
        ("train", "the results"),
    ],
)
def test_no_run_begins_that_would_use_a_malformed_weight(arguments, reader, capsys):
    stages = [{"tasks": 1, "task_ms": 5}]
    jobs = [{"name": "a", "weight": 2, "stages": stages}, {"name": "b", "weight": "2x", "stages": stages}]
    Path("jobs.json").write_text(json.dumps({"format": 1, "jobs": jobs}))
    assert main([*arguments.split(), "--workload", "jobs.json"]) == 2
    error = capsys.readouterr().err.splitlines()[-1]
    assert error.startswith("error: jobs.json: job 'b': weight") and f"not '2x' ({reader} would" in error
    assert not Path("runs").exists()


def test_a_sweep_keeps_out_of_a_single_runs_folder(capsys):
    write_run("one", 1)
    assert main(["sweep", "--model_folder", "one"]) == 2 and "single run" in capsys.readouterr().err


class BySize:
    """Only a small sign serves small jobs first."""

    sign: Annotated[float, decima.Range(-0.001, 0.002)] = -0.001

    def __init__(self):
        self.seen = self.sign

    def schedule(self, snapshot):
        job = min((job for job in snapshot.jobs if job.candidates), key=lambda job: self.seen * job.work_ms)
        return job.candidates[0], snapshot.offer


@dataclasses.dataclass(frozen=True)
class Counted:
    most: Annotated[int, decima.Range(1, 9)] = 2

    def schedule(self, snapshot):
        return snapshot.candidates[0], min(self.most, snapshot.offer)


def test_a_users_class_is_tuned_from_the_parameters_that_it_declares(capsys):
    assert (
        main(f"tune {SMALL} --num_stream_dags 0 --tuning_jobs 40 --test_schemes {HERE}:BySize".split()) == 0
    )
    flags = capsys.readouterr().out.rpartition("--test_schemes")[2]
    tuned = evaluated(f"--test_schemes {flags}")
    assert 0 < tuned["schedulers"][f"{HERE}:BySize"]["parameters"]["sign"] <= 0.002
    untuned = evaluated(f"--test_schemes {HERE}:BySize --num_stream_dags 0")
    assert (
        tuned["schemes"][f"{HERE}:BySize"]["mean_jct_s"] < untuned["schemes"][f"{HERE}:BySize"]["mean_jct_s"]
    )
    in_python = decima.compare(
        [BySize],
        tune_srpt=True,
        tuning_jobs=40,
        tpch_size=["2g", "10g"],
        tpch_num=4,
        exec_cap=8,
        num_init_dags=4,
        num_stream_dags=0,
    )
    assert in_python.provenance.schedulers["BySize"]["parameters"]["sign"] > 0
    assert PythonScheme(Counted).with_parameters([4.6]).instance() == Counted(5)


@pytest.mark.parametrize(
    ("reason", "iteration", "is_found"),
    [("converged", 10_000, True), ("converged", 300, False), ("time_budget", 10_000, False)],
)
def test_a_later_iteration_of_a_converged_run_is_its_final_policy(reason, iteration, is_found, capsys):
    Path("run").mkdir()
    shutil.copy(find_checkpoint("default"), "run/best.npz")
    Path("run/summary.json").write_text(json.dumps({"stop_reason": reason, "rl_iterations": 350}))
    status = main(
        f"evaluate {SMALL} --num_exp 1 --canvs_visualization 0 --saved_model run/model_ep_{iteration}".split()
    )
    assert (status, capsys.readouterr().err.count("stands for its final policy")) == (
        (0, 1) if is_found else (2, 0)
    )


def test_help_begins_with_a_few_flags(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    first, rest = capsys.readouterr().out.partition("Start with these:")[2].split("\nRunning:")
    assert first.count("\n  --") == 10 and "--workload" in first and "--lr " in rest
