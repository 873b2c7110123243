"""Executor classes: which are on offer, and which of them a stage may be given."""

from typing import Any

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.layout import NONE, ClusterView


@inlined_kernel
def has_classes(view: ClusterView) -> bool:
    return len(view.classes) > 1


@inlined_kernel
def includes(classes: int, exec_class: int) -> bool:
    return (classes >> exec_class) & 1 == 1


@kernel
def executors_in(view: ClusterView, classes: int) -> int:
    executors = 0
    for exec_class in range(len(view.classes)):
        executors += view.classes[exec_class].executors * includes(classes, exec_class)
    return executors


@inlined_kernel
def fits(stages: Any, cpu: float, memory: float) -> Any:
    """Whether such an executor can run a stage's tasks, or those of each stage in an array."""
    return (stages["cpu"] <= cpu) & (stages["memory"] <= memory)


@inlined_kernel
def open_classes(view: ClusterView, stage: Record) -> int:
    """The classes that fit the stage, are on offer, and have not been promised to it in this round."""
    return stage.fitting_classes & view.state.offered_classes & ~stage.chosen_classes


@kernel
def smallest_of(view: ClusterView, classes: int) -> int:
    """Find the class with the least memory and then the fewest CPUs, or NONE."""
    best = NONE
    for exec_class in range(len(view.classes)):
        rival, leader = view.classes[exec_class], view.classes[best]
        if includes(classes, exec_class) and (
            best == NONE or (rival.memory, rival.cpu) < (leader.memory, leader.cpu)
        ):
            best = exec_class
    return best


@inlined_kernel
def best_fit(view: ClusterView, row: int) -> int:
    """Find the smallest class that the stage may be given now."""
    if row == NONE or not has_classes(view):
        return 0
    return smallest_of(view, open_classes(view, view.stages[row]))
