"""A copy of an env is independent of it, and plays on identically."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import decima
from tests.spark_env.envs.playing import ATTRIBUTES, FLAT, GRAPH, SETTINGS, make, play

COPIERS = [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
with_both_copiers = pytest.mark.parametrize("copied", COPIERS, ids=["deepcopy", "pickle"])


def future_of(env, observation):
    """The rest of the episode, and the start of the next."""
    rest = play(env, observation)
    times_ms = env.unwrapped.completion_ms
    first = env.reset()
    return tuple(rest), times_ms, first, tuple(play(env, first[0], most_steps=3)), env.np_random.random()


@with_both_copiers
@pytest.mark.parametrize("steps", [0, 2, 10**6], ids=["at the start", "halfway", "at the end"])
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("name", "learn_obj"), [(GRAPH, "mean"), (FLAT, "weighted")])
def test_a_copy_has_the_same_future_whichever_plays_first(name, learn_obj, setting, steps, copied):
    env = make(name, setting, learn_obj=learn_obj, **ATTRIBUTES)
    observation, _ = env.reset(seed=3)
    observation, *_ = [(observation,), *play(env, observation, steps)][-1]
    handed_out = copy.deepcopy(observation)
    earlier, later = copied(env), copied(env)
    futures = [future_of(player, observation) for player in (earlier, env, copied(later))]
    assert all(data_equivalence(futures[1], future, exact=True) for future in futures)
    assert data_equivalence(observation, handed_out, exact=True)


@with_both_copiers
@pytest.mark.parametrize("name", [GRAPH, FLAT])
def test_a_copy_before_reset_has_the_same_random_state(name, copied):
    env = make(name, "decima-sim")
    env.np_random, _ = np.random.default_rng(5), env.action_space.seed(5)
    twin = copied(env)
    assert data_equivalence(twin.reset(), env.reset(), exact=True)
    assert np.array_equal(twin.action_space.sample(), env.action_space.sample())


@with_both_copiers
@pytest.mark.parametrize("setting", ["decima-sim", "spark"])
def test_a_copy_that_goes_another_way_changes_neither_the_mask_nor_the_frame(setting, copied):
    env = make(FLAT, setting, render_mode="rgb_array")
    play(env, env.reset(seed=0)[0], most_steps=20)
    twin, mask, frame = copied(env), env.unwrapped.action_masks(), env.render()
    assert np.array_equal(twin.render(), frame) and np.array_equal(twin.unwrapped.action_masks(), mask)
    while twin.unwrapped.is_running:
        twin.step(1)
    assert np.array_equal(env.render(), frame) and np.array_equal(env.unwrapped.action_masks(), mask)


@pytest.mark.parametrize("setting", ["decima-sim", "spark"])
def test_a_new_agent_takes_over_a_copy_and_what_never_changes_is_shared(setting):
    env = make(GRAPH, setting)
    env.reset(seed=0)
    act = decima.env_agent("srpt", env)
    for _ in range(15):
        env.step(act())
    twin = copy.deepcopy(env)
    for player, agent in ((twin, decima.env_agent("srpt", twin)), (env, act)):
        while player.unwrapped.is_running:
            player.step(agent())
    assert twin.unwrapped.completion_ms.tolist() == env.unwrapped.completion_ms.tolist()
    assert twin.unwrapped.scenario is env.unwrapped.scenario
    assert twin.unwrapped.episode is env.unwrapped.episode
