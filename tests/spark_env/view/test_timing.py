"""The forecast of when stages start, and the heuristic that uses it, on cases worked by hand."""

import numpy as np
import pytest

from spark_env.heuristics.registry import HEURISTICS
from spark_env.jit import entry_point
from spark_env.simulator.stepping import run_heuristic
from spark_env.view.timing import forecast, list_unfinished
from spark_env.workload.jobs import Stage
from tests.helpers import chain, episode_of, in_seconds, logged_run, stepwise

TWO_CLASSES = {"executors": 6, "exec_mems": (1, 0.5)}


def completions_s(scheme, jobs, arrival_ms=None, **cluster):
    episode = in_seconds(episode_of(jobs, arrival_ms, **cluster))
    return (run_heuristic(episode, HEURISTICS[scheme]).completion_ms / 1000).tolist()


@entry_point
def forecast_first_job(view, rows, ready_in_ms):
    return forecast(view, rows[: list_unfinished(view, view.jobs[0], rows)], ready_in_ms)


def forecasts(jobs, arrival_ms=None):
    """The first job's stages' `ready_in_ms` and its `done_in_ms`, by the time of each offer."""
    seen, episode = {}, in_seconds(episode_of(jobs, arrival_ms, **TWO_CLASSES))
    answer, rows, ready_in_ms = stepwise("just_in_time", episode), np.zeros(9, np.int32), np.zeros(9)

    def watching(sim):
        done_in_ms = forecast_first_job(sim.visible, rows, ready_in_ms)
        seen.setdefault(int(sim.visible.state["now_ms"]), (ready_in_ms[: len(jobs[0])].tolist(), done_in_ms))
        return answer(sim)

    logged_run(episode, watching)
    return seen


def test_the_forecast_follows_the_longest_parent():
    # Out of topological order: 3 forks into 0 and 2, which join in 1.
    job = [Stage(9, 7000, parents=[3]), Stage(1, 1000, parents=[0, 2]), Stage(2, 3000, parents=[3])]
    assert forecasts([[*job, Stage(5, 2000)]])[0] == ([2000, 9000, 2000, 0], 10_000)


def test_the_forecast_counts_only_what_is_left_of_running_tasks():
    jobs = [[Stage(1, 10_000), Stage(1, 1000, parents=[0])], chain(1)]
    assert forecasts(jobs, [0, 4000])[4000] == ([0, 6000], 7000)


def test_executors_are_not_sent_to_wait_for_a_long_parent():
    # srpt parks five executors in the first job for a minute, and the second job waits for them.
    jobs = [[Stage(1, 60_000), Stage(5, 1000, parents=[0])], chain(3)]
    assert completions_s("just_in_time", jobs, [0, 1000], **TWO_CLASSES)[1] == 2
    assert completions_s("srpt", jobs, [0, 1000], **TWO_CLASSES)[1] > 60


def test_they_are_sent_ahead_if_the_stage_is_ready_when_they_arrive():
    # All six set out at once. The parent runs from 2 s to 4.5 s, and its child's tasks start at its end.
    job = [Stage(1, 2500), Stage(5, 1000, parents=[0])]
    assert completions_s("just_in_time", [job], moving_delay=2000, **TWO_CLASSES) == [5.5]


def test_without_classes_it_does_not_strand_executors_in_the_pool():
    job = [Stage(1, 60_000), Stage(5, 1000, parents=[0])]
    assert completions_s("just_in_time", [job], executors=6) == [61]


@pytest.mark.parametrize(("scheme", "first_stage"), [("just_in_time", 1), ("srpt", 0)])
def test_the_stage_with_no_slack_goes_first_though_it_has_less_work(scheme, first_stage):
    episode = episode_of([[Stage(90, 1000), Stage(1, 50_000)]], **TWO_CLASSES)
    assert logged_run(episode, scheme)[1][0][4] == first_stage
