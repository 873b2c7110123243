"""Notices when the jobs of an import lie so far apart that their cluster would mostly stand idle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from spark_env.workload.jobs import Job

_HOUR_MS = 3_600_000


@dataclass
class _Stretch:
    """Jobs with no pause of an hour between them."""

    start_ms: int
    end_ms: int
    last_arrival_ms: int = 0
    work_ms: float = 0


def note_on_pauses(jobs: Sequence[Job]) -> str | None:
    """A note if pauses fill half the time. The jobs are in arrival order, on the clock of `--window`."""
    stretches: list[_Stretch] = []
    for job in jobs:
        arrival_ms = job.arrival_ms or 0
        if not stretches or arrival_ms - stretches[-1].end_ms >= _HOUR_MS:
            stretches.append(_Stretch(arrival_ms, arrival_ms))
        stretch = stretches[-1]
        stretch.end_ms = max(stretch.end_ms, arrival_ms + (job.recorded_jct_ms or 0))
        stretch.last_arrival_ms, stretch.work_ms = arrival_ms, stretch.work_ms + job.work_ms
    pauses_ms = [after.start_ms - before.end_ms for before, after in pairwise(stretches)]
    if not pauses_ms or 2 * sum(pauses_ms) < (span_ms := stretches[-1].end_ms - stretches[0].start_ms):
        return None
    busiest = max(stretches, key=lambda stretch: stretch.work_ms)
    window = f"{busiest.start_ms // 1000} {math.ceil(busiest.last_arrival_ms / 1000)}"
    return (
        f"the queries come in {len(stretches):,} stretches that lie up to {_duration(max(pauses_ms))} apart, "
        f"so as one cluster they leave it idle for {100 * sum(pauses_ms) // span_ms}% of the time or more, "
        f"and its load means little. Import one stretch (the busiest is --window {window}), "
        "or have evaluate draw new arrivals with --load 0.7"
    )


def _duration(time_ms: int) -> str:
    hours = time_ms / _HOUR_MS
    return f"{hours:.1f} hours" if hours < 23.95 else f"{hours / 24:,.1f} days"
