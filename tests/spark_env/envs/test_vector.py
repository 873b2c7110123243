"""The vector env, against Gymnasium's own vector of single envs."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

from spark_env.envs.joined import joined
from spark_env.support.errors import InputError
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

BATCH = "SparkSchedulingBatch-v0"
FEW = {"exec_cap": 6, "num_init_dags": 2, "num_stream_dags": 1, "tpch_size": ["2g"], "tpch_num": 3}
APPS = [application(2, name) for name in "ab"]


@pytest.mark.parametrize(
    "settings",
    [
        FEW,
        FEW | {"time_limit_ms": 20_000, "reward_scale": 7},
        FEW | {"learn_obj": "deadline", "deadline_factors": [1.5]},
        FEW | {"exec_group_num": [3, 3], "exec_mems": [0.5, 1]},
        {
            "workload": workload_of(
                *[query(APPS[number % 2], 9, [50] * 3, [90] * number) for number in range(1, 5)]
            )
        },
    ],
    ids=["plain", "truncated", "objective", "classes", "drivers"],
)
def test_it_plays_as_single_envs_do(settings):
    ours, theirs = (gymnasium.make_vec(name, 3, **settings) for name in (BATCH, "SparkScheduling-v0"))
    ours_step, their_step = ours.reset(seed=5), theirs.reset(seed=5)
    random, episodes = np.random.default_rng(0), 0
    for _ in range(500):
        (observation, *results, infos), (graphs, *expected, expected_infos) = ours_step, their_step
        singles = [
            {"graph": graph, "cluster": row}
            for graph, row in zip(graphs["graph"], graphs["cluster"], strict=True)
        ]
        np.testing.assert_equal((observation, results, infos), (joined(singles), expected, expected_infos))
        episodes += "mean_jct_s" in infos
        actions = random.integers([-1, 1, 0], [4, *ours.single_action_space.nvec[1:]], (3, 3))
        ours_step, their_step = ours.step(actions), theirs.step(actions)
    assert episodes > 3


@pytest.mark.parametrize("copy_of", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
@pytest.mark.parametrize("earlier_steps", [0, 9])
def test_a_copy_plays_on_by_itself(copy_of, earlier_steps):
    envs, actions = gymnasium.make_vec(BATCH, 2, **FEW), np.tile([0, 2, 0], (2, 1))
    envs.reset(seed=0)
    for _ in range(earlier_steps):
        envs.step(actions)
    twin = copy_of(envs)
    np.testing.assert_equal(*([played.step(actions) for _ in range(200)] for played in (twin, envs)))


def test_its_observations_are_in_its_space_and_are_the_callers_own():
    envs = gymnasium.make_vec(BATCH, 2, **FEW)
    first, _ = envs.reset(seed=0)
    kept = {name: array.copy() for name, array in first.items()}
    assert first in envs.observation_space
    assert envs.observation_space.sample() in envs.observation_space
    assert (first["batch"][first["edge_index"][0]] == first["batch"][first["edge_index"][1]]).all()
    envs.step(envs.action_space.sample())
    np.testing.assert_equal(first, kept)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([[0, 1, 0]], r"shape \(2, 3\)"),
        ([[0, 1, 0], [0, 0, 0]], "env 1: an action is"),
        ([[0, 1, 0], [9, 1, 0]], "env 1.* masked"),
    ],
)
def test_a_bad_action_steps_no_env(actions, cause):
    envs = gymnasium.make_vec(BATCH, 2, strict=True, **FEW)
    envs.reset(seed=0)
    with pytest.raises(InputError, match=cause):
        envs.step(np.array(actions))
    assert [env.view.state["decisions"] for env in envs.envs] == [0, 0]
