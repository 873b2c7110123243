"""Follows an objective's cost as a simulation runs, at a price that does not grow with the episode."""

from inspect import unwrap

import numpy as np
from numpy.typing import NDArray

from spark_env.objectives.objective import Costs, Integers, Objective, SumOverJobs
from spark_env.objectives.outcome import UNFINISHED, Outcome
from spark_env.objectives.thresholds import LateJobs
from spark_env.view.layout import ClusterView, read_only


class _MissedDeadlines(SumOverJobs):
    """`LateJobs` as it really builds up. Its `job_cost` is only a smooth stand-in for training."""

    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        return (age_ms > outcome.deadline_ms[job]).astype(np.float64)


class CostMeter:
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
            before, after = self._objective.accrued_cost(cut_at_end(only_jobs(outcome, jobs)), times_ms)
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


def only_jobs(outcome: Outcome, jobs: Integers) -> Outcome:
    return outcome._replace(
        arrival_ms=outcome.arrival_ms[jobs],
        completion_ms=outcome.completion_ms[jobs],
        job_attributes=np.asarray(outcome.job_attributes)[jobs],
    )


def cut_at_end(outcome: Outcome) -> Outcome:
    """Count a query as unfinished if its driver is still winding it up at the outcome's end."""
    is_later = outcome.completion_ms > outcome.end_ms
    return outcome._replace(completion_ms=np.where(is_later, UNFINISHED, outcome.completion_ms))
