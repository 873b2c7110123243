"""What the training loop tells its callbacks."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from decima.training.convergence import Verdict
from decima.training.schedules import Schedule
from decima.training.state import TrainingState
from decima.training.update import Report


class StopReason(StrEnum):
    CONVERGED = "converged"
    COLLAPSED = "collapsed"
    NUM_EP = "num_ep"
    TIME_BUDGET = "time_budget"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Started:
    state: TrainingState


@dataclass(frozen=True)
class IterationDone:
    state: TrainingState
    schedule: Schedule
    report: Report


@dataclass(frozen=True)
class Stopped:
    state: TrainingState
    """What a resumed run goes on from."""
    closing_state: TrainingState
    """The same, with a last validation if one was not due."""
    reason: StopReason
    verdict: Verdict | None
    """None unless reward and entropy were flat."""


Event: TypeAlias = Started | IterationDone | Stopped
Callback: TypeAlias = Callable[[Event], None]
