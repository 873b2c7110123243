"""Says which queries replay poorly, and what the log suggests as the cause."""

from collections.abc import Mapping
from typing import NamedTuple

from decima.evaluation.replay import ReplayedLog
from decima.spark.report.applications import LoggedApplication, LoggedQuery
from spark_env.workload.recording import TaskSet

_MOST_SLOTS_USED = 0.6


class IdleSlots(NamedTuple):
    """A stage whose tasks queued for a few slots while the others had nothing to do."""

    application: str
    query: str
    stage: int
    idle_slots: int
    slots: int


def idle_slots_in(replays: Mapping[LoggedApplication, ReplayedLog]) -> IdleSlots | None:
    """Look for such a stage in the query that the replay flatters most, if no other query ran beside it."""
    application = max(replays, key=lambda app: (replays[app].recorded_ms - replays[app].replayed_ms).max())
    log = replays[application]
    query = application.queries[int((log.recorded_ms - log.replayed_ms).argmax())]
    if any(other is not query and _overlap(other, query) for other in application.queries):
        return None
    longest = max(query.record.task_sets, key=lambda tasks: tasks.ended_ms - tasks.started_ms)
    used = _mean_slots_used(query, longest) + application.deployment.standing_slots
    slots = _slots_throughout(query, longest)
    most_task_ms = int(longest.task_ms.max())
    has_waves = longest.ended_ms - longest.started_ms > 2 * most_task_ms
    if not has_waves or used > _MOST_SLOTS_USED * slots:
        return None
    return IdleSlots(query.application, query.name, longest.spark_stage, round(slots - used), slots)


def _overlap(query: LoggedQuery, other: LoggedQuery) -> bool:
    ended_s = min(query.submitted_s + query.time_s, other.submitted_s + other.time_s)
    return max(query.submitted_s, other.submitted_s) < ended_s


def _mean_slots_used(query: LoggedQuery, during: TaskSet) -> float:
    """The slots that this stage and those beside it used, with each one's work spread over its time."""

    def used(tasks: TaskSet) -> float:
        shared_ms = max(0, min(tasks.ended_ms, during.ended_ms) - max(tasks.started_ms, during.started_ms))
        return (
            int(tasks.task_ms.sum())
            * tasks.task_slots
            * shared_ms
            / max(1, tasks.ended_ms - tasks.started_ms)
        )

    return sum(map(used, query.record.task_sets)) / max(1, during.ended_ms - during.started_ms)


def _slots_throughout(query: LoggedQuery, during: TaskSet) -> int:
    first_ms, last_ms = (
        query.record.submitted_ms + time_ms for time_ms in (during.started_ms, during.ended_ms)
    )
    steps = query.record.application.slots
    at_start = [slots for time_ms, slots in steps if time_ms <= first_ms][-1:]
    return min([*at_start, *(slots for time_ms, slots in steps if first_ms < time_ms < last_ms)], default=0)
