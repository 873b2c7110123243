"""Which jobs arrive when: drawn at random, or replayed from a CSV file."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TypeAlias

import numpy as np

from spark_env.simulator.arrivals import Arrivals
from spark_env.support.errors import InputError, located
from spark_env.support.limits import MAX_ARRIVAL_MS
from spark_env.support.settings import whole_number
from spark_env.support.tables import parse_number, read_table
from spark_env.workload.job_attributes import STATED_ATTRIBUTES, AttributeReader
from spark_env.workload.jobs import Workload

_Row: TypeAlias = tuple[int, int, dict[str, float]]
"""A time, a job, and its weight and deadline where they are given."""


def draw_arrivals(
    workload_jobs: int,
    batch_jobs: int,
    stream_jobs: int,
    interval_ms: float,
    random: np.random.Generator,
    burst_size: float = 1.0,
) -> Arrivals:
    """Draw a batch at time 0, then a Poisson stream of bursts. Every job is equally likely."""
    jobs = random.integers(workload_jobs, size=batch_jobs + stream_jobs)
    gaps_ms = random.exponential(interval_ms, stream_jobs)
    if burst_size > 1:  # Fewer gaps, and longer by as much, keep the load as it was.
        gaps_ms *= burst_size * (random.random(stream_jobs) < 1 / burst_size)
    stream_ms = np.cumsum(gaps_ms).round()
    return Arrivals(np.concatenate([np.zeros(batch_jobs), stream_ms]).astype(np.int64), jobs)


def read_arrivals(
    path: str | Path, workload: Workload, reader: AttributeReader | None = None
) -> dict[int, Arrivals]:
    """Read a file's episodes, by their number. Jobs that arrive at one time keep the file's order.

    A caller that will use weights or deadlines passes a `reader`, which then holds their faults.
    """
    episodes: dict[int, list[_Row]] = defaultdict(list)
    reader = reader or AttributeReader(path, from_text=True)
    with located(path):
        for line, cells, header, all_cells in read_table(Path(path), ("arrival_ms", "job"), ("episode",)):
            others = [
                (name, cell) for name, cell in zip_longest(header, all_cells) if name and name not in cells
            ]
            with located(place := f"line {line}"):
                episode = _whole("episode", cells.get("episode", "0"), 10**15)
                time_ms = _whole("arrival_ms", cells["arrival_ms"], MAX_ARRIVAL_MS)
                attributes = reader.read(place, others, "in the header")[0] if others else {}
                episodes[episode].append((time_ms, workload.index(cells["job"]), attributes))
        if not episodes:
            raise InputError("no arrivals below the header")
    reader.note()
    return {number: _in_time_order(episodes[number]) for number in sorted(episodes)}


def _whole(name: str, text: str, maximum: int) -> int:
    return whole_number(name, parse_number(name, text), 0, maximum)


def _in_time_order(rows: list[_Row]) -> Arrivals:
    time_ms, jobs, attributes = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
    arrivals = Arrivals(np.array(time_ms, np.int64), np.array(jobs, np.int64))
    if not any(attributes):
        return arrivals
    by_job = [[values.get(name, np.nan) for name in STATED_ATTRIBUTES] for values in attributes]
    return arrivals._replace(job_attributes=np.array(by_job))


def recorded_arrivals(workload: Workload) -> Arrivals:
    return _in_time_order([(job.arrival_ms or 0, index, {}) for index, job in enumerate(workload.jobs)])


def at_speed(arrivals: Arrivals, speed: float) -> Arrivals:
    if arrivals.time_ms[-1] / speed > MAX_ARRIVAL_MS:
        raise InputError(f"at arrival_speed {speed:g}, arrivals pass the limit of {MAX_ARRIVAL_MS:,} ms")
    return arrivals._replace(time_ms=np.rint(arrivals.time_ms / speed).astype(np.int64))


def offered_load(workload: Workload, episodes: Sequence[Arrivals], executors: int) -> float | None:
    """The work that arrives after the first instant, over what the executors can do until the last arrival.

    n arrivals span only n - 1 gaps, so the opening jobs' work would overstate the load. A batch has none.
    """
    work_ms = np.array([job.work_ms for job in workload.jobs])
    streamed_ms = sum(work_ms[jobs[time_ms > time_ms[0]]].sum() for time_ms, jobs, _ in episodes)
    span_ms = sum(int(time_ms[-1] - time_ms[0]) for time_ms, _, _ in episodes)
    return float(streamed_ms / (span_ms * executors)) if span_ms else None


def interval_at_load(mean_work_ms: float, load: float, executors: int) -> float:
    """The mean time between arrivals, in ms, at which a long stream has this `offered_load`."""
    return mean_work_ms / (load * executors)
