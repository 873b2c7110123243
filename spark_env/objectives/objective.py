"""What an objective declares. Training, validation, tuning and tables all take their costs from one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_env.objectives.outcome import UNFINISHED, Outcome

Integers: TypeAlias = NDArray[np.integer]
Costs: TypeAlias = NDArray[np.float64]


class Scores(NamedTuple):
    """One for each episode. Their weighted mean is the figure that a table shows."""

    values: Costs
    weights: Costs

    @property
    def figure(self) -> float:
        return float(np.average(self.values, weights=self.weights))


@dataclass(frozen=True)
class Objective(ABC):
    """A cost to minimise. One that is a sum over jobs subclasses `SumOverJobs` instead."""

    time_unit_ms: float = 1.0
    """Costs that are times are given in this unit. In tables it is a second."""
    age_penalty: float = 0.0
    """What a job's cost per unit of time grows by per unit of its age, where jobs have costs of their own."""
    usual_cost: float = 1.0
    """In training, what a whole episode costs under the reference heuristic."""
    reward_scale: float = 1.0
    """In training, the factor that makes costs as large as times in the system, which the critic expects."""

    figure: ClassVar[str] = "cost"
    """Its key in results.json."""
    needs_term: ClassVar[str | None] = None
    """A key that at least one job must have."""
    needs_whole_episodes: ClassVar[bool] = False
    """True if good and bad schedules run up cost at the same rate, and differ only in when they end."""
    reads_job_attributes: ClassVar[bool] = True
    """False if it reads no weight, deadline or time alone, and the policy need see none."""
    baselines: ClassVar[tuple[str, ...]] = ("weighted_srpt", "sptp", "oldest_first", "edf", "least_slack")
    """The heuristics that may suit it, beside those that suit the mean."""

    def cost(self, outcome: Outcome) -> float:
        """The figure by which one episode's schedules are judged.

        A figure that does not build up over time, such as a percentile, overrides this. The other methods
        then describe a surrogate for training to follow.
        """
        return self.accrued_by_end(outcome)

    def accrued_by_end(self, outcome: Outcome) -> float:
        return float(self.accrued_cost(outcome, np.array([outcome.end_ms]))[0])

    @abstractmethod
    def accrued_cost(self, outcome: Outcome, times_ms: Integers) -> Costs:
        """The cost run up by each of these ascending times. Its slope is the cost's rate."""

    def size(self, outcome: Outcome) -> float:
        """A table shows the episodes' total cost over their total size."""
        return 1.0

    def scores(self, outcomes: Sequence[Outcome]) -> Scores:
        costs, sizes = (np.array(list(map(each, outcomes)), np.float64) for each in (self.cost, self.size))
        return Scores(costs / np.where(sizes > 0, sizes, 1), sizes)


class SumOverJobs(Objective):
    """An objective to which each job adds a part of its own. The critic learns those parts too."""

    @abstractmethod
    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        """What each job has cost once it has been in the system for that long; 0 at age 0.

        `job` indexes the outcome's arrays, and broadcasts against `age_ms`.
        """

    def cost(self, outcome: Outcome) -> float:
        return float(np.sum(self._final_costs(outcome)))

    def size(self, outcome: Outcome) -> float:
        """A `cost` of the subclass's own, such as a percentile, is no sum that the jobs could share."""
        return len(outcome.arrival_ms) if type(self).cost is SumOverJobs.cost else 1.0

    def accrued_cost(self, outcome: Outcome, times_ms: Integers) -> Costs:
        arrival_ms, departure_ms = outcome.arrival_ms, departures_ms(outcome)
        arrived, departed = np.searchsorted(times_ms, arrival_ms), np.searchsorted(times_ms, departure_ms)
        accrued = np.bincount(departed, self._final_costs(outcome), len(times_ms)).cumsum(dtype=np.float64)
        for job in np.flatnonzero(arrived < departed).tolist():
            present = slice(arrived[job], departed[job])
            accrued[present] += self.job_cost(outcome, job, times_ms[present] - arrival_ms[job])
        return accrued[: len(times_ms)]

    def _final_costs(self, outcome: Outcome) -> Costs:
        return self.job_cost(outcome, np.arange(len(outcome.arrival_ms)), stays_ms(outcome))


def departures_ms(outcome: Outcome) -> NDArray[np.int64]:
    """When each job stopped costing: at its completion, or at the episode's end if it had arrived by then."""
    cut_off_ms = np.maximum(outcome.end_ms, outcome.arrival_ms)
    return np.where(outcome.completion_ms == UNFINISHED, cut_off_ms, outcome.completion_ms)


def stays_ms(outcome: Outcome) -> NDArray[np.int64]:
    return departures_ms(outcome) - outcome.arrival_ms


def relative_cost(cost: float, reference_cost: float) -> float:
    """1 is a tie, and lower is better. That holds even where the reference costs nothing, or gains."""
    if reference_cost > 0:
        return cost / reference_cost
    return 1 + (cost - reference_cost) / (-reference_cost or 1)
