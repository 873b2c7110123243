"""Shows an objective only what every episode has, so that its cost cannot depend on who ran the episode."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from spark_env.objectives.outcome import Outcome
from spark_env.support.errors import InputError


class GuardedOutcome(Outcome):
    """An outcome that refuses to give what only some episodes record."""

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


def guarded(method: Any) -> Callable[..., Any]:
    """An objective's method, which is now passed a `GuardedOutcome` in place of its outcome."""
    if getattr(method, "is_guarded", False):
        return method

    @functools.wraps(method)
    def call(self: object, outcome: Outcome, *arguments: Any, **keywords: Any) -> Any:
        seen = GuardedOutcome._make(outcome) if type(outcome) is Outcome else outcome
        return method.__get__(self, type(self))(seen, *arguments, **keywords)

    call.is_guarded = True  # type: ignore[attr-defined]
    return call
