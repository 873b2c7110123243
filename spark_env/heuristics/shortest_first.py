"""Heuristics that favour the job with the least work."""

import math
from typing import NamedTuple

from spark_env.heuristics.picks import pick_critical
from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.classes import has_classes
from spark_env.simulator.rounds import held_beside_offer
from spark_env.simulator.stages import active_jobs, rows_of
from spark_env.simulator.state import NONE, Simulation
from spark_env.simulator.timing import early_ms, measure_timing, slack_ms

_REFERENCE_WORK_S = 500.0
_SLACK_WEIGHT, _SLACK_UNITS = 0.5, 10.0


class SrptNumbers(NamedTuple):
    """The defaults were tuned for TPC-H on 50 executors."""

    log_cap: float = 3.73
    home_cap_bonus: float = 0.55
    work_exponent: float = 0.52
    jobs_exponent: float = -0.62
    home_preference: float = 0.3
    over_cap_penalty: float = 7.0
    over_cap_share: float = 1.0
    """How much of the offer a job gets when it wins from over its cap. At 0, the offer is declined."""

    def for_time_unit(self, time_unit_ms: float) -> "SrptNumbers":
        """The same caps for a workload whose clock runs faster or slower than TPC-H's."""
        return self._replace(log_cap=self.log_cap - self.work_exponent * math.log(time_unit_ms / 1000))


@inlined_kernel
def sjf_cp(sim: Simulation) -> tuple[int, int]:
    shortest = NONE
    for job_id in active_jobs(sim):
        job = sim.jobs[job_id]
        if job.candidates > 0 and (shortest == NONE or job.work_ms < sim.jobs[shortest].work_ms):
            shortest = job_id
    return pick_critical(sim, sim.jobs[shortest]), sim.state.offer


@inlined_kernel
def srpt(sim: Simulation, numbers: SrptNumbers) -> tuple[int, int]:
    """Shortest remaining work first, under a cap that grows with that work."""
    best_job, best_score, best_executors = NONE, math.inf, 0
    for job_id in active_jobs(sim):
        if sim.jobs[job_id].candidates > 0:
            score, executors = _bid(sim, job_id, numbers)
            if score < best_score:
                best_job, best_score, best_executors = job_id, score, executors
    return _grant(sim, pick_critical(sim, sim.jobs[best_job]), best_executors)


@kernel
def just_in_time(sim: Simulation, numbers: SrptNumbers, may_decline: bool) -> tuple[int, int]:
    """srpt that keeps executors from stages that are far from ready, and puts off those with slack."""
    unit_ms = sim.state.time_unit_ms
    best_row, best_rank, best_executors = NONE, (True, math.inf), 0
    for job_id in active_jobs(sim):
        job = sim.jobs[job_id]
        if job.candidates == 0:
            continue
        measure_timing(sim, job)
        score, executors = _bid(sim, job_id, numbers)
        for row in rows_of(job):
            stage = sim.stages[row]
            if stage.candidate:
                patience = _SLACK_WEIGHT * math.log1p(slack_ms(sim, stage) / (_SLACK_UNITS * unit_ms))
                rank = (early_ms(sim, stage) > unit_ms, score + patience)
                if rank < best_rank:
                    best_row, best_rank, best_executors = row, rank, executors
    is_early, _ = best_rank
    # Without classes, declined executors could sit in the pool until the next arrival.
    return _grant(sim, best_row, 0 if is_early and may_decline and has_classes(sim) else best_executors)


@inlined_kernel
def _bid(sim: Simulation, job_id: int, numbers: SrptNumbers) -> tuple[float, int]:
    """The job's score, of which the lowest wins, and the executors that it would then get."""
    state = sim.state
    is_home = job_id == state.home_job
    log_work = math.log((1.0 + sim.jobs[job_id].unstarted_work_ms / 1000) / _REFERENCE_WORK_S)
    log_cap = numbers.log_cap + numbers.jobs_exponent * math.log(state.active_jobs)
    log_cap = log_cap + numbers.home_cap_bonus * is_home + numbers.work_exponent * log_work
    cap = max(1, math.ceil(min(math.exp(log_cap), 2.0 * len(sim.executors))))
    room = cap - held_beside_offer(sim, job_id)
    score = log_work - numbers.home_preference * is_home + numbers.over_cap_penalty * (room <= 0)
    return score, room if room > 0 else math.ceil(numbers.over_cap_share * state.offer)


@inlined_kernel
def _grant(sim: Simulation, row: int, executors: int) -> tuple[int, int]:
    if executors <= 0 and not sim.state.stalled:
        return NONE, sim.state.offer
    return row, max(1, min(sim.state.offer, executors))
