"""Trains sb3-contrib's MaskablePPO on the flat env, and compares it with Decima on unseen episodes.

It needs `pip install sb3-contrib`, which brings PyTorch. The one argument is the number of steps.
"""

import sys
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO

import decima
import spark_env  # noqa: F401  Registers the envs.

SETTINGS: dict[str, Any] = {"num_init_dags": 5, "num_stream_dags": 10}
TEST_SEED, TEST_EPISODES = 1000, 100

env = gymnasium.make("SparkSchedulingFlat-v0", max_candidates=24, **SETTINGS)
model = MaskablePPO("MultiInputPolicy", env, batch_size=256, n_epochs=4, seed=0)
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)

means_s = []
for episode in range(TEST_EPISODES):
    observation, info = env.reset(seed=TEST_SEED, options={"episode": episode})
    terminated = False
    while not terminated:
        mask = env.get_wrapper_attr("action_masks")()
        action, _ = model.predict(observation, action_masks=mask, deterministic=True)
        observation, _, terminated, _, info = env.step(action)
    means_s.append(info["mean_jct_s"])

print(
    decima.compare(
        ["dynamic_partition", "random", "learn"], seed=TEST_SEED, num_exp=TEST_EPISODES, **SETTINGS
    )
)
print(f"MaskablePPO's mean on the same episodes: {np.mean(means_s):.1f}")
