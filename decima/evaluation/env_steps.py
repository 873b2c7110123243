"""Lets any scheme act in the graph env, and records its steps for offline learning."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from decima.schedulers.schemes import Scheme
from spark_env.envs.graph import GraphEnv
from spark_env.envs.joined import joined
from spark_env.support.errors import InputError

Agent = Callable[[], NDArray[np.int64]]


def graph_env_in(env: gymnasium.Env[Any, Any]) -> GraphEnv:
    if not isinstance(graph_env := getattr(env, "unwrapped", None), GraphEnv):
        raise InputError(
            "this needs one SparkScheduling-v0 env, whose actions can say any number of executors"
        )
    return graph_env


def agent_of(scheme: Scheme, env: GraphEnv) -> Agent:
    """A function that gives the scheme's action for the env's present step."""
    view, decide = None, None

    def act() -> NDArray[np.int64]:
        nonlocal view, decide
        if not env.is_running:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset()")
        if decide is None or view is not env.view:
            view, decide = env.view, scheme.decider(env.sim, env.episode)
        return env.action_for(decide())

    return act


def recorded_steps(
    act: Agent, env: gymnasium.Env[Any, Any], episodes: int, seed: int
) -> dict[str, NDArray[Any]]:
    """Play episodes, and join the observation before each step as a vector env would."""
    observations, steps = [], []
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed, options={"episode": episode})
        is_over = not graph_env_in(env).is_running
        while not is_over:
            observations.append(observation)
            observation, reward, terminated, truncated, _ = env.step(action := act())
            steps.append((action, reward, terminated, truncated))
            is_over = terminated or truncated
    if not steps:
        raise InputError("the episodes ended before their first decision")
    names = ("action", "reward", "terminated", "truncated")
    return joined(observations) | dict(zip(names, map(np.array, zip(*steps, strict=True)), strict=True))
