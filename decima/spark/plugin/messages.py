"""What the driver tells the planner, as lines of JSON. `Messages.scala` is the other end.

The first line is a greeting with the `protocol` and the `spark.decima` `settings`. Its reply lists which of
weight and deadline the scheduler `reads`. Each later line is a `DriverUpdate`. Every reply has a `plan`,
which is null or a list of pairs of a task set's id and a count, or else it is an `error`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

PROTOCOL = 2


class ExpectedStage(NamedTuple):
    """A stage that has been submitted, or that the jar expects to be."""

    tasks: int
    task_ms: float
    parents: Sequence[int] = ()
    task_set: str | None = None
    """Its stage and attempt, as in `7.0`, once it has been submitted."""
    started: int = 0
    ended: int = 0
    last_launch_ms: int = 0


class ExpectedQuery(NamedTuple):
    """The whole of a query, as a scheduler is shown it. Times are on the machine's clock."""

    name: str
    arrival_ms: int
    stages: Sequence[ExpectedStage]
    submitted: Sequence[int]
    """The stages that have been submitted, in that order."""
    weight: float = 1.0
    deadline_ms: float = math.inf
    """Counted from its arrival."""


class DriverUpdate(NamedTuple):
    """What has changed in the driver since its last message."""

    now_ms: int
    slots: int
    wants_plan: bool
    running: Sequence[str]
    """The names of all queries that have not ended."""
    changed: Sequence[ExpectedQuery]
    """The queries that are new, have changed or have ended, oldest first."""


def read_update(line: bytes) -> DriverUpdate:
    fields = orjson.loads(line)
    return DriverUpdate(**fields | {"changed": list(map(_query, fields["changed"]))})


def _query(fields: dict[str, Any]) -> ExpectedQuery:
    fields["stages"] = [ExpectedStage(**stage) for stage in fields["stages"]]
    return ExpectedQuery(**fields)
