"""What a policy with `stage_timing` also sees. Changing any of it means raising FEATURES_VERSION.

Embeddings pass from children to parents, so without these a stage cannot tell how long its parents will run.
"""

from typing import NamedTuple

from decima.policy.features import scaled_time
from spark_env.jit import Record, inlined_kernel
from spark_env.simulator.stages import is_ready, rows_of
from spark_env.simulator.state import Simulation
from spark_env.simulator.timing import early_ms, slack_ms


class JobTiming(NamedTuple):
    done_in: float
    next_ready_in: float
    """Its idle executors are not offered again before this."""


class CandidateTiming(NamedTuple):
    ready_in: float
    early: float
    slack: float


@inlined_kernel
def job_timing(sim: Simulation, job: Record) -> JobTiming:
    next_ms = job.done_in_ms
    for row in rows_of(job):
        if not is_ready(sim.stages[row]):
            next_ms = min(next_ms, sim.stages[row].ready_in_ms)
    return JobTiming(scaled_time(sim, job.done_in_ms) - 1.0, scaled_time(sim, next_ms))


@inlined_kernel
def candidate_timing(sim: Simulation, stage: Record) -> CandidateTiming:
    return CandidateTiming(
        ready_in=scaled_time(sim, stage.ready_in_ms) + 1.0,
        early=scaled_time(sim, early_ms(sim, stage)) + 1.0,
        slack=scaled_time(sim, slack_ms(sim, stage)),
    )
