"""Which of a job's candidates a heuristic serves first."""

from spark_env.jit import Record, kernel
from spark_env.simulator.stages import first_ready_candidate, is_ready, measure_paths, rows_of
from spark_env.simulator.state import ALL_CLASSES, NONE, Simulation


@kernel
def pick_in_order(sim: Simulation, job: Record) -> int:
    """The first ready candidate in ready order, else the first candidate."""
    ready_row = first_ready_candidate(sim, job, ALL_CLASSES)
    if ready_row == NONE:
        for row in rows_of(job):
            if sim.stages[row].candidate:
                return row
    return ready_row


@kernel
def pick_critical(sim: Simulation, job: Record) -> int:
    """Ready candidates first, then the most unstarted work on a path to a sink."""
    measure_paths(sim, job)
    best_row, best_rank = NONE, (False, -1.0)
    for row in rows_of(job):
        stage = sim.stages[row]
        rank = (is_ready(stage), stage.path_work_ms)
        if stage.candidate and rank > best_rank:
            best_row, best_rank = row, rank
    return best_row
