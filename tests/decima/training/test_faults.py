"""The trainer under faults.

Each trial is a real trainer process on real files. To spare it TensorFlow's start, its agents' answers are
looked up among those of an unbroken run. A trainer that strays from that run finds no answer, and fails.
"""

import contextlib
import errno
import json
import multiprocessing
import os
import pickle
import resource
import shutil
import signal
import threading
import time
from itertools import count
from unittest import mock

import numpy as np
import pytest

from decima.cli import run_script
from decima.training.algorithm.events import Stopped
from decima.training.algorithm.unit import run_unit
from decima.training.runs import run
from decima.training.runs.resolving import resolve_run
from decima.workers.local import Agents
from decima.workers.pool import AgentsFailed
from tests.decima.training.small_runs import contents
from tests.helpers import ROOT, run_python

SETTINGS = {
    "exec_cap": 10,
    "num_init_dags": 3,
    "num_stream_dags": 0,
    "tpch_size": "2g",
    "tpch_num": 4,
    "units": 2,
}
SETTINGS |= {"warm_start_iterations": 2, "validation_interval": 3, "validation_jobs": 6, "num_ep": 24}
SETTINGS |= {"model_save_interval": 5, "num_agents": 1}
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["decima.training.runs.run", "pytest"])


def key_of(argument):
    if isinstance(argument, tuple):
        return tuple(map(key_of, argument))
    return argument.tobytes() if isinstance(argument, np.ndarray) else argument


class Replayed(contextlib.nullcontext):
    count = 1

    def __init__(self, answers):
        super().__init__(self)
        self.answers = answers

    def map(self, function, arguments, size=None):
        return [self.answers[key_of(argument)] for argument in arguments]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder, answers = tmp_path_factory.mktemp("unbroken"), {}

    class Recording(Agents):
        def map(self, function, arguments, **options):
            results = super().map(function, arguments, **options)
            answers.update(zip(map(key_of, arguments), results, strict=True))
            return results

    with mock.patch.object(run, "Agents", Recording):
        run.run_training(resolve_run(SETTINGS | {"model_folder": folder / "run"}), progress=False)
    (folder / "answers").write_bytes(pickle.dumps(answers))
    return folder / "answers", contents(folder / "run")


def train(answers, folder, fault=None, amount=0, callbacks=()):
    spec = resolve_run(SETTINGS | {"model_folder": folder, "resume": (folder / "config.json").exists()})
    pool, syncs = Replayed(pickle.loads(answers.read_bytes())), count()

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def die_while_writing(descriptor):
        if next(syncs) == amount:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            die()

    def die_soon(event):
        if event.iteration == int(amount):
            threading.Timer(amount % 1 * 0.01, die).start()
        time.sleep(0.001)

    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(run, "Agents", lambda *_: pool))
        patches.enter_context(mock.patch.object(run, "tensorboard_is_installed", bool))
        if fault == "write":
            patches.enter_context(mock.patch.object(os, "fsync", die_while_writing))
        if fault == "full":
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            callbacks = [
                lambda event: event.iteration == 9 and resource.setrlimit(resource.RLIMIT_FSIZE, (amount, -1))
            ]
            with pytest.raises(OSError, match=str(folder)) as error:
                run.run_training(spec, callbacks, progress=False)
            assert error.value.errno == errno.EFBIG
        else:
            run.run_training(spec, [die_soon] if fault == "timer" else callbacks, progress=False)


def exit_status(*arguments):
    process = PROCESSES.Process(target=train, args=arguments)
    process.start()
    process.join()
    return process.exitcode


