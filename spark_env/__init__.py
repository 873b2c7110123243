"""Workloads, the compiled cluster simulator, heuristics and Gymnasium envs. Never imports TensorFlow."""

import gymnasium

gymnasium.register("SparkScheduling-v0", "spark_env.envs.graph:GraphEnv")
gymnasium.register("SparkSchedulingFlat-v0", "spark_env.envs.flat:FlatEnv")
