"""What rollouts cost under an objective, going by what a scheduler knows of the jobs."""

import math
from dataclasses import replace

import numpy as np

from spark_env.jit import Records, entry_point
from spark_env.objectives.objective import Costs, Objective, SumOverJobs
from spark_env.objectives.outcome import DEFAULT_ATTRIBUTES, UNFINISHED, Outcome
from spark_env.support.errors import InputError
from spark_env.view.layout import ClusterView
from spark_env.view.timing import estimated_time_alone_ms

_RECENT_JOBS = 50
_NO_SPANS = np.empty(0)


class KnownJobs:
    """The jobs that have arrived, with an estimate in place of each one's true time alone."""

    def __init__(self, view: ClusterView, objective: Objective) -> None:
        self.count, self._view, self._objective = 0, view, objective
        self._attributes = np.full(len(view.jobs), DEFAULT_ATTRIBUTES)
        self._usual_alone_ms = 1.0

    def take_in_arrivals(self) -> Records:
        """Take note of the jobs that have arrived since the last call, and give their records."""
        first, self.count = self.count, int(self._view.state["arrived_jobs"])
        for job_id in range(first, self.count):
            job = self._view.jobs[job_id]
            self._attributes[job_id] = job["weight"], job["deadline_ms"], _time_alone_ms(self._view, job_id)
        if self.count > first:
            recent = slice(max(0, self.count - _RECENT_JOBS), self.count)
            self._usual_alone_ms = float(self._attributes["time_alone_ms"][recent].mean())
            self._objective = replace(self._objective, usual_cost=self._cost_so_far(recent))
        return self._view.jobs[first : self.count]

    def usual_time_ms(self) -> float:
        """A typical time alone, halfway between the mean of the jobs in the system and of recent ones."""
        active = self._view.active[: self._view.state["active_jobs"]]
        return math.sqrt(self._usual_alone_ms * self._attributes["time_alone_ms"][active].mean())

    def costs_of(self, stays: Records) -> Costs:
        """The cost that training would follow, for each rollout of `stays[answer, future, job]`."""
        if isinstance(self._objective, SumOverJobs):
            jobs, ages_ms = self._view.jobs[: self.count], stays["completion_ms"] - stays["arrival_ms"]
            now_ms = int(self._view.state["now_ms"])
            outcome = _outcome(
                jobs["arrival_ms"], jobs["completion_ms"], now_ms, self._attributes[: self.count]
            )
            by_job = self._objective.job_cost(outcome, stays["model"].ravel(), ages_ms.ravel())
            costs = np.reshape(by_job, stays.shape).sum(axis=2)
        else:
            costs = np.array([list(map(self._cost_of_rollout, by_future)) for by_future in stays])
        if not np.isfinite(costs).all():
            raise InputError(f"{type(self._objective).__name__}: a rollout's cost is not a finite number")
        return costs

    def _cost_of_rollout(self, stays: Records) -> float:
        completion_ms, attributes = stays["completion_ms"], self._attributes[stays["model"]]
        outcome = _outcome(stays["arrival_ms"], completion_ms, int(completion_ms.max()), attributes)
        return self._objective.accrued_by_end(outcome)

    def _cost_so_far(self, recent: slice) -> float:
        """The cost of these jobs, if those that are still in the system needed their time alone again."""
        jobs, attributes = self._view.jobs[recent], self._attributes[recent]
        guess_ms = self._view.state["now_ms"] + attributes["time_alone_ms"].astype(np.int64)
        completion_ms = np.where(jobs["completion_ms"] == UNFINISHED, guess_ms, jobs["completion_ms"])
        return self._objective.cost(
            _outcome(jobs["arrival_ms"], completion_ms, int(completion_ms.max()), attributes)
        )


def _outcome(arrival_ms: Records, completion_ms: Records, end_ms: int, attributes: Records) -> Outcome:
    return Outcome(arrival_ms, completion_ms, end_ms, 0.0, 0.0, 0, _NO_SPANS, job_attributes=attributes)


@entry_point
def _time_alone_ms(view: ClusterView, job_id: int) -> float:
    return max(1.0, view.state.moving_delay_ms + estimated_time_alone_ms(view, view.jobs[job_id]))
