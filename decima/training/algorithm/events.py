"""What the training loop tells its callbacks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import TypeAlias

from decima.training.algorithm.convergence import Verdict
from decima.training.algorithm.schedules import Hyperparameters
from decima.training.algorithm.state import TrainingState, Validation
from decima.training.algorithm.update import UpdateStatistics


class StopReason(StrEnum):
    CONVERGED = "converged"
    COLLAPSED = "collapsed"
    NUM_EP = "num_ep"
    TIME_BUDGET = "time_budget"
    INTERRUPTED = "interrupted"
    CALLBACK = "callback"
    FAILED = "failed"


class _Request(Enum):
    STOP = "stop"


STOP = _Request.STOP
"""A callback returns this to end the run."""


@dataclass(frozen=True)
class Event:
    state: TrainingState = field(repr=False)

    @property
    def iteration(self) -> int:
        """Iterations done, the warm start's included."""
        return self.state.iteration

    @property
    def validation(self) -> Validation | None:
        """The validation of the present weights, if they have had one."""
        return self.state.validation_at(self.iteration)


@dataclass(frozen=True)
class Started(Event):
    pass


@dataclass(frozen=True)
class IterationDone(Event):
    schedule: Hyperparameters
    report: UpdateStatistics

    @property
    def phase(self) -> str:
        return "warm_start" if self.schedule.imitate else "rl"

    @property
    def reward(self) -> float:
        return self.report.reward

    @property
    def entropy(self) -> float:
        return self.report.entropy


@dataclass(frozen=True)
class Stopped(Event):
    resume_state: TrainingState = field(repr=False)
    """`state` without its closing validation, which an unbroken run would not have had."""
    reason: StopReason
    verdict: Verdict | None = None
    """What the run came to, if reward and entropy were flat or it kept falling behind."""
    error: BaseException | None = None
    """What made the run fail, if it did."""


Callback: TypeAlias = Callable[[Event], object]
"""A function that hears of each event. It may return STOP, and any other reply is ignored."""
