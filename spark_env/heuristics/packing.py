"""Heuristics for clusters whose executors differ in CPU and memory."""

from typing import NamedTuple

from spark_env.heuristics.partition import weighted_fair
from spark_env.jit import Record, inlined_kernel
from spark_env.simulator.classes import includes, open_classes
from spark_env.simulator.stages import active_jobs, is_covered, is_ready, measure_paths, rows_of
from spark_env.simulator.state import NONE, Simulation


class GrapheneNumbers(NamedTuple):
    alpha: float = 0.0
    long_share: float = 0.5
    """A stage is long from this share of the work of its job's largest."""
    hungry_share: float = 0.75
    """A stage is memory-hungry above this share of the largest executor's memory."""


@inlined_kernel
def tetris(sim: Simulation) -> tuple[int, int, int]:
    """The candidate and the class with the largest dot product of requested and offered resources."""
    best_row, best_class, best_rank = NONE, 0, (False, -1.0)
    for job_id in active_jobs(sim):
        for row in rows_of(sim.jobs[job_id]):
            stage = sim.stages[row]
            for exec_class in range(len(sim.classes) if stage.candidate else 0):
                free = sim.classes[exec_class]
                # A stage that states no CPU takes the whole executor's.
                product = free.offered * ((stage.cpu or free.cpu) * free.cpu + stage.memory * free.memory)
                rank = (is_ready(stage), product)
                if includes(open_classes(sim, stage), exec_class) and rank > best_rank:
                    best_row, best_class, best_rank = row, exec_class, rank
    return best_row, sim.state.offer, best_class


@inlined_kernel
def graphene(sim: Simulation, numbers: GrapheneNumbers) -> tuple[int, int]:
    row, executors = weighted_fair(sim, numbers.alpha)
    if row != NONE:
        row = _pick_troublesome_together(sim, sim.jobs[sim.stages[row].job], numbers)
    return row, executors


@inlined_kernel
def _pick_troublesome_together(sim: Simulation, job: Record, numbers: GrapheneNumbers) -> int:
    """Troublesome stages go last while one of them is still blocked, and first once all can start."""
    long_ms = hungry_memory = 0.0
    for row in rows_of(job):
        long_ms = max(long_ms, numbers.long_share * sim.stages[row].tasks * sim.stages[row].nominal_ms)
    for exec_class in range(len(sim.classes)):
        hungry_memory = max(hungry_memory, numbers.hungry_share * sim.classes[exec_class].memory)
    all_can_start = True
    for row in rows_of(job):
        stage = sim.stages[row]
        if _is_troublesome(stage, long_ms, hungry_memory) and not is_covered(stage):
            all_can_start &= stage.uncovered_parents == 0

    measure_paths(sim, job)
    best_row, best_rank = NONE, (False, False, -1.0)
    for row in rows_of(job):
        stage = sim.stages[row]
        rank = (
            is_ready(stage),
            _is_troublesome(stage, long_ms, hungry_memory) == all_can_start,
            stage.path_work_ms,
        )
        if stage.candidate and rank > best_rank:
            best_row, best_rank = row, rank
    return best_row


@inlined_kernel
def _is_troublesome(stage: Record, long_ms: float, hungry_memory: float) -> bool:
    return stage.tasks * stage.nominal_ms >= long_ms or stage.memory > hungry_memory > 0
