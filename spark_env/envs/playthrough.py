"""One episode as an env plays it: its simulation, and the cost that it has run up."""

import math
from copy import copy, deepcopy
from inspect import unwrap
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spark_env.objectives.objective import Costs, Integers, Objective, SumOverJobs
from spark_env.objectives.outcome import UNFINISHED, Outcome
from spark_env.objectives.thresholds import LateJobs
from spark_env.objectives.times import MeanCompletionTime
from spark_env.simulator.drivers import join_outcomes, split_by_driver
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.simulator.state import CUT_AT_HORIZON, NEVER
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.support.errors import InputError
from spark_env.view.layout import Answer, ClusterView, read_only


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
            cost = float(self._objective.cost(_cut_at_end(self.outcome())))
        if not math.isfinite(cost):
            raise InputError(
                f"{type(self._objective).__name__}: the cost is not a finite number. "
                "Note that a job with no deadline has an infinite deadline_ms"
            )
        added, self._charged = cost - self._charged, cost
        return added

    @property
    def costs_job_time(self) -> bool:
        """Whether its cost is the simulation's own `engine.job_ms`, which can be read without `charge`."""
        return self._meter is None and len(self._drivers) == 1

    def mean_jct_s(self) -> float:
        so_far = self.outcome()
        return so_far.job_ms / 1000 / len(so_far.arrival_ms)

    def outcome(self) -> Outcome:
        """What has become of the jobs that have arrived, in the order of their arrival."""
        outcomes = [*self._earlier_outcomes, self._outcome_of_driver()]
        joined = join_outcomes(self._whole_episode, self._drivers[: len(outcomes)], outcomes)
        in_order = np.argsort(joined.arrival_ms, kind="stable")
        return _only_jobs(joined, in_order[: np.count_nonzero(joined.arrival_ms != NEVER)])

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
        self._meter = None if is_mean else _CostMeter(self._objective, outcome(self.sim))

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


class _MissedDeadlines(SumOverJobs):
    """`LateJobs` as it really builds up. Its `job_cost` is only a smooth stand-in for training."""

    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        return (age_ms > outcome.deadline_ms[job]).astype(np.float64)


class _CostMeter:
    """Adds up one simulation's cost, from only the jobs that were in the system between two readings.

    It stays at 0 for a cost that does not build up over time, such as a percentile.
    """

    def __init__(self, objective: Objective, initial: Outcome) -> None:
        self._objective = _MissedDeadlines() if type(objective) is LateJobs else objective
        self._builds_up = unwrap(type(self._objective).cost) in (Objective.cost, unwrap(SumOverJobs.cost))
        self._initial = initial
        self._attributes = np.array(initial.job_attributes)
        """By the view's ids. A script's queries may arrive in another order than the episode lists them."""
        self._present = np.empty(0, np.int64)
        self._arrived = self._time_ms = 0
        self._cost = self._cost_of_departed = 0.0

    def read(self, view: ClusterView) -> float:
        """The cost so far."""
        now_ms = int(view.state["now_ms"])
        if now_ms == self._time_ms or not (self._builds_up and view.state["arrived_jobs"]):
            return self._cost
        jobs = np.concatenate([self._present, self._admit(view)])
        arrived = read_only(view).jobs[: self._arrived]
        outcome = self._initial._replace(
            arrival_ms=arrived["arrival_ms"],
            completion_ms=arrived["completion_ms"],
            end_ms=now_ms,
            job_attributes=self._attributes[: self._arrived],
        )
        end_ms = outcome.completion_ms[jobs]
        stays = (end_ms == UNFINISHED) | (end_ms > now_ms)
        if isinstance(self._objective, SumOverJobs):
            ages_ms = np.where(stays, now_ms, end_ms) - outcome.arrival_ms[jobs]
            costs = self._objective.job_cost(outcome, jobs, ages_ms)
            self._cost = self._cost_of_departed + float(costs.sum())
            self._cost_of_departed += float(costs[~stays].sum())
        elif len(jobs):
            times_ms = np.array([self._time_ms, now_ms])
            before, after = self._objective.accrued_cost(_cut_at_end(_only_jobs(outcome, jobs)), times_ms)
            self._cost += float(after - before)
        self._present, self._time_ms = jobs[stays], now_ms
        return self._cost

    def _admit(self, view: ClusterView) -> NDArray[np.int64]:
        """Take note of the jobs that have arrived since the last reading, and return their ids."""
        new = np.arange(self._arrived, view.state["arrived_jobs"])
        if len(new):
            self._attributes[new] = np.asarray(self._initial.job_attributes)[view.jobs["position"][new]]
            self._arrived += len(new)
        return new


def _only_jobs(outcome: Outcome, jobs: Integers) -> Outcome:
    return outcome._replace(
        arrival_ms=outcome.arrival_ms[jobs],
        completion_ms=outcome.completion_ms[jobs],
        job_attributes=np.asarray(outcome.job_attributes)[jobs],
    )


def _cut_at_end(outcome: Outcome) -> Outcome:
    """Count a query as unfinished if its driver is still winding it up at the outcome's end."""
    is_later = outcome.completion_ms > outcome.end_ms
    return outcome._replace(completion_ms=np.where(is_later, UNFINISHED, outcome.completion_ms))
