"""When runs are a group of seeds, and what is said of weights that RL did not train."""

import json
from pathlib import Path

import pytest

import decima
from decima.cli import main
from decima.evaluation.compare import untrained_lines
from decima.evaluation.lineup import load_schemes
from decima.policy.checkpoint import Checkpoint, save_checkpoint
from decima.policy.settings import Architecture
from decima.policy.weights import Policy
from decima.schedulers.settings import SchemeOptions
from decima.training.algorithm.state import random_start
from decima.training.runs.seeds import runs_by_seed

FORTY = {"stop_reason": "num_ep", "done": 40, "options": {"num_ep": 40}}
TIMED = {"stop_reason": "time_budget", "options": {"time_budget": 60}}
TUNED = {"options": {"saved_model": "a.npz"}, "start_fingerprint": "1"}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_group(*runs):
    for seed, run in enumerate(runs, 1):
        (folder := Path(f"g/seed_{seed}")).mkdir(parents=True)
        config = {"format": 1, "options": {}} | run | {"settings": {"seed": seed} | run.get("settings", {})}
        (folder / "config.json").write_text(json.dumps(config))
        summary = {"stop_reason": run.get("stop_reason", "converged"), "rl_iterations": run.get("done", 350)}
        (folder / "summary.json").write_text(json.dumps({"format": 1} | summary))
    return Path("g")


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        ({}, {"settings": {"learn_obj": "absent:Mine"}}, "learn_obj ('mean' and 'absent:Mine')"),
        ({}, {"settings": {"exec_cap": 9, "lr": 0.1}}, "exec_cap (100 and 9), lr (0.004 and 0.1)"),
        ({"workload": {"fingerprint": "1"}}, {"workload": {"fingerprint": "2"}}, "their workloads"),
        ({}, TUNED, "saved_model (None and 'a.npz')"),
        (TUNED, TUNED | {"start_fingerprint": "2"}, "the checkpoints that they started from"),
        (FORTY | {"done": 4, "options": {"num_ep": 4}}, FORTY, "RL iterations (4 and 40), num_ep (4 and 40)"),
        (FORTY, {}, "RL iterations (40 and 350), num_ep (40 and None)"),
        (TIMED | {"done": 4}, TIMED | {"done": 40}, "RL iterations (4 and 40)"),
        ({"stop_reason": "callback", "done": 300}, {}, "RL iterations (300 and 350)"),
    ],
)
@pytest.mark.parametrize("command", ["evaluate --saved_model g", "plot --model_folder g"])
def test_runs_that_differ_in_more_than_the_seed_are_refused(first, second, difference, command, capsys):
    write_group(first, second)
    assert main(command.split()) == 2
    said = f"g: seed_1 and seed_2 are not seeds of one recipe, as they differ in {difference}. "
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"done": 600, "stop_reason": "collapsed"}),
        ({}, {"done": 400, "options": {"time_budget": 9000, "num_agents": 8}}),
        (FORTY, FORTY | {"options": {"num_ep": 40, "time_budget": 9000}}),
        (FORTY, FORTY | {"stop_reason": "converged", "done": 30}),
        (TIMED | {"done": 35}, TIMED | {"done": 40}),
        (TUNED, TUNED | {"options": {"saved_model": "moved/a.npz"}}),
        ({"settings": {"workload": "jobs.json"}}, {"settings": {"workload": "moved/jobs.json"}}),
    ],
)
def test_a_fair_group(first, second):
    assert list(runs_by_seed(write_group(first, second), finished=True)) == [1, 2]


def test_an_unfinished_run_may_be_drawn_but_not_evaluated():
    group = write_group({}, {"stop_reason": "interrupted", "done": 4})
    assert list(runs_by_seed(group)) == [1, 2]
    with pytest.raises(decima.InputError, match="g: seed_2 did not finish training"):
        decima.compare({"g": group})


def test_two_runs_of_one_seed_are_pointed_out(capsys):
    runs_by_seed(write_group({}, {"settings": {"seed": 1}}))
    assert "g/seed_1 and g/seed_2 were trained with one seed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("weights_seed", "metadata", "said"),
    [
        (7, {"validation": {"iteration": 0}}, "the random starting weights, which have had no training"),
        (8, {"iteration": 0}, "the checkpoint that its run started from, unchanged"),
        (8, {"progress": {"iteration": 12}}, "only imitate a teacher, after 12 of the warm start's 80"),
        (8, {"validation": {"iteration": 80}}, "after 80 of the warm start's 80 iterations and no RL"),
        (8, {"validation": {"iteration": 81}}, None),
    ],
)
def test_a_table_is_told_what_a_checkpoint_holds(weights_seed, metadata, said):
    policy = Policy(Architecture(), random_start(Architecture(), weights_seed))
    settings = {"seed": 7, "warm_start_iterations": 80}
    save_checkpoint(Path("best.npz"), Checkpoint(policy, metadata | {"settings": settings}, {}))
    options = SchemeOptions(test_schemes=("learn", "shipped=default", "fair"), saved_model="best.npz")
    lines = untrained_lines(load_schemes(options))
    assert [line.startswith("learn holds") and said in line for line in lines] == ([True] if said else [])
