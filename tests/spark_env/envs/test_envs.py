import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from spark_env.support.errors import InputError
from spark_env.workload.jobs import Job, Stage, Workload
from tests.helpers import chain, run_python
from tests.spark_env.envs.playing import FLAT, GRAPH, SMALL

CLASSES = {"exec_mems": [1, 0.5, 0.25]}


def env_with(name, *jobs, **settings):
    """Each job arrives once, at time 0, and there are no delays."""
    workload = Workload([Job(f"job-{index}", stages, arrival_ms=0) for index, stages in enumerate(jobs)])
    env = gymnasium.make(
        name, workload=workload, moving_delay=0, warmup_delay=0, **{"exec_cap": 4} | settings
    )
    return env.unwrapped, env.reset(seed=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, CLASSES])
@pytest.mark.parametrize("name", [GRAPH, FLAT])
def test_check_env_passes_on_every_seed(name, settings):
    env = gymnasium.make(name, **SMALL | settings).unwrapped
    for seed in range(12):
        env.action_space.seed(seed)
        check_env(env, skip_render_check=seed > 0, skip_close_check=seed > 0)


def test_importing_registers_them_and_they_need_no_arguments_and_no_tensorflow():
    code = f"""
import sys, gymnasium, spark_env
for name in {(GRAPH, FLAT)}:
    env = gymnasium.make(name)
    env.reset()
    env.step(env.action_space.sample())
print("tensorflow" in sys.modules, "decima" in sys.modules)"""
    assert run_python(code) == "False False"


@pytest.mark.parametrize("settings", [{}, CLASSES])
@pytest.mark.parametrize("name", [GRAPH, FLAT])
@pytest.mark.parametrize("seed", range(3))
def test_any_actions_end_the_episode_and_rewards_add_up_to_the_time_in_the_system(name, settings, seed):
    env = gymnasium.make(name, reward_scale=1000, **SMALL | settings)
    env.reset(seed=seed)
    env.action_space.seed(seed)
    total, terminated = 0, False
    while not terminated:
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
        assert not truncated and observation in env.observation_space
        total += reward
    jct_s = (env.unwrapped.completion_ms - env.unwrapped.arrival_ms) / 1000
    assert (total, info["mean_jct_s"]) == pytest.approx((-jct_s.sum(), jct_s.mean()))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(env.action_space.sample())


def test_the_graph_shows_the_unfinished_stages():
    env, (observation, _) = env_with(GRAPH, chain(4, 2), [Stage(3, 1000, parents=[1]), Stage(7, 1000)])
    nodes, _, links = observation["graph"]
    assert links.tolist() == [[0, 1], [3, 2]]
    assert nodes[:, 0].tolist() == [0, 0, 1, 1] and nodes[:, -1].tolist() == [1, 0, 0, 1]
    assert np.expm1(nodes[:, 6]) == pytest.approx([4, 2, 3, 7])
    assert env.step((0, 4, 0))[4] == {"masked_action": False, "time_ms": 1000}


def test_a_time_limit_truncates():
    env, _ = env_with(FLAT, chain(400), time_limit_ms=2500, reward_scale=1)
    assert env.step(4)[1:4] == (-2500, False, True)


@pytest.mark.parametrize("settings", [{}, CLASSES])
def test_the_mask_says_exactly_which_actions_are_flagged(settings):
    env, random = (
        gymnasium.make(FLAT, max_candidates=6, **SMALL | settings).unwrapped,
        np.random.default_rng(0),
    )
    env.reset(seed=1)
    flags, terminated = [], False
    while not terminated:
        action, mask = random.integers(env.action_space.n), env.action_masks()
        _, _, terminated, _, info = env.step(action)
        assert info["masked_action"] != mask[action]
        flags.append(info["masked_action"])
    assert set(flags) == {True, False}


@pytest.mark.parametrize(
    ("name", "masked", "legal"), [(GRAPH, (1, 1, 0), "[-1, 0]"), (FLAT, 5, "[0, 1, 2, 3, 4]")]
)
def test_a_masked_action_serves_the_first_candidate_or_raises_if_strict(name, masked, legal):
    env, _ = env_with(name, chain(8, 1))
    assert env.step(masked)[4].items() >= {"masked_action": True, "time_ms": 2000}.items()
    env, _ = env_with(name, chain(8, 1), strict=True)
    with pytest.raises(InputError, match="is masked") as error:
        env.step(masked)
    assert legal in str(error.value)
    with pytest.raises(InputError, match="an action is"):
        env.step(10**6)


def test_always_declining_still_ends():
    env, _ = env_with(FLAT, chain(4))
    flags = [env.step(0)[4]["masked_action"] for _ in range(2)]
    assert (flags, env.completion_ms.tolist()) == ([False, True], [1000])


def test_candidates_beyond_the_padding_wait_for_a_slot():
    env, (_, info) = env_with(FLAT, *[chain(4)] * 5, max_candidates=2)
    assert [info["hidden_candidates"], *(env.step(4)[4]["hidden_candidates"] for _ in range(5))] == [
        3,
        2,
        1,
        0,
        0,
        0,
    ]
    assert env.completion_ms.tolist() == [1000, 2000, 3000, 4000, 5000]


@pytest.mark.parametrize("name", [GRAPH, FLAT])
def test_vector_envs_agree(name):
    histories = []
    for mode, options in (("sync", {}), ("async", {"shared_memory": name == FLAT, "context": "spawn"})):
        envs = gymnasium.make_vec(
            name, 2, mode, options, **SMALL | {"num_stream_dags": 0, "num_init_dags": 1}
        )
        envs.reset(seed=3)
        envs.action_space.seed(0)
        histories.append(np.array([envs.step(envs.action_space.sample())[1:3] for _ in range(120)]))
        envs.close()
    assert histories[0].tolist() == histories[1].tolist()
    assert histories[0][:, 1].any()


def test_a_frame_shows_running_tasks():
    env, _ = env_with(FLAT, chain(400), time_limit_ms=5000, render_mode="rgb_array")
    empty = env.render()
    env.step(4)
    frame = env.render()
    assert (frame.shape, frame.dtype) == (empty.shape, np.uint8)
    assert (frame < 250).any(axis=2).mean() > 0.5 > (empty < 250).any(axis=2).mean()


def test_a_misspelt_setting_is_refused():
    with pytest.raises(InputError, match="did you mean exec_cap"):
        gymnasium.make(FLAT, exec_caps=3)
