"""Workloads, the compiled cluster simulator, heuristics and Gymnasium envs. Never imports TensorFlow."""

import gymnasium

gymnasium.register("SparkScheduling-v0", "spark_env.envs.graph:GraphEnv")
gymnasium.register("SparkSchedulingFlat-v0", "spark_env.envs.flat:FlatEnv")
# Under the graph env's own name, this would change what programs that call make_vec observe.
gymnasium.register("SparkSchedulingBatch-v0", vector_entry_point="spark_env.envs.vector:GraphVectorEnv")
