"""What only the critic sees: the real ends of running tasks, and the arrivals to come.

Times are in the critic's own unit, `unit_ms`.
"""

import math
from typing import NamedTuple

from decima.policy.features.scales import scaled_count, scaled_units_of_time, scaled_units_of_work
from spark_env.jit import Record, Records, inlined_kernel
from spark_env.view.layout import ENGAGED, NONE, ClusterView

_LOOKAHEAD_JOBS = 16
_LONGEST_WAIT = 500.0

CLUSTER_VALUE_SCALE = 50.0
"""Units that an output of 1 from the critic's cluster head stands for."""


class JobHindsight(NamedTuple):
    """What is really left of a job's running tasks."""

    longest_tail: float
    running_work: float


class ComingArrivals(NamedTuple):
    """The next job, and two sums over the jobs to come, which fade fast and slowly with the wait."""

    next_closeness: float
    next_work: float
    jobs_soon: float
    work_soon: float
    jobs_later: float
    work_later: float


@inlined_kernel
def job_hindsight(view: ClusterView, hidden_state: Records, job: Record, unit_ms: float) -> JobHindsight:
    longest_ms = work_ms = 0.0
    row = job.first[ENGAGED]
    while row != NONE:
        stage = view.stages[row]
        tail_ms = max(0.0, hidden_state[row].true_end_ms - view.state.now_ms)
        longest_ms = max(longest_ms, tail_ms)
        work_ms += tail_ms * (stage.started - stage.ended)
        row = stage.next[ENGAGED]
    return JobHindsight(
        scaled_units_of_time(longest_ms / unit_ms), scaled_units_of_work(work_ms / unit_ms) + 1.0
    )


@inlined_kernel
def job_value_scale(view: ClusterView, job: Record, summary: Record, unit_ms: float) -> float:
    """A rough guess at the job's remaining time, which the critic only has to correct by a factor."""
    queue_ms = (job.unstarted_work_ms + summary.work_ahead_ms) / view.state.executors
    remaining = (2 * summary.critical_time_ms + queue_ms) / unit_ms + 1.0
    return remaining / (1.0 + remaining / _LONGEST_WAIT)


@inlined_kernel
def coming_arrivals(view: ClusterView, arrivals: Records, unit_ms: float) -> ComingArrivals:
    state = view.state
    next_closeness = next_work_ms = jobs_soon = work_soon_ms = jobs_later = work_later_ms = 0.0
    for job_id in range(state.arrived_jobs, min(len(arrivals), state.arrived_jobs + _LOOKAHEAD_JOBS)):
        job = arrivals[job_id]
        later = math.exp((state.now_ms - job.arrival_ms) / (120.0 * unit_ms))
        soon = later**4
        if job_id == state.arrived_jobs:
            next_closeness, next_work_ms = soon**3, job.work_ms
        jobs_soon, work_soon_ms = jobs_soon + soon, work_soon_ms + soon * job.work_ms
        jobs_later, work_later_ms = jobs_later + later, work_later_ms + later * job.work_ms
    return ComingArrivals(
        next_closeness=next_closeness,
        next_work=scaled_units_of_work(next_work_ms / state.executors / unit_ms) + 1.0,
        jobs_soon=2.0 * scaled_count(jobs_soon),
        work_soon=scaled_units_of_work(work_soon_ms / state.executors / unit_ms) + 1.0,
        jobs_later=2.0 * scaled_count(jobs_later),
        work_later=scaled_units_of_work(work_later_ms / state.executors / unit_ms) + 1.0,
    )
