"""Heuristics that serve jobs in arrival order, each up to a share of the cluster."""

import math

from spark_env.heuristics.picks import pick_in_order
from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.rounds import held, held_beside_offer
from spark_env.simulator.stages import active_jobs
from spark_env.simulator.state import NONE, Simulation


@inlined_kernel
def spark_fifo(sim: Simulation) -> tuple[int, int]:
    return _home_then_oldest_under(sim, 2 * len(sim.executors))


@inlined_kernel
def dynamic_partition(sim: Simulation) -> tuple[int, int]:
    return _home_then_oldest_under(sim, math.ceil(len(sim.executors) / max(1, sim.state.uncovered_jobs)))


@kernel
def _home_then_oldest_under(sim: Simulation, cap: int) -> tuple[int, int]:
    offer, home_job = sim.state.offer, sim.state.home_job
    if home_job != NONE and sim.jobs[home_job].candidates > 0:
        return pick_in_order(sim, sim.jobs[home_job]), offer
    for job_id in active_jobs(sim):
        if sim.jobs[job_id].candidates > 0 and held(sim, job_id) < cap:
            return pick_in_order(sim, sim.jobs[job_id]), min(offer, cap - held(sim, job_id))
    return NONE, offer


@kernel
def weighted_fair(sim: Simulation, alpha: float) -> tuple[int, int]:
    """Each job's share is proportional to its work to the power alpha, and binds the home job too."""
    total_weight = 0.0
    for job_id in active_jobs(sim):
        if sim.jobs[job_id].uncovered_stages > 0:
            total_weight += _weight(sim, job_id, alpha)
    offer, home_job = sim.state.offer, sim.state.home_job
    chosen, room = NONE, 0
    for job_id in active_jobs(sim):
        if sim.jobs[job_id].candidates > 0 and (chosen == NONE or job_id == home_job):
            cap = math.ceil(len(sim.executors) * _weight(sim, job_id, alpha) / total_weight)
            if held_beside_offer(sim, job_id) < cap:
                chosen, room = job_id, cap - held_beside_offer(sim, job_id)
    if chosen == NONE:
        return NONE, offer
    return pick_in_order(sim, sim.jobs[chosen]), min(offer, room)


@inlined_kernel
def _weight(sim: Simulation, job_id: int, alpha: float) -> float:
    return 1.0 if alpha == 0 else (1.0 + sim.jobs[job_id].work_ms) ** alpha
