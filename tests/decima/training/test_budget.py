"""The train command under a time budget. The tests move its clock, and wait for nothing."""

import io
import json
import sys
from unittest import mock

import pytest

import decima
from decima.cli import run_script
from decima.evaluation import closing
from decima.policy.checkpoint import load_checkpoint, save_checkpoint
from decima.training.algorithm.budget import TimeBudget
from decima.training.algorithm.unit import run_unit
from decima.training.algorithm.validation import Validator
from decima.training.runs import run
from decima.workers.in_process import InProcess
from spark_env.jit.heartbeat import beat
from spark_env.support import progress
from tests.decima.training.small_runs import contents

SETTINGS = {"exec_cap": 10, "num_init_dags": 3, "num_stream_dags": 0, "tpch_size": "2g", "tpch_num": 4}
SETTINGS |= {"units": 1, "warm_start_iterations": 2, "validation_interval": 3, "validation_jobs": 6}
SETTINGS |= {"num_ep": 6, "num_agents": 0}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return contents(
        decima.train(model_folder=tmp_path_factory.mktemp("run"), progress=False, **SETTINGS).folder
    )


def ever_better(_validator, _weights, iteration):
    return decima.Validation(iteration, 10 - iteration, 1)


def ever_worse(_validator, _weights, iteration):
    return decima.Validation(iteration, 10 + iteration, 1)


@pytest.fixture
def train_until(tmp_path, monkeypatch, capsys):
    """Run the command with 100 s, and return what it says. Time passes only in the named iteration."""
    monkeypatch.setattr(TimeBudget, "remaining_s", 100.0)
    monkeypatch.setattr(run, "_LONGEST_WAIT_S", 0.001)
    monkeypatch.setattr(closing, "_MOST_EPISODES", 2)
    monkeypatch.setattr("decima.evaluation.plots.learning.draw_learning_curves", lambda folder: ["drawn"])

    def train(iteration, seconds_left, *flags):
        class Slow(InProcess):
            def map(self, function, arguments, size=None):
                if iteration == (arguments[0].iteration + 1 if function is run_unit else 0):
                    TimeBudget.remaining_s = seconds_left
                    assert seconds_left > 0 or self._stop.wait(60)
                return super().map(function, arguments)

        settings = SETTINGS | {"model_folder": tmp_path, "time_budget": 100}
        with mock.patch.object(run, "InProcess", Slow):
            assert (
                run_script("train", [*flags, *(f"--{name}={value}" for name, value in settings.items())]) == 0
            )
        TimeBudget.remaining_s = 100.0
        return capsys.readouterr().out

    return train


@pytest.mark.parametrize(
    ("iteration", "seconds_left", "done", "said"),
    [
        (0, 0, 0, "no room for any validation, so best.npz holds the starting weights, unvalidated"),
        (2, 0, 1, "no room for the closing validation, so best.npz holds the latest weights, unvalidated"),
        (5, 0, 4, "no room for the closing validation; best.npz is the best before it"),
        (4, 9, 4, "at best.\nLearning curves: drawn\n\nbest.npz on episodes that it has not seen"),
    ],
)
def test_a_budget_stops_any_phase_and_leaves_a_policy_and_an_exact_resume(
    unbroken, train_until, tmp_path, iteration, seconds_left, done, said
):
    output = train_until(iteration, seconds_left)
    assert said in output and "To go on" in output
    assert ("no room for the comparison" in output) == (seconds_left == 0 and done >= 2)
    assert ("no room for the learning curves" in output) == (seconds_left == 0 < done)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["stop_reason"], summary["iterations"]) == ("time_budget", done)
    best, last = (load_checkpoint(tmp_path / name) for name in ("best.npz", "last.npz"))
    if "unvalidated" in said:
        assert (best.policy.weights.tobytes(), summary["best_jct_s"]) == (last.policy.weights.tobytes(), None)
    else:
        assert best.metadata["validation"]["iteration"] == summary["best_iteration"]
    decima.train(model_folder=tmp_path, resume=True, progress=False, num_agents=0)
    assert contents(tmp_path) == unbroken


def test_a_resume_with_no_time_keeps_the_best_of_an_earlier_closing_validation(
    train_until, tmp_path, monkeypatch
):
    monkeypatch.setattr(Validator, "_validate", ever_better)
    train_until(4, 9)
    train_until(5, 0, "--resume")
    assert load_checkpoint(tmp_path / "best.npz").metadata["validation"]["iteration"] == 4


