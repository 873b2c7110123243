"""A user's Keras network, from its batches to its checkpoint as a scheme."""

import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import decima
from decima.cli import main
from decima.policy import network
from decima.policy.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from decima.policy.networks import critic_weights, random_weights, run_episodes
from decima.policy.own_network import lockstep
from decima.policy.settings import Architecture
from decima.policy.weights import Policy, as_layers, is_critic_weight
from decima.schedulers.python_scheme import PythonScheme
from decima.training.algorithm import gradient
from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.unit import Unit, run_unit
from tests.decima.policy.test_network import opinionated
from tests.decima.training.small_runs import contents, setup_of
from tests.helpers import ROOT, random_jobs_and_episode, scenario_of
from tests.manual import commands_in, files_in
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

BUILT_IN, ATTENTION = "decima.policy.built_in:BuiltIn", "examples.attention:Attention"
FEW_JOBS = {"exec_cap": 10, "num_init_dags": 3, "num_stream_dags": 0, "tpch_size": ["2g"], "tpch_num": 4}
SHORT = FEW_JOBS | {"units": 2, "rollouts": 3, "warm_start_iterations": 2, "validation_jobs": 12}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(ROOT), *sys.path])
    monkeypatch.setattr("decima.evaluation.closing._MOST_EPISODES", 6)


def ours(name):
    return f"tests.decima.policy.own_networks:{name}"


def untrained(name):
    architecture = Architecture(network=name)
    return Policy(architecture, random_weights(architecture, np.random.default_rng(0)))


def through_keras(policy):
    return policy._replace(architecture=replace(policy.architecture, network=BUILT_IN))


def completions(outcomes):
    return [outcome.completion_ms.tolist() for outcome in outcomes]


@pytest.mark.parametrize("with_classes", [False, True])
def test_the_built_in_network_schedules_alike_through_the_interface(with_classes, monkeypatch):
    monkeypatch.setattr(lockstep, "SIMULATIONS_IN_STEP", 4)
    policy, episodes = opinionated(), [random_jobs_and_episode(seed, with_classes)[1] for seed in range(6)]
    assert completions(run_episodes(episodes, through_keras(policy))) == completions(
        run_episodes(episodes, policy)
    )
    assert (
        critic_weights(through_keras(policy).architecture).tolist()
        == is_critic_weight(policy.architecture).tolist()
    )


def test_several_drivers_and_jobs_larger_than_the_tape(monkeypatch):
    monkeypatch.setattr(
        lockstep.KerasActor.__init__, "__defaults__", (lockstep.KerasActor.__init__.__defaults__[0], 2)
    )
    apps, policy = [application(2, name) for name in "ab"], opinionated()
    workload = workload_of(
        *[query(apps[number % 2], 0, *[[70 * number] * 3] * number) for number in range(1, 6)]
    )
    episodes = [scenario_of(workload=workload).episode(0, seed=0)] * 2
    assert completions(run_episodes(episodes, through_keras(policy))) == completions(
        run_episodes(episodes, policy)
    )


@pytest.mark.parametrize("teacher", [None, "measured", "examples.my_scheduler:SmallestFirst"])
def test_it_gets_the_gradient_of_the_fast_path(teacher, monkeypatch):
    """Without hindsight, which only the fast path has, the two differ only by rounding."""
    monkeypatch.setattr("decima.training.algorithm.rollouts.TAPE_SLOTS", 500)
    policy, results = opinionated(), []
    layers = as_layers(policy)
    layers.critic_job_input[-3:-1] = layers.critic_cluster[-7:-1] = 0
    for name in ("built_in", BUILT_IN):
        setup = setup_of(network=name, least_keep_chance=1, num_init_dags=3, tpch_size=["2g"])
        if teacher and ":" in teacher:
            setup = setup._replace(teacher=PythonScheme(teacher))
        schedule = hyperparameters_at(setup.config.recipe, 0 if teacher else 100)
        results.append(run_unit(setup, Unit(policy.weights, 0, 0, schedule, 0.0)))
        layers = as_layers(policy._replace(weights=results[-1].gradient))
        layers.critic_job_input[-3:-1] = layers.critic_cluster[-7:-1] = 0
    fast, slow = results
    assert slow.statistics == pytest.approx(fast.statistics, rel=1e-3)
    assert np.linalg.norm(slow.gradient - fast.gradient) < 1e-3 * np.linalg.norm(fast.gradient)


