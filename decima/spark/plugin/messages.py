"""What the driver tells the planner, as lines of JSON. `Messages.scala` is the other end.

The first line is a greeting with the `protocol`, the `application` and its `spark.decima` `settings`. Each
later line is a `DriverUpdate`. Every line gets one in reply, with a `plan` that is null or a list of pairs of
a task set's id and a count. A reply may add a `warning`, or be an `error`. Times are on the machine's clock.
"""

from typing import NamedTuple

import orjson

from spark_env.workload.fingerprints import PlanNode

PROTOCOL = 1


class TaskSetStatus(NamedTuple):
    """How far one attempt at a stage has got."""

    query: str
    id: str
    """Its stage and attempt, as in `7.0`."""
    submitted_ms: int
    tasks: int
    started: int = 0
    """A task that has failed counts as unstarted again."""
    ended: int = 0
    ended_ms: int = 0
    """The time that the ended tasks took, in all."""
    running_ms: int = 0
    """The time that the others have taken so far."""
    last_launch_ms: int = 0
    is_over: bool = False
    """It has succeeded, failed or been cancelled, and will launch no more tasks."""
    is_last: bool = False
    """Spark knows that no other stage of its query follows."""


class DriverUpdate(NamedTuple):
    """What has changed in the driver since its last message."""

    now_ms: int
    slots: int
    wants_plan: bool
    task_sets: list[TaskSetStatus]
    """The task sets that have changed, in the order of their submission."""
    sql_plans: dict[str, list[PlanNode]]
    """Each new query's SQL plan, which is sent once."""
    ended: list[str]
    overdue: list[str]
    """The queries that have reached the bound on waiting."""


def read_update(line: bytes) -> DriverUpdate:
    fields = orjson.loads(line)
    return DriverUpdate(**fields | {"task_sets": [TaskSetStatus(**status) for status in fields["task_sets"]]})
