"""Slots and queries over time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.spark.report.applications import LoggedApplication
from spark_env.objectives.outcome import Outcome
from spark_env.support.limits import MAX_SPANS

_BINS = 240
Floats = NDArray[np.float64]


class Usage(NamedTuple):
    """The cluster over time, as means over equal steps."""

    step_s: float
    slots: list[float]
    busy_slots: list[float]
    """The slots in use in the replay, as the import keeps no task's time of launch."""
    running_queries: list[float]
    skips_time: bool
    """Whether stretches in which no application ran are cut out."""


class _Stays(NamedTuple):
    """Something counts for this much from each start to its end."""

    start_s: Floats
    end_s: Floats
    weight: Floats | float = 1.0


def usage_of(applications: Sequence[LoggedApplication], outcomes: Sequence[Outcome]) -> Usage:
    slots, busy, queries = [], [], []
    shifts_s, end_s = _end_to_end(applications)
    for application, outcome, shift_s in zip(applications, outcomes, shifts_s, strict=True):
        submitted_s = application.submitted_s - shift_s
        first_s, last_s = submitted_s[0], submitted_s[0] + application.times.run_s[0]
        queries.append(_Stays(submitted_s, submitted_s + application.times.query_s))
        times_ms, counts = np.array(application.record.slots, float).T
        times_s = first_s + (times_ms - application.queries[0].record.submitted_ms) / 1000
        changes_s = np.clip([*times_s, last_s], first_s, last_s)
        slots.append(_Stays(changes_s[:-1], changes_s[1:], counts))
        spans = (outcome.spans[name] - outcome.arrival_ms[0] for name in ("start_ms", "end_ms"))
        busy.append(_Stays(*(first_s + time_ms / 1000 for time_ms in spans)))
        if len(outcome.spans) == MAX_SPANS:  # The simulator recorded no more.
            end_s = min(end_s, busy[-1].end_s.max())
    edges_s = np.linspace(0, max(end_s, 0.001), _BINS + 1)
    return Usage(
        float(edges_s[1]),
        slots=_means(slots, edges_s),
        busy_slots=_means(busy, edges_s),
        running_queries=_means(queries, edges_s),
        skips_time=any(shifts_s),
    )


def _end_to_end(applications: Sequence[LoggedApplication]) -> tuple[list[float], float]:
    """How far back each application moves when the time between them is cut out, and when the last ends."""
    shifts_s, cut_s, end_s = [], 0.0, 0.0
    for application in applications:
        start_s = float(application.submitted_s[0])
        cut_s += max(0.0, start_s - end_s)
        end_s = max(end_s, start_s + float(application.times.run_s[0]))
        shifts_s.append(cut_s)
    return shifts_s, end_s - cut_s


def _means(stays: Sequence[_Stays], edges_s: Floats) -> list[float]:
    counts = np.concatenate([np.broadcast_to(stay.weight, len(stay.start_s)) for stay in stays])
    times_s = np.concatenate([stay.start_s for stay in stays] + [stay.end_s for stay in stays])
    order = np.argsort(times_s, kind="stable")
    levels = np.cumsum(np.append(counts, -counts)[order])
    areas = np.append(0, np.cumsum(levels[:-1] * np.diff(times_s[order])))
    return (np.diff(np.interp(edges_s, times_s[order], areas)) / edges_s[1]).round(3).tolist()
