"""Gives a random candidate a random number of executors."""

from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.memory import Memory
from spark_env.heuristics.picks import grant
from spark_env.jit import kernel
from spark_env.jit.random_numbers import uniform
from spark_env.view.candidates import nth_candidate
from spark_env.view.layout import Answer, ClusterView


@kernel
def _at_random(view: ClusterView, memory: Memory) -> Answer:
    state, seed = view.state, memory.options.seed
    position = int(uniform(seed, 2 * state.decisions) * state.candidates)
    executors = 1 + int(uniform(seed, 2 * state.decisions + 1) * state.offer)
    return grant(view, nth_candidate(view, position), executors)


RANDOM = Heuristic("any candidate and any count, evenly", _at_random, is_random=True)
