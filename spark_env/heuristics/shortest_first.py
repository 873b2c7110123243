"""Heuristics that favour the job with the least work."""

import math
from typing import NamedTuple

from spark_env.heuristics.picks import pick_critical
from spark_env.jit import inlined_kernel
from spark_env.simulator.rounds import held_beside_offer
from spark_env.simulator.stages import active_jobs
from spark_env.simulator.state import NONE, Simulation

_REFERENCE_WORK_S = 500.0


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
    state = sim.state
    shared_log_cap = numbers.log_cap + numbers.jobs_exponent * math.log(state.active_jobs)
    best_job, best_score, best_executors = NONE, math.inf, 0
    for job_id in active_jobs(sim):
        if sim.jobs[job_id].candidates == 0:
            continue
        is_home = job_id == state.home_job
        log_work = math.log((1.0 + sim.jobs[job_id].unstarted_work_ms / 1000) / _REFERENCE_WORK_S)
        log_cap = shared_log_cap + numbers.home_cap_bonus * is_home + numbers.work_exponent * log_work
        cap = max(1, math.ceil(min(math.exp(log_cap), 2.0 * len(sim.executors))))
        room = cap - held_beside_offer(sim, job_id)
        score = log_work - numbers.home_preference * is_home + numbers.over_cap_penalty * (room <= 0)
        if score < best_score:
            best_job, best_score = job_id, score
            best_executors = room if room > 0 else math.ceil(numbers.over_cap_share * state.offer)
    if best_executors <= 0 and not state.stalled:
        return NONE, state.offer
    return pick_critical(sim, sim.jobs[best_job]), max(1, min(state.offer, best_executors))