@pytest.mark.parametrize("seed", range(20))
def test_a_killed_trainer_resumes_to_the_bytes_of_an_unbroken_run(unbroken, tmp_path, seed):
    (answers, expected), random = unbroken, np.random.default_rng(seed)
    # The first two writes are config.json and the first checkpoint.
    fault = (
        ("timer", random.uniform(0, 15))
        if seed % 2
        else ("write", seed // 2 if seed < 6 else random.integers(3, 18))
    )
    assert exit_status(answers, tmp_path, *fault) == -signal.SIGKILL
    train(answers, tmp_path)
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("file_limit", [100, 20_000], ids=["metrics", "checkpoint"])
def test_a_disk_that_fills_up_loses_nothing(unbroken, tmp_path, file_limit):
    answers, expected = unbroken
    assert exit_status(answers, tmp_path, "full", file_limit) == 0
    assert not list(tmp_path.glob(".*partial"))
    train(answers, tmp_path)
    assert contents(tmp_path) == expected


def test_a_second_run_in_the_folder_is_refused_and_does_no_harm(unbroken, tmp_path):
    answers, expected = unbroken
    statuses = []
    train(
        answers,
        tmp_path,
        callbacks=[lambda event: event.iteration == 5 and statuses.append(exit_status(answers, tmp_path))],
    )
    assert statuses == [1]
    assert contents(tmp_path) == expected


def ending(folder):
    summary = json.loads((folder / "summary.json").read_text())
    return summary["stop_reason"], summary["error"]


@pytest.mark.parametrize(
    ("error", "expected_ending"),
    [
        (ZeroDivisionError("by zero"), ("failed", "ZeroDivisionError: by zero")),
        (KeyboardInterrupt(), ("interrupted", None)),
    ],
)
def test_a_callback_that_raises_leaves_the_run_saved(unbroken, tmp_path, error, expected_ending):
    (answers, expected), events = unbroken, []

    def fail(event):
        if event.iteration == 7:
            raise error
        if isinstance(event, Stopped):
            raise ValueError("a second error must hide neither the first nor the stop")

    with pytest.raises(type(error)):
        train(answers, tmp_path, callbacks=[fail, events.append])
    assert ending(tmp_path) == expected_ending
    assert (events[-1].reason, events[-1].error) == (expected_ending[0], expected_ending[1] and error)
    train(answers, tmp_path)
    assert contents(tmp_path) == expected
    assert ending(tmp_path) == ("num_ep", None)


def test_lost_agents_fail_the_run_and_the_command_says_how_to_go_on(unbroken, tmp_path, capsys):
    answers, expected = unbroken

    class Lost(Replayed):
        def map(self, function, arguments, size=None):
            if function is run_unit and arguments[0].iteration == 7:
                raise AgentsFailed("none is left")
            return super().map(function, arguments)

    flags = [f"--{name}={value}" for name, value in (SETTINGS | {"model_folder": tmp_path}).items()]
    with mock.patch.object(run, "Agents", lambda *_: Lost(pickle.loads(answers.read_bytes()))):
        assert run_script("train", flags) == 1
    assert capsys.readouterr().err.splitlines()[-2:] == [
        "error: none is left",
        f"The run is saved: go on with --resume --model_folder {tmp_path}",
    ]
    assert ending(tmp_path) == ("failed", "AgentsFailed: none is left")
    train(answers, tmp_path)
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("full_from", [9, 26], ids=["midway", "at the end"])
def test_a_full_disk_still_takes_the_summary_that_says_so(unbroken, tmp_path, monkeypatch, full_from):
    answers, expected = unbroken

    def used_bytes():
        return sum(path.stat().st_size for path in tmp_path.iterdir())

    def fill_the_disk(event):
        def refuse_more(_descriptor, capacity=used_bytes()):  # noqa: B008
            if used_bytes() > capacity:
                raise OSError(errno.ENOSPC, "No space left on device")

        if event.iteration == full_from:
            monkeypatch.setattr(os, "fsync", refuse_more)

    with pytest.raises(OSError, match="No space left"):
        train(answers, tmp_path, callbacks=[fill_the_disk])
    reason, error = ending(tmp_path)
    assert reason == "failed" and "No space left" in error
    monkeypatch.undo()
    train(answers, tmp_path)
    assert contents(tmp_path) == expected


def test_a_read_only_install_compiles_into_the_users_cache(tmp_path):
    for package in ("decima", "spark_env"):
        shutil.copytree(
            ROOT / package, tmp_path / "site" / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    # Root ignores permissions, but nobody can make a folder where a file is.
    for folder in [path for path in (tmp_path / "site").rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    before = sorted((tmp_path / "site").rglob("*"))
    code = "from decima.training.algorithm.returns import *; print(lambda_returns(*np.ones((4, 2))))"
    environment = {
        "PYTHONPATH": str(tmp_path / "site"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NUMBA_CACHE_DIR": "",
    }
    assert run_python(code, cwd=tmp_path, env=environment) == "[2. 1.]"
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert sorted((tmp_path / "site").rglob("*")) == before


def test_a_finished_run_can_be_made_longer(unbroken, tmp_path):
    answers, expected = unbroken
    with mock.patch.dict(SETTINGS, num_ep=6):
        train(answers, tmp_path)
    train(answers, tmp_path)
    assert contents(tmp_path) == expected
