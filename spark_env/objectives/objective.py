"""What an objective declares. Training, validation, tuning and tables all take their costs from one."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import getattr_static
from typing import Any, ClassVar, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_env.objectives.outcome import UNFINISHED, Outcome
from spark_env.support.errors import InputError

Integers: TypeAlias = NDArray[np.integer]
Costs: TypeAlias = NDArray[np.float64]


class _GuardedOutcome(Outcome):
    """An outcome that refuses what only some episodes record, so that a cost is the same in every run."""

    @property
    def spans(self) -> NoReturn:
        raise InputError(
            "an objective cannot read outcome.spans, as only the episodes that are drawn record them. "
            "It may read arrival_ms, completion_ms, end_ms, weight, deadline_ms and time_alone_ms"
        )

    @property
    def time_alone_ms(self) -> NDArray[np.float64]:
        if np.isnan((times_ms := super().time_alone_ms)[0]):
            raise InputError(
                "an objective that reads outcome.time_alone_ms needs reads_job_attributes = True"
            )
        return times_ms


def _seen(outcomes: Any) -> Any:
    """One outcome or several, as an objective sees them."""
    if type(outcomes) in (list, tuple):
        return list(map(_seen, outcomes))
    return _GuardedOutcome._make(outcomes) if type(outcomes) is Outcome else outcomes


def _guarded(method: Any) -> Callable[..., Any]:
    """An objective's method, which is now passed a `_GuardedOutcome` in place of each outcome."""
    if getattr(method, "is_guarded", False):
        return method

    @functools.wraps(method)
    def call(self: object, outcome: Any, *arguments: Any, **keywords: Any) -> Any:
        return method.__get__(self, type(self))(_seen(outcome), *arguments, **keywords)

    call.is_guarded = True  # type: ignore[attr-defined]
    return call


class Scores(NamedTuple):
    """A value and a weight for each episode. They give the figure and its interval."""

    values: Costs
    weights: Costs

    @property
    def figure(self) -> float:
        """Their weighted mean, or 0 if no job counts."""
        return float(np.average(self.values, weights=self.weights)) if self.weights.any() else 0.0


@dataclass(frozen=True)
class Objective(ABC):
    """A cost to minimise. One that is a sum over jobs subclasses `SumOverJobs` instead."""

    time_unit_ms: float = 1.0
    """The unit of costs that are times. In tables it is a second."""
    age_penalty: float = 0.0
    """What a job's cost per unit of time grows by per unit of its age, where jobs have costs of their own."""
    usual_cost: float = 1.0
    """In training, what a whole episode costs under the reference heuristic."""
    reward_scale: float = 1.0
    """In training, the factor that makes costs as large as times in the system, which the critic expects."""

    results_key: ClassVar[str] = "cost"
    """The key of its figure in results.json."""
    needs_term: ClassVar[str | None] = None
    """The attribute, "weight" or "deadline_ms", that at least one job must have."""
    needs_whole_episodes: ClassVar[bool] = False
    """Whether good and bad schedules run up cost at the same rate, and differ only in when they end."""
    reads_job_attributes: ClassVar[bool] = True
    """Whether it reads weights, deadlines or times alone. Those are then measured, and policies see them."""
    baselines: ClassVar[tuple[str, ...]] = ("weighted_srpt", "sptp", "oldest_first", "edf", "least_slack")
    """The heuristics that may suit it, beside those that suit the mean."""

    def __init_subclass__(cls) -> None:
        """Guard each method that is passed an outcome, so that no caller can show it too much."""
        for name in ("cost", "accrued_cost", "job_cost", "size", "scores"):
            if hasattr(cls, name):
                setattr(cls, name, _guarded(getattr_static(cls, name)))

    def figure_of(self, outcomes: Sequence[Outcome]) -> float:
        """The one figure of a set of episodes, which tuning, validation and tables all go by."""
        return self.scores(outcomes).figure

    def cost(self, outcome: Outcome) -> float:
        """The cost of one whole episode.

        A cost that does not build up over time, such as a percentile, overrides this. The other methods
        then describe a surrogate for training to follow.
        """
        return self.accrued_by_end(outcome)

    def accrued_by_end(self, outcome: Outcome) -> float:
        return float(self.accrued_cost(outcome, np.array([outcome.end_ms]))[0])

    @abstractmethod
    def accrued_cost(self, outcome: Outcome, times_ms: Integers) -> Costs:
        """The cost run up by each of these ascending times. Its slope is the cost's rate."""

    def size(self, outcome: Outcome) -> float:
        """What an episode counts for. The figure of several is their total cost over their total size."""
        return 1.0

    def scores(self, outcomes: Sequence[Outcome]) -> Scores:
        """Each episode's part in the figure. A figure that is no mean of costs overrides this."""
        costs = np.array([self.cost(outcome) for outcome in outcomes], np.float64)
        sizes = np.array([self.size(outcome) for outcome in outcomes], np.float64)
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
        """The number of jobs, or 1 if a subclass has its own `cost`, which is no sum over them."""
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
    """A cost over the reference's. 1 is a tie and lower is better, even if that is 0 or negative."""
    if reference_cost > 0:
        return cost / reference_cost
    return 1 + (cost - reference_cost) / (-reference_cost or 1)
