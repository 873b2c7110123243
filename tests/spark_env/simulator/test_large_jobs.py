"""Heuristics look only at what has changed. That must give the answers of looking at everything afresh."""

import numpy as np
import pytest

from spark_env.heuristics import just_in_time
from spark_env.heuristics.memory import new_memory
from spark_env.heuristics.registry import HEURISTICS
from spark_env.simulator.episode import start
from spark_env.simulator.stepping import run_heuristic, run_stepwise
from spark_env.workload.jobs import Stage
from tests.helpers import episode_of, in_seconds
from tests.views import in_python


def tangle(random, stages):
    """Times are whole milliseconds, so their sums are exact in any order."""
    return [
        Stage(
            int(random.integers(1, 5)),
            int(random.integers(1, 9000)),
            parents=random.integers(max(0, index - 40), index, random.integers(3)).tolist() if index else [],
            memory=random.choice([0.2, 0.5, 1]),
        )
        for index in range(stages)
    ]


def large_episode(seed, stages, **cluster):
    random = np.random.default_rng(seed)
    jobs = [tangle(random, stages), tangle(random, 9)]
    return in_seconds(episode_of(jobs, [0, 4000], executors=12, moving_delay=900, **cluster))


each_cluster = pytest.mark.parametrize("cluster", [{}, {"exec_mems": (1, 0.5)}], ids=["alike", "classes"])


@each_cluster
@pytest.mark.parametrize("scheme", ["sjf_cp", "srpt", "tetris", "graphene", "just_in_time"])
def test_a_heuristic_decides_the_same_with_no_memory_of_earlier_decisions(scheme, cluster):
    episode, heuristic = (
        large_episode(0, 1010 if scheme == "just_in_time" else 300, **cluster),
        HEURISTICS[scheme],
    )
    afresh = run_stepwise(start(episode), lambda view: heuristic.decider(view, 0)())
    remembering = run_heuristic(episode, heuristic)
    assert (afresh.completion_ms.tolist(), afresh.decisions) == (
        remembering.completion_ms.tolist(),
        remembering.decisions,
    )


@each_cluster
def test_a_forecast_near_the_running_stages_decides_as_the_whole_forecast(monkeypatch, cluster):
    episode, heuristic = large_episode(1, 50, **cluster), HEURISTICS["just_in_time"]
    sim = start(episode)
    view, memory = in_python(sim.visible), in_python(new_memory(sim.visible, heuristic.parameters, 0))
    # Only uncompiled code sees the changed constant.
    monkeypatch.setattr(just_in_time, "_MOST_STAGES_FORECAST_WHOLE", 0)
    near, whole = (
        run_stepwise(sim, lambda _: heuristic.decide(view, memory)),
        run_heuristic(episode, heuristic),
    )
    assert (near.completion_ms.tolist(), near.decisions) == (whole.completion_ms.tolist(), whole.decisions)
