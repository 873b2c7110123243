"""Drives a simulation from Python, one decision at a time."""

from collections.abc import Callable
from typing import NamedTuple

from spark_env.jit import entry_point
from spark_env.simulator.engine import advance
from spark_env.simulator.episode import Episode, Outcome, outcome, start
from spark_env.simulator.rounds import answer
from spark_env.simulator.state import NONE, Simulation


class Answer(NamedTuple):
    row: int
    """A candidate's row, or NONE."""
    executors: int


def run_stepwise(episode: Episode, scheduler: Callable[[Simulation], Answer]) -> Outcome:
    sim = start(episode, record_spans=True)
    reply = Answer(NONE, 0)
    while _step(sim, int(reply.row), int(reply.executors)):
        reply = scheduler(sim)
    return outcome(sim)


@entry_point
def _step(sim: Simulation, row: int, executors: int) -> bool:
    if sim.state.offer > 0:
        answer(sim, row, executors)
    return advance(sim)
