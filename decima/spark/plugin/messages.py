"""What the driver tells the planner, as lines of JSON. `Messages.scala` is the other end.

The first line is a greeting with the `protocol`, the `application` and its `spark.decima` `settings`. Each
later line is `News`. Every line gets one in reply, with a `plan` that is null or a list of pairs of a task
set's id and a count. A reply may add a `warning`, or be an `error`. Times are on the machine's clock.
"""

from typing import NamedTuple

import orjson

from spark_env.workload.fingerprints import PlanNode

PROTOCOL = 1


class TaskSetNews(NamedTuple):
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


class News(NamedTuple):
    now_ms: int
    slots: int
    wants_plan: bool
    task_sets: list[TaskSetNews]
    """Those that have changed, in the order of their submission."""
    sql_plans: dict[str, list[PlanNode]]
    """By query, and sent once."""
    ended: list[str]
    overdue: list[str]
    """The queries that have reached the bound on waiting."""


def read_news(line: bytes) -> News:
    fields = orjson.loads(line)
    return News(**fields | {"task_sets": [TaskSetNews(**each) for each in fields["task_sets"]]})