@pytest.mark.parametrize("name", ["Endless", "Declines"])
def test_no_logit_makes_an_illegal_choice_win(name):
    episodes = [random_jobs_and_episode(seed)[1] for seed in range(8)]
    # The simulator refuses any illegal answer, and a stall.
    assert min(map(min, completions(run_episodes(episodes, untrained(ours(name)))))) >= 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("NotANumber", "the network gave NaN"),
        ("Leaks", "must not depend on other graphs"),
        ("Rooted", "its gradient is not finite"),
        ("Untracked", "Make that with self.add_weight"),
        ("Swapped", r"stage must be a float32 for each entry of graphs.candidate_job"),
        ("Misspelt", "may add value and job_value"),
        ("Raises", "the network raised KeyError"),
        ("NoModel", "must be a subclass of keras.Model"),
        ("Missing", "has no 'Missing'"),
    ],
)
def test_a_wrong_network_is_refused_before_it_trains(name, cause):
    with pytest.raises((decima.InputError, decima.RunError), match=cause):
        decima.train(network=ours(name), num_ep=1, num_agents=0, progress=False, **SHORT)


def test_twins_that_differ_are_refused_before_they_train(monkeypatch):
    monkeypatch.setattr(network, "_dense", lambda *arguments: network._linear(*arguments))
    monkeypatch.setattr(gradient, "_built_in", gradient._built_in.__wrapped__)
    with pytest.raises(decima.InputError, match=r"The compiled actor and network\.py differ"):
        decima.train(num_ep=1, num_agents=0, progress=False, **SHORT)


def test_any_number_of_agents_and_a_resumed_run_give_the_same_bytes():
    settings = SHORT | {"network": ATTENTION, "progress": False, "learn_obj": "makespan"}
    decima.train(model_folder="whole", num_ep=2, num_agents=2, **settings)
    decima.train(model_folder="halves", num_ep=1, num_agents=1, **settings)
    with pytest.raises(decima.InputError, match=f"give --network {ATTENTION}"):
        decima.train(model_folder="halves", resume=True)
    run = decima.train(
        model_folder="halves", resume=True, num_ep=2, num_agents=1, network=ATTENTION, progress=False
    )
    assert contents(Path("halves"))[1]["last.npz"] == contents(Path("whole"))[1]["last.npz"]

    evaluation = decima.compare([run, "srpt"], num_exp=3, **FEW_JOBS)
    assert evaluation.provenance.schedulers["halves"]["network"] == ATTENTION
    [_, second, _] = evaluation.comparison.outcomes["halves"]
    assert decima.simulate(run, episode=1, **FEW_JOBS).completion_ms.tolist() == second.completion_ms.tolist()
    options = decima.trace(run, **FEW_JOBS).to_frame()
    assert options.groupby("decision")["probability"].sum().tolist() == pytest.approx(
        [1] * options["chosen"].sum(), abs=1e-3
    )


def test_a_strangers_checkpoint_imports_nothing(capsys):
    Path("stranger.py").write_text("open('ran', 'w')\n")
    metadata = {"validation": {"iteration": 0}, "settings": {"seed": 1}}
    policy = Policy(Architecture(network="stranger:Net"), np.zeros(5, np.float32))
    save_checkpoint(Path("theirs.npz"), Checkpoint(policy, metadata, {}))
    assert load_checkpoint(Path("theirs.npz")).policy.weights.tolist() == [0] * 5
    for command in (
        "evaluate",
        "trace",
        "train",
        "evaluate --test_schemes lookahead",
        f"evaluate --network {ATTENTION}",
    ):
        assert main([*command.split(), "--saved_model", "theirs.npz"]) == 2
        assert "give --network stranger:Net" in capsys.readouterr().err
    assert main(["train", "--teacher", "theirs.npz"]) == 2
    assert not Path("ran").exists()


def test_a_class_that_has_changed_since_its_training_is_named(monkeypatch):
    run = decima.train(network=ours("Linear"), num_ep=0, num_agents=0, progress=False, **SHORT)
    module = sys.modules["tests.decima.policy.own_networks"]
    monkeypatch.setattr(module, "Linear", module.Reordered)
    with pytest.raises(decima.InputError, match="its weights do not fit"):
        decima.simulate(run, **FEW_JOBS)


def test_the_how_to(capsys):
    small = [word for name, value in SHORT.items() for word in (f"--{name}", *map(str, np.atleast_1d(value)))]
    Path("mine.py").write_text(files_in("research/networks")["mine.py"])
    train, evaluate, sweep, *_ = commands_in("research/networks")
    assert main([*train, *small, "--num_ep", "1", "--num_agents", "0"]) == 0
    assert json.loads(Path("runs/mine/config.json").read_text())["settings"]["critic_lr"] == 0
    printed = shlex.split(capsys.readouterr().out.partition("Next: decima")[2].splitlines()[0])
    assert printed[:5] == evaluate[:5]
    assert main([*printed, "--test_schemes", "srpt", "learn", "--num_exp", "2"]) == 0
    assert main([*sweep, *small, "--num_ep", "1", "--num_agents", "0", "--seeds", "1", "2"]) == 0
    assert capsys.readouterr().out.count("(2 seeds)") >= 2
