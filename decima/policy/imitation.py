"""Finds a teacher's answer among the policy's options, or the nearest that the policy has."""

from decima.policy.actor_memory import TEACHER_DRAW, ActorMemory, draw
from spark_env.jit import Record, inlined_kernel
from spark_env.view.classes import best_fit
from spark_env.view.deciding import answer_of, decide_at
from spark_env.view.layout import NONE, Answer, ClusterView


@inlined_kernel
def ask_teacher(view: ClusterView, memory: ActorMemory, decision: Record) -> Answer:
    memory.teacher.options.may_decline = decision.may_hold_back
    row, executors, exec_class = decide_at(memory.options.teacher, view, memory.teacher)
    # Most teachers never hold back, and a pupil that never does would not discover its use.
    tries_holding_back = draw(view, memory, TEACHER_DRAW) < memory.options.teacher_holds_back
    return answer_of(NONE if decision.may_hold_back and tries_holding_back else row, executors, exec_class)


@inlined_kernel
def nearest_candidate(view: ClusterView, memory: ActorMemory, row: int, slots: range) -> int:
    """The row's slot. The best of its job's shortlist stands in for a stage that is not on it."""
    nearest = NONE
    for slot in slots:
        listed = view.stages[memory.tape.candidates[slot].row]
        if listed.row == row or (listed.job == view.stages[row].job and nearest == NONE):
            nearest = slot
    return nearest


@inlined_kernel
def nearest_count(
    view: ClusterView, memory: ActorMemory, taught: Answer, candidate: int, slots: range
) -> int:
    """The slot, among the candidate's counts, that is most like the teacher's."""
    counts, listed_row = memory.tape.counts, memory.tape.candidates[candidate].row
    row, executors, exec_class = taught
    if exec_class == NONE or listed_row != row or not memory.options.class_choice:
        exec_class = best_fit(view, listed_row)
    nearest, least_gap = NONE, view.state.executors
    for slot in slots:
        gap = abs(counts[slot].executors - min(executors, view.state.offer))
        if counts[slot].exec_class == exec_class and gap <= least_gap:
            nearest, least_gap = slot, gap
    return nearest
