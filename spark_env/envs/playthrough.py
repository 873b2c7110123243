"""One episode as an env plays it: its simulation, and the cost that it has run up."""

import math
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np

from spark_env.envs.costs import CostMeter, cut_at_end, only_jobs
from spark_env.objectives.objective import Objective
from spark_env.objectives.outcome import Outcome
from spark_env.objectives.times import MeanCompletionTime
from spark_env.simulator.drivers import join_outcomes, split_by_driver
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.simulator.state import CUT_AT_HORIZON, NEVER
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.support.errors import InputError
from spark_env.view.layout import Answer


class Playthrough:
    """An episode in progress. If it replays several Spark drivers, they are played one after another."""

    def __init__(self, episode: Episode, objective: Objective, record_spans: bool) -> None:
        self._whole_episode, self._drivers = episode, split_by_driver(episode)
        self._objective, self._record_spans = objective, record_spans
        self._earlier_outcomes: tuple[Outcome, ...] = ()
        self._earlier_cost = self._charged = 0.0
        self.is_truncated = False
        self._start_driver()
        self.advance(NO_ANSWER)

    def advance(self, answer: Answer) -> None:
        """Answer the open offer, and run up to the next or to the end."""
        self.is_running = step(self.sim, answer)
        while not self.is_running:
            self.is_truncated |= bool(self.sim.engine["status"] == CUT_AT_HORIZON)
            if len(self._earlier_outcomes) + 1 == len(self._drivers):
                return
            self._earlier_cost += self._cost_of_driver()
            self._earlier_outcomes += (self._outcome_of_driver(),)
            self._start_driver()
            self.is_running = step(self.sim, NO_ANSWER)

    def charge(self) -> float:
        """The cost since the previous call. The last call makes up the objective's cost of the episode."""
        if self.is_running or self._meter is None:
            cost = self._earlier_cost + self._cost_of_driver()
        else:
            cost = float(self._objective.cost(cut_at_end(self.outcome())))
        if not math.isfinite(cost):
            raise InputError(
                f"{type(self._objective).__name__}: the cost is not a finite number. "
                "Note that a job with no deadline has an infinite deadline_ms"
            )
        added, self._charged = cost - self._charged, cost
        return added

    def outcome(self) -> Outcome:
        """What has become of the jobs that have arrived, in the order of their arrival."""
        outcomes = [*self._earlier_outcomes, self._outcome_of_driver()]
        joined = join_outcomes(self._whole_episode, self._drivers[: len(outcomes)], outcomes)
        in_order = np.argsort(joined.arrival_ms, kind="stable")
        return only_jobs(joined, in_order[: np.count_nonzero(joined.arrival_ms != NEVER)])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Fork the simulation and the meter. All else is only ever replaced, and so can be shared."""
        twin = copy(self)
        twin.sim, twin._meter = deepcopy((self.sim, self._meter), memo)
        return twin

    def _start_driver(self) -> None:
        self.episode = self._drivers[len(self._earlier_outcomes)].episode
        self.sim = start(self.episode, record_spans=self._record_spans)
        # The simulator itself adds up the mean's cost, in ms.
        is_mean = self._objective == MeanCompletionTime(time_unit_ms=1.0)
        self._meter = None if is_mean else CostMeter(self._objective, outcome(self.sim))

    def _cost_of_driver(self) -> float:
        if self._meter is None:
            return float(self.sim.engine["job_ms"])
        return self._meter.read(self.sim.visible)

    def _outcome_of_driver(self) -> Outcome:
        """The present driver's outcome, without spans. A job that has not arrived does so at NEVER."""
        so_far, view = outcome(self.sim), self.sim.visible
        arrived, arrival_ms = view.jobs[: view.state["arrived_jobs"]], np.full(len(view.jobs), NEVER)
        arrival_ms[arrived["position"]] = arrived["arrival_ms"]
        return so_far._replace(arrival_ms=arrival_ms, spans=so_far.spans[:0].copy())
