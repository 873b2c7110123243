"""Opens a round: says which executors are on offer, and keeps the candidates to those that they fit."""

from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.classes import has_classes
from spark_env.simulator.executors import first_waiting
from spark_env.simulator.stages import update_all_candidacies
from spark_env.simulator.state import ALL_CLASSES, FROM_JOB, FROM_POOL, FROM_STAGE, NONE, Simulation


@inlined_kernel
def offer_pool(sim: Simulation) -> None:
    sim.state.woken_classes = 0
    _open(sim, FROM_POOL, NONE, sim.state.pooled)


@inlined_kernel
def offer_idle(sim: Simulation, job_id: int) -> None:
    _open(sim, FROM_JOB, job_id, sim.jobs[job_id].idle)


@inlined_kernel
def offer_stage(sim: Simulation, executor_id: int) -> None:
    """Offer all executors on the stage whose task this executor has just ended."""
    row = sim.executors[executor_id].stage
    sim.state.offering_executor, sim.state.offering_stage = executor_id, row
    _open(sim, FROM_STAGE, sim.stages[row].job, sim.stages[row].executors)


@kernel
def offer_woken_pool(sim: Simulation) -> None:
    executor_id, woken_classes = sim.state.first_pooled, sim.state.woken_classes
    sim.state.woken_classes = 0
    while executor_id != NONE:
        if woken_classes & (1 << sim.executors[executor_id].exec_class):
            offer_pool(sim)
            return
        executor_id = sim.executors[executor_id].next_waiting


@inlined_kernel
def _open(sim: Simulation, origin: int, home_job: int, executors: int) -> None:
    sim.state.origin, sim.state.home_job, sim.state.offer = origin, home_job, executors
    if has_classes(sim):
        _count_by_class(sim)
        match_candidates_to_offer(sim)
    else:
        sim.classes[0].offered = executors


@kernel
def _count_by_class(sim: Simulation) -> None:
    """Every count is 0 between rounds."""
    if sim.state.origin == FROM_STAGE:
        for executor_id in range(len(sim.executors)):
            executor = sim.executors[executor_id]
            sim.classes[executor.exec_class].offered += executor.stage == sim.state.offering_stage
        return
    executor_id = first_waiting(sim, sim.state.home_job)
    while executor_id != NONE:
        sim.classes[sim.executors[executor_id].exec_class].offered += 1
        executor_id = sim.executors[executor_id].next_waiting


@kernel
def match_candidates_to_offer(sim: Simulation) -> None:
    offered_classes = 0 if sim.state.offer > 0 else ALL_CLASSES
    for exec_class in range(len(sim.classes)):
        if sim.classes[exec_class].offered > 0:
            offered_classes |= 1 << exec_class
    if offered_classes != sim.state.offered_classes:
        sim.state.offered_classes = offered_classes
        update_all_candidacies(sim)