def test_costs_of_an_earlier_figure_are_brought_up_to_date_before_they_are_compared(tmp_path, monkeypatch):
    def train(cost_at, **settings):
        monkeypatch.setattr(
            Validator, "_validate", lambda _, __, done: decima.Validation(done, cost_at(done), 1)
        )
        decima.train(model_folder=tmp_path, progress=False, **settings)
        return load_checkpoint(tmp_path / "best.npz").metadata["validation"]

    train(lambda done: 10 - done, **SETTINGS | {"learn_obj": "makespan", "num_ep": 3})
    last = load_checkpoint(tmp_path / "last.npz")
    del last.metadata["progress"]["has_comparable_costs"]
    save_checkpoint(tmp_path / "last.npz", last)

    best = train(lambda done: 30 - 3 * done, resume=True, num_ep=6, num_agents=0)
    assert (best["iteration"], best["relative_cost"]) == (8, 6)
    validations = load_checkpoint(tmp_path / "last.npz").metadata["progress"]["validations"]
    assert [validation["relative_cost"] for validation in validations] == [30, 24, 15, 6]


@pytest.mark.parametrize(
    ("validate", "iteration", "cause", "holds"),
    [
        (ever_worse, 1, "inside its warm start, after 1 of 2 iterations", "the random starting weights"),
        (ever_better, 1, "inside its warm start", "weights that only imitate a teacher, after 1 of"),
        (ever_better, 2, "stopped before RL", "weights that only imitate a teacher, after 2 of"),
        (ever_worse, 3, "No validation has found that RL improved", "the random starting weights"),
    ],
)
def test_weights_that_rl_did_not_train_get_no_verdict(
    train_until, monkeypatch, validate, iteration, cause, holds
):
    monkeypatch.setattr(Validator, "_validate", validate)
    output = train_until(iteration, 9)
    cause_line, holds_line, _how_to_go_on = output.splitlines()[-3:]
    assert cause in cause_line and holds_line.startswith(f"best.npz holds {holds}")
    assert "\nUse " not in output and ("\nlearn " in output) == (iteration == 2)


def test_the_closing_comparison_is_abandoned_at_the_deadline(train_until, monkeypatch):
    def slow_comparison(*_, **__):
        TimeBudget.remaining_s = 0
        beat()

    monkeypatch.setattr(closing, "compare", slow_comparison)
    monkeypatch.setattr(Validator, "_validate", ever_better)
    assert "no room for the comparison" in train_until(3, 9)


def test_the_closing_table_advises_only_if_a_heuristic_was_tuned(train_until, monkeypatch):
    def slow_tuning(*_):
        TimeBudget.remaining_s = 0
        beat()

    monkeypatch.setattr(Validator, "_validate", ever_better)
    whole = train_until(3, 9)
    assert "\ntuned_heuristic " in whole and "\nUse " in whole
    monkeypatch.setattr(closing, "strongest_heuristic", slow_tuning)
    cut = train_until(4, 9, "--resume")
    assert "no room for tuning a heuristic" in cut and "\nlearn " in cut and "\nUse " not in cut


@pytest.mark.parametrize(("seconds", "reserve_s"), [(20, 5), (100, 10), (1000, 50)])
def test_a_share_is_kept_back(seconds, reserve_s):
    budget = TimeBudget(seconds, started_at=7)

    def at(elapsed_s):
        with mock.patch("time.monotonic", lambda: 7 + elapsed_s):
            return budget.is_in_reserve, budget.is_spent

    assert at(seconds - reserve_s - 0.1) == (False, False)
    assert at(seconds - reserve_s) == at(seconds - 0.1) == (True, False)
    assert at(seconds) == (True, True)


def test_long_phases_show_on_a_terminal_unless_progress_is_off(train_until, tmp_path, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(progress, "_DELAY_S", 0)
    with mock.patch.object(sys, "stderr", terminal):
        decima.train(model_folder=tmp_path / "silent", progress=False, **SETTINGS | {"num_ep": 0})
        assert "\r" not in terminal.getvalue()
        train_until(3, 9)
    for phase in ("compiling and first validation", "iteration 1", "validation", "closing validation"):
        assert f"\r{phase}: 00:00" in terminal.getvalue()
    assert "\rsimulating" in terminal.getvalue()
