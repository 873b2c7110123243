"""The Python API, users' own schedulers, and the examples."""

import csv
import json
import os
import subprocess
import sys

import gymnasium
import pytest

import decima
from decima.cli import run_script
from tests.helpers import ROOT, chain

SMALL = {"exec_cap": 20, "num_init_dags": 4, "num_stream_dags": 6}
TWO_JOBS = decima.Workload(
    [decima.Job("a", chain(8, 2), arrival_ms=0), decima.Job("b", chain(4), arrival_ms=500)]
)
NO_DELAYS = {"exec_cap": 4, "moving_delay": 0, "warmup_delay": 0}


class Answering:
    def __init__(self, answer):
        self.schedule = answer


class Fifo:
    def schedule(self, snapshot):
        job = max((job for job in snapshot.jobs if job.candidates), key=lambda job: job.is_home)
        return max(job.candidates, key=lambda stage: stage.ready), snapshot.offer


def test_a_snapshot_shows_the_present_and_cannot_be_changed():
    seen = []

    def answer(snapshot):
        seen.append(snapshot)
        return Fifo().schedule(snapshot)

    schedule = decima.simulate(Answering(answer), TWO_JOBS, **NO_DELAYS)
    assert (schedule.names, schedule.completion_ms.tolist(), schedule.mean_jct_s) == (
        ("a", "b"),
        [3000, 4000],
        3.25,
    )
    assert [(now.now_ms, now.offer, len(now.jobs)) for now in seen[:2]] == [(0, 4, 1), (2000, 4, 2)]
    home = seen[1].jobs[0]
    assert (home.name, home.is_home, home.executors, home.unstarted_work_ms) == ("a", True, 0, 2000)
    assert [(stage.children, stage.started_tasks, stage.finished_tasks) for stage in home.stages] == [
        ((1,), 8, 5),
        ((), 0, 0),
    ]
    assert hash(seen[1])  # Tuples all the way down.


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda now: (now.jobs[0].stages[1], 1), "stage 1 of job 0 is not a candidate"),
        (lambda now: (now.candidates[0], 5), "cannot give 5 executors"),
        (lambda now: (now.candidates[0], 0), "cannot give 0 executors"),
        (lambda now: (now.candidates[0], 1.5), "cannot give 1.5 executors"),
        (lambda now: (now.candidates[0], 1, 1), "cannot take class 1"),
        (lambda now: now.candidates[0], "which is not (stage, executors)"),
        (lambda now: (0, 1), "which is not (stage, executors)"),
    ],
)
def test_an_illegal_answer_is_told_the_legal_ones(answer, message):
    with pytest.raises(
        decima.InputError, match=r"None, or 1 to 4 executors for one of snapshot\.candidates: job 0 stage 0$"
    ) as error:
        decima.simulate(Answering(answer), TWO_JOBS, **NO_DELAYS)
    assert message in str(error.value)


def test_declining_everything_is_an_error():
    with pytest.raises(decima.RunError, match="declined every offer"):
        decima.simulate(Answering(lambda _: None), TWO_JOBS)


def test_a_scheduler_may_choose_the_class():
    workload = decima.Workload([decima.Job("a", [decima.Stage(2, 1000, memory=0.5)], arrival_ms=0)])
    schedulers = {"large": Answering(lambda now: (now.candidates[0], 2, 0)), "best fit": Fifo}
    figures = decima.compare(schedulers, workload, exec_group_num=[2, 2]).figures
    assert [row.memory_fragmentation for row in figures.values()] == [0.5, 0]


@pytest.mark.parametrize("classes", [{}, {"exec_mems": [1, 0.6, 0.3]}])
def test_the_graph_env_and_the_api_give_evaluates_completion_times(tmp_path, classes):
    schemes = ["learn", "dynamic_partition", "srpt", "random", "tetris", "tests.decima.test_api:Fifo"]
    flags = [
        word
        for name, value in (SMALL | classes).items()
        for word in (f"--{name}", *str(value).strip("[]").split(", "))
    ]
    flags += ["--seed", "5", "--num_exp", "2", "--canvs_visualization", "0", "--result_folder", str(tmp_path)]
    assert run_script("evaluate", [*flags, "--test_schemes", *schemes]) == 0
    with (tmp_path / "jobs.csv").open() as file:
        rows = list(csv.DictReader(file))
    env = gymnasium.make("SparkScheduling-v0", strict=True, **SMALL | classes)
    for scheme in schemes:
        act = decima.env_agent(scheme, env)
        for episode in range(2):
            env.reset(seed=None if episode else 5)
            while not env.step(act())[2]:
                pass
            expected = [
                int(row["completion_ms"])
                for row in rows
                if (row["scheme"], row["episode"]) == (scheme, str(episode))
            ]
            assert env.unwrapped.completion_ms.tolist() == expected
            assert (
                decima.simulate(scheme, episode=episode, seed=5, **SMALL | classes).completion_ms.tolist()
                == expected
            )


def test_a_saved_comparison_can_be_redrawn(tmp_path):
    evaluation = decima.compare({"=mine $": Fifo, "fair": "fair"}, num_exp=2, pictured_episodes=1, **SMALL)
    assert {path.stem for path in evaluation.save(tmp_path) if path.suffix == ".png"} == set(
        decima.plot(evaluation)
    )
    assert list(json.loads((tmp_path / "results.json").read_text())["schemes"]) == ["=mine $", "fair"]
    assert "\n'=mine $," in (tmp_path / "jobs.csv").read_text()
    assert run_script("plot", ["--result_folder", str(tmp_path)]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decima.compare(["fair"], exec_caps=3), "did you mean exec_cap"),
        (lambda: decima.compare("fair"), "a list of schedulers"),
        (lambda: decima.compare([Fifo, Fifo()]), "two schedulers are named Fifo"),
        (lambda: decima.simulate(print), "needs a method schedule"),
        (lambda: decima.simulate("nowhere:Fifo"), "no module nowhere"),
        (lambda: decima.simulate("json:Fifo"), "has no 'Fifo'"),
        (lambda: decima.simulate("mine.py:Fifo"), "no .py"),
        (lambda: decima.train(lr=-1), "lr must be at least 0"),
        (lambda: decima.plot("results"), "plot takes"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(decima.InputError, match=message):
        call()


def test_every_public_name_is_in_the_manual():
    manual = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    assert [name for name in decima.__all__ if f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    ("example", "said"),
    [
        ("my_scheduler", "SmallestFirst"),
        ("graph_env", "Mean completion"),
        ("train_on_own_jobs", "by callback after 20"),
    ],
)
def test_the_examples_run(tmp_path, example, said):
    command, environment = (
        [sys.executable, ROOT / "examples" / f"{example}.py"],
        os.environ | {"PYTHONPATH": str(ROOT)},
    )
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert said in done.stdout
    assert len(list(tmp_path.glob("*.png"))) == 1
