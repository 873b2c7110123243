"""Steps many simulations in one compiled call."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import entry_point
from spark_env.jit.shelves import Shelf, taken
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import NO_ANSWER, step, take_step
from spark_env.view.layout import Answer


class Lockstep:
    """Simulations under one rule set. The caller writes a row of `answers` for each that it steps."""

    def __init__(self, sims: Sequence[AnySimulation]) -> None:
        self.sims = Shelf(sims)
        self.answers = np.zeros((len(sims), len(Answer._fields)), np.int64)
        self._stopped = np.empty(len(sims), np.intp)

    def step(self, places: NDArray[np.intp]) -> list[int]:
        """Answer these simulations' offers, and run each up to its next. Return those that are over."""
        count = _step_each(self.sims.rows, self.sims.like, places, self.answers, self._stopped)
        # One that has stopped may only be due a heartbeat.
        return [
            place for place in self._stopped[:count].tolist() if not step(self.sims.values[place], NO_ANSWER)
        ]


@entry_point
def _step_each(
    rows: NDArray[np.int64],
    like: AnySimulation,
    places: NDArray[np.intp],
    answers: NDArray[np.int64],
    stopped: NDArray[np.intp],
) -> int:
    count = 0
    for place in places:
        row, executors, exec_class = answers[place, 0], answers[place, 1], answers[place, 2]
        if not take_step(taken(rows, place, like), True, row, executors, exec_class, True):
            stopped[count] = place
            count += 1
    return count
