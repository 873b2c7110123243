"""Opens a round: says which executors are on offer."""

from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.state import Simulation
from spark_env.view.candidacy import match_candidates_to_offer
from spark_env.view.classes import has_classes
from spark_env.view.layout import FROM_JOB, FROM_POOL, FROM_STAGE, NONE


@inlined_kernel
def offer_pool(sim: Simulation) -> None:
    sim.visible.state.woken_classes = 0
    _open(sim, FROM_POOL, NONE, sim.visible.state.pooled)


@inlined_kernel
def offer_idle(sim: Simulation, job_id: int) -> None:
    _open(sim, FROM_JOB, job_id, sim.visible.jobs[job_id].idle)


@inlined_kernel
def offer_stage(sim: Simulation, executor_id: int) -> None:
    """Offer all executors on the stage whose task this executor has just ended."""
    stage = sim.visible.stages[sim.executors[executor_id].stage]
    sim.engine.offering_executor, sim.visible.state.offering_stage = executor_id, stage.row
    _open(sim, FROM_STAGE, stage.job, stage.executors)


@kernel
def offer_woken_pool(sim: Simulation) -> None:
    """Offer the pool, if it holds an executor that fits a stage which has come up since its last offer."""
    executor_id, woken_classes = sim.first_waiting[NONE], sim.visible.state.woken_classes
    sim.visible.state.woken_classes = 0
    while executor_id != NONE:
        if woken_classes & (1 << sim.executors[executor_id].exec_class):
            offer_pool(sim)
            return
        executor_id = sim.executors[executor_id].next_waiting


@inlined_kernel
def _open(sim: Simulation, origin: int, home_job: int, executors: int) -> None:
    view = sim.visible
    view.state.origin, view.state.home_job, view.state.offer = origin, home_job, executors
    if has_classes(view):
        _count_by_class(sim)
        match_candidates_to_offer(view)
    else:
        view.classes[0].offered = executors


@kernel
def _count_by_class(sim: Simulation) -> None:
    """Count the offered executors of each class. Every count is 0 between rounds."""
    state, classes = sim.visible.state, sim.visible.classes
    sim.engine.effort += len(sim.executors) // 16
    if state.origin == FROM_STAGE:
        for executor_id in range(len(sim.executors)):
            executor = sim.executors[executor_id]
            if executor.stage == state.offering_stage:
                classes[executor.exec_class].offered += 1
        return
    executor_id = sim.first_waiting[state.home_job]
    while executor_id != NONE:
        classes[sim.executors[executor_id].exec_class].offered += 1
        executor_id = sim.executors[executor_id].next_waiting
