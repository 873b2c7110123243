"""Identical episodes are simulated once, and count as one."""

from pathlib import Path

import numpy as np
import pytest

import decima
from spark_env.jit.heartbeat import listening
from spark_env.support.notices import notice_once
from tests.helpers import chain

Job, Stage = decima.Job, decima.Stage
RECORDED = decima.Workload([Job("a", chain(8, 2), arrival_ms=0), Job("b", chain(4), arrival_ms=500)])


def episodes(schedulers=("fair",), workload=RECORDED, **settings):
    return len(decima.compare(schedulers, workload, exec_cap=3, **settings).comparison.arrivals)


def simulated_once(schedulers, **settings):
    finished = []
    with listening(finished.append):
        evaluation = decima.compare(schedulers, RECORDED, exec_cap=3, **settings)
    assert sum(finished) <= (len(schedulers) + 1) * len(RECORDED.jobs)  # Under each scheme, and alone.
    return evaluation


def test_a_recorded_log_is_one_episode_and_establishes_nothing(capsys):
    notice_once.cache_clear()
    evaluation = simulated_once(["fair", "learn"])
    assert "over 1 episode;" in str(evaluation) and "every episode" not in str(evaluation)
    assert not any(row.behind_best for row in evaluation.figures.values())
    assert "9 of the 10 episodes are left out as exact copies" in capsys.readouterr().err


def test_a_count_that_is_given_is_kept_and_gives_no_interval():
    evaluation = simulated_once(["fair", "learn"], num_exp=7)
    assert evaluation.jobs_frame()["episode"].nunique() == 7
    assert "There is no interval, because nothing varied" in str(evaluation)


@pytest.mark.parametrize(
    "settings",
    [
        {"duration_noise": 0.5},
        {"job_weights": [1, 2, 3]},
        {"workload": decima.Workload([Job("a", [Stage(3, [100, 900])], arrival_ms=0)])},
        {"schedulers": ["fair", "random"]},
        {"num_init_dags": 1, "num_stream_dags": 0},
    ],
    ids=["estimates", "weights", "durations", "a random scheme", "draws that are equal by chance"],
)
def test_episodes_in_which_something_is_drawn_all_count(settings):
    assert episodes(**settings) == 10


def test_a_users_scheduler_keeps_the_copies_only_if_it_varies():
    random = np.random.default_rng(0)

    class Steady:
        def schedule(self, snapshot):
            return snapshot.candidates[0], snapshot.offer

    class Fickle:
        def schedule(self, snapshot):
            return snapshot.candidates[random.integers(len(snapshot.candidates))], 1

    assert (episodes([Steady]), episodes([Fickle, "fair"])) == (1, 10)


def test_an_arrivals_file_that_repeats_an_episode_counts_it_once(tmp_path):
    Path(path := tmp_path / "a.csv").write_text("episode,arrival_ms,job\n0,0,a\n1,0,b\n2,0,a\n")
    assert list(decima.compare(["fair"], RECORDED, arrivals=path).comparison.arrivals) == [0, 1]
