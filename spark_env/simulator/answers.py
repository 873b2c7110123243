"""Checks a scheduler's answer, under either rule set."""

from spark_env.jit import inlined_kernel
from spark_env.view.candidacy import set_chosen_classes
from spark_env.view.classes import best_fit, includes, open_classes
from spark_env.view.deciding import answer_of
from spark_env.view.layout import NONE, Answer, ClusterView


@inlined_kernel
def take_answer(view: ClusterView, answer: Answer) -> Answer:
    """Count the decision, and return the answer with its class settled and cut to what its stage can take."""
    row, executors, exec_class = answer
    if not 1 <= executors <= view.state.offer:
        raise ValueError("a scheduler must answer with between 1 and all of the offered executors")
    view.state.decisions += 1
    if row == NONE:
        return answer_of(row, executors, exec_class)
    if not (0 <= row < len(view.stages) and view.stages[row].candidate):
        raise ValueError("a scheduler must answer with a candidate or with none")
    stage, exec_class = view.stages[row], best_fit(view, row) if exec_class == NONE else exec_class
    if not (0 <= exec_class < len(view.classes) and includes(open_classes(view, stage), exec_class)):
        raise ValueError("a scheduler must answer with a class that fits and is on offer")
    set_chosen_classes(view, stage, stage.chosen_classes | 1 << exec_class)
    return answer_of(row, min(executors, most_executors(view, row, exec_class)), exec_class)


@inlined_kernel
def most_executors(view: ClusterView, row: int, exec_class: int) -> int:
    """The count to which an answer for this stage and class is cut down."""
    return min(view.stages[row].uncovered, view.classes[exec_class].offered)
