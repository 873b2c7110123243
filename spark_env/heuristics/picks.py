"""Which of a job's candidates a heuristic serves first, and the answer that serves it."""

from spark_env.heuristics.memory import Memory, changed_rows
from spark_env.heuristics.ranking import leading_row, rank, ready_first
from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.candidates import candidate_of, first_ready_candidate, nth_candidate
from spark_env.view.classes import has_classes
from spark_env.view.deciding import answer_of
from spark_env.view.layout import ALL_CLASSES, NONE, Answer, ClusterView
from spark_env.view.stages import path_work_ms


@kernel
def pick_in_order(view: ClusterView, job: Record) -> int:
    """The candidate that became ready first, or else the first candidate."""
    ready_row = first_ready_candidate(view, job, ALL_CLASSES)
    return candidate_of(view, job, 0) if ready_row == NONE else ready_row


@kernel
def pick_critical(view: ClusterView, job_id: int, memory: Memory) -> int:
    """The candidate with the most unstarted work on a path to a sink. Ready ones come first."""
    for row in changed_rows(view, job_id, memory):
        rank_critical(view, memory, view.stages[row])
    return leading_row(memory, 0, view.jobs[job_id])


@inlined_kernel
def rank_critical(view: ClusterView, memory: Memory, stage: Record) -> None:
    """Rank a stage for `pick_critical`. A heuristic that reads `changed_rows` itself must do so for each."""
    rank(view, memory, 0, stage, ready_first(stage, stage.candidate), path_work_ms(stage))


@inlined_kernel
def grant(view: ClusterView, row: int, executors: int, exec_class: int = NONE) -> Answer:
    """Give a candidate up to this many of the offered executors, by default of the class that fits best."""
    return answer_of(row, min(executors, view.state.offer), exec_class)


@inlined_kernel
def decline(view: ClusterView) -> Answer:
    # In a stall, every job can be at its share with executors that fit only another job's stage.
    row = nth_candidate(view, 0) if view.state.stalled and has_classes(view) else NONE
    return grant(view, row, view.state.offer)
