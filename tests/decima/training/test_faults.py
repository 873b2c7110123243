"""The trainer under faults.

Each trial is a real trainer process on real files. To spare it TensorFlow's start, its agents' answers are
looked up among those of an unbroken run. A trainer that strays from that run finds no answer, and fails.
"""

import contextlib
import errno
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

from decima.agents.local import Agents
from decima.training import run
from decima.training.metrics import read_metrics
from decima.training.plan import plan_run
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
PROCESSES.set_forkserver_preload(["decima.training.run", "pytest"])


def key_of(argument):
    return tuple(part.tobytes() if isinstance(part, np.ndarray) else part for part in argument)


class Replayed(contextlib.nullcontext):
    count = 1

    def __init__(self, answers):
        super().__init__(self)
        self.answers = answers

    def map(self, function, arguments, size=None):
        return [self.answers[key_of(each)] for each in arguments]


def contents(folder):
    metrics = [line | {"wall_s": 0} for line in read_metrics(folder)]
    return metrics, {each.name: each.read_bytes() for each in folder.glob("*.npz")}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder, answers = tmp_path_factory.mktemp("unbroken"), {}

    class Recording(Agents):
        def map(self, function, arguments, **options):
            results = super().map(function, arguments, **options)
            answers.update(zip(map(key_of, arguments), results, strict=True))
            return results

    with mock.patch.object(run, "Agents", Recording):
        run.run_training(plan_run(SETTINGS | {"model_folder": folder / "run"}), progress=False)
    (folder / "answers").write_bytes(pickle.dumps(answers))
    return folder / "answers", contents(folder / "run")


def train(answers, folder, fault=None, amount=0, callbacks=()):
    plan = plan_run(SETTINGS | {"model_folder": folder, "resume": (folder / "config.json").exists()})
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
                run.run_training(plan, callbacks, progress=False)
            assert error.value.errno == errno.EFBIG
        else:
            run.run_training(plan, [die_soon] if fault == "timer" else callbacks, progress=False)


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


def test_a_callback_that_fails_leaves_the_run_saved(unbroken, tmp_path):
    answers, expected = unbroken
    with pytest.raises(ZeroDivisionError):
        train(answers, tmp_path, callbacks=[lambda event: 1 / (event.iteration - 7)])
    train(answers, tmp_path)
    assert contents(tmp_path) == expected


def test_a_read_only_install_compiles_into_the_users_cache(tmp_path):
    for package in ("decima", "spark_env"):
        shutil.copytree(
            ROOT / package, tmp_path / "site" / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    # Root ignores permissions, but nobody can make a folder where a file is.
    for folder in [each for each in (tmp_path / "site").rglob("*") if each.is_dir()]:
        (folder / "__pycache__").touch()
    before = sorted((tmp_path / "site").rglob("*"))
    code = "from decima.training.advantages import *; print(lambda_advantages(*np.ones((4, 2))))"
    environment = {
        "PYTHONPATH": str(tmp_path / "site"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NUMBA_CACHE_DIR": "",
    }
    assert run_python(code, cwd=tmp_path, env=environment) == "[1. 0.]"
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert sorted((tmp_path / "site").rglob("*")) == before


def test_a_finished_run_can_be_made_longer(unbroken, tmp_path):
    answers, expected = unbroken
    with mock.patch.dict(SETTINGS, num_ep=6):
        train(answers, tmp_path)
    train(answers, tmp_path)
    assert contents(tmp_path) == expected
