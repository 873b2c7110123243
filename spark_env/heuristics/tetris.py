"""Packs executors that differ in CPU and memory, after Grandl et al. (SIGCOMM 2014)."""

from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.memory import Memory, changed_rows
from spark_env.heuristics.picks import grant
from spark_env.heuristics.ranking import UNRANKED, leader, rank, ready_first
from spark_env.jit import inlined_kernel, kernel
from spark_env.view.classes import includes
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs


@kernel
def _tetris(view: ClusterView, memory: Memory) -> Answer:
    """Pick the candidate and the class with the largest dot product of requested and offered resources."""
    best_rank, best_class = (UNRANKED, 0.0, -NONE), 0
    for job_id in active_jobs(view):
        if view.jobs[job_id].candidates > 0:
            _rank_for_each_class(view, job_id, memory)
            for exec_class in range(len(view.classes)):
                best = leader(memory, exec_class, view.jobs[job_id])
                offered = view.classes[exec_class].offered
                class_rank = (best.tier + 0, offered * best.score, 0 - best.row)
                if offered > 0 and best.tier != UNRANKED and class_rank > best_rank:
                    best_rank, best_class = class_rank, exec_class
    return grant(view, -best_rank[2], view.state.offer, best_class)


@inlined_kernel
def _rank_for_each_class(view: ClusterView, job_id: int, memory: Memory) -> None:
    for row in changed_rows(view, job_id, memory):
        stage = view.stages[row]
        for exec_class in range(len(view.classes)):
            executor = view.classes[exec_class]
            is_open = stage.candidate and includes(stage.fitting_classes & ~stage.chosen_classes, exec_class)
            # A stage that states no CPU takes the whole executor's.
            product = (stage.cpu or executor.cpu) * executor.cpu + stage.memory * executor.memory
            rank(view, memory, exec_class, stage, ready_first(stage, is_open), product)


TETRIS = Heuristic("the stage and class whose resources align best", _tetris, for_classes=True)
