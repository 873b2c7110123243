"""Small envs, and a fixed way to play them."""

import gymnasium
import numpy as np

from tests.spark_env.simulator.spark.recorded import application, query, workload_of

GRAPH, FLAT = "SparkScheduling-v0", "SparkSchedulingFlat-v0"
SMALL = {"exec_cap": 12, "num_init_dags": 3, "num_stream_dags": 3, "tpch_size": ["2g"], "tpch_num": 6}
ATTRIBUTES = {"job_weights": [1, 4, 16], "deadline_factors": [1.2, 3]}


def two_drivers():
    """Two applications that overlap. The second is a script, whose queries come later than they did."""
    first, second = application(2, "first"), application(1, "second")
    return workload_of(
        query(first, 0, [900] * 6, end_delay_ms=400),
        query(first, 100, [300] * 4, end_delay_ms=900),
        query(second, 500, [700] * 4, recorded_ms=300, end_delay_ms=50),
        query(second, 900, [200] * 3, recorded_ms=300),
    )


SETTINGS = {
    "decima-sim": lambda: SMALL,
    "spark": lambda: SMALL | {"rules": "spark"},
    "two drivers": lambda: {"workload": two_drivers()},
}


def make(name, setting, **settings):
    return gymnasium.make(name, **SETTINGS[setting]() | settings)


def last_candidate(env, observation):
    """The action that gives the newest candidate all that it can take."""
    if "graph" in observation:
        return np.array([np.flatnonzero(observation["graph"].nodes[:, -1])[-1], env.action_space.nvec[1], 0])
    return np.flatnonzero(env.unwrapped.action_masks())[-1]


def play(env, observation, most_steps=10**6):
    """What each step returns, up to the episode's end."""
    steps = []
    while env.unwrapped.is_running and len(steps) < most_steps:
        steps.append(env.step(last_candidate(env, observation)))
        observation = steps[-1][0]
    return steps
