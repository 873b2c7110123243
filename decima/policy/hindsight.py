"""What only the critic sees: the real ends of running tasks, and the arrivals to come."""

import math
from typing import NamedTuple

from decima.policy.features import scaled_count, scaled_time, scaled_work
from spark_env.jit import Record, inlined_kernel
from spark_env.simulator.stages import rows_of
from spark_env.simulator.state import Simulation

_LOOKAHEAD_JOBS = 16
_LONGEST_WAIT = 500.0

CLUSTER_VALUE_SCALE = 50.0
"""Time units that an output of 1 from the critic's cluster head stands for."""


class JobHindsight(NamedTuple):
    longest_tail: float
    running_work: float


class ComingArrivals(NamedTuple):
    next_closeness: float
    next_work: float
    jobs_soon: float
    work_soon: float
    jobs_later: float
    work_later: float


@inlined_kernel
def job_hindsight(sim: Simulation, job: Record) -> JobHindsight:
    longest_ms = work_ms = 0.0
    for row in rows_of(job):
        stage = sim.stages[row]
        tail_ms = max(0.0, stage.true_end_ms - sim.state.now_ms)
        longest_ms = max(longest_ms, tail_ms)
        work_ms += tail_ms * (stage.started - stage.ended)
    return JobHindsight(scaled_time(sim, longest_ms), scaled_work(sim, work_ms) + 1.0)


@inlined_kernel
def job_value_scale(sim: Simulation, job: Record, memo: Record) -> float:
    """A rough guess at the job's remaining time, which the critic only has to correct by a factor."""
    queue_ms = (job.unstarted_work_ms + memo.work_ahead_ms) / len(sim.executors)
    remaining = (2 * memo.critical_time_ms + queue_ms) / sim.state.time_unit_ms + 1.0
    return remaining / (1.0 + remaining / _LONGEST_WAIT)


@inlined_kernel
def coming_arrivals(sim: Simulation) -> ComingArrivals:
    state = sim.state
    next_closeness = next_work_ms = jobs_soon = work_soon_ms = jobs_later = work_later_ms = 0.0
    for job_id in range(state.arrived_jobs, min(len(sim.jobs), state.arrived_jobs + _LOOKAHEAD_JOBS)):
        job = sim.jobs[job_id]
        later = math.exp((state.now_ms - job.arrival_ms) / (120.0 * state.time_unit_ms))
        soon = later**4
        if job_id == state.arrived_jobs:
            next_closeness, next_work_ms = soon**3, job.work_ms
        jobs_soon, work_soon_ms = jobs_soon + soon, work_soon_ms + soon * job.work_ms
        jobs_later, work_later_ms = jobs_later + later, work_later_ms + later * job.work_ms
    return ComingArrivals(
        next_closeness=next_closeness,
        next_work=scaled_work(sim, next_work_ms / len(sim.executors)) + 1.0,
        jobs_soon=2.0 * scaled_count(jobs_soon),
        work_soon=scaled_work(sim, work_soon_ms / len(sim.executors)) + 1.0,
        jobs_later=2.0 * scaled_count(jobs_later),
        work_later=scaled_work(sim, work_later_ms / len(sim.executors)) + 1.0,
    )
