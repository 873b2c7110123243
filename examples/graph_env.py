"""Drives the graph env with the pretrained policy, and saves its last frame."""

import gymnasium
from matplotlib.image import imsave

import decima
import spark_env  # noqa: F401  Registers the envs.

env = gymnasium.make("SparkScheduling-v0", exec_cap=50, num_stream_dags=10, render_mode="rgb_array")
act = decima.env_agent("learn", env)
observation, info = env.reset(seed=42)
print(f"{len(observation['graph'].nodes)} stages and {len(observation['graph'].edge_links)} edges")
terminated = False
while not terminated:
    observation, reward, terminated, _, info = env.step(act())
print(f"Mean completion time: {info['mean_jct_s']:.1f} s")
imsave("graph_env.png", env.render())  # type: ignore[arg-type]
