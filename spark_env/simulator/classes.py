"""Executor classes: which are on offer, and which of them a stage may be given."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.state import NONE, Simulation


@inlined_kernel
def has_classes(sim: Simulation) -> bool:
    return len(sim.classes) > 1


@inlined_kernel
def includes(classes: int, exec_class: int) -> bool:
    return (classes >> exec_class) & 1 == 1


@inlined_kernel
def open_classes(sim: Simulation, stage: Record) -> int:
    """The classes that fit the stage, are on offer, and have not been promised to it in this round."""
    return stage.fitting_classes & sim.state.offered_classes & ~stage.chosen_classes


@kernel
def smallest_of(sim: Simulation, classes: int) -> int:
    """The class with the least memory and then the fewest CPUs, or NONE."""
    best = NONE
    for exec_class in range(len(sim.classes)):
        own, rival = sim.classes[exec_class], sim.classes[best]
        if includes(classes, exec_class) and (
            best == NONE or (own.memory, own.cpu) < (rival.memory, rival.cpu)
        ):
            best = exec_class
    return best


@inlined_kernel
def best_fit(sim: Simulation, row: int) -> int:
    return smallest_of(sim, open_classes(sim, sim.stages[row])) if has_classes(sim) and row != NONE else 0


@inlined_kernel
def wake_pool(sim: Simulation, stage: Record) -> None:
    """Have the pool offered if it holds an executor for this stage. It may have fitted nothing before."""
    if has_classes(sim):
        sim.state.woken_classes |= stage.fitting_classes
        for exec_class in range(len(sim.classes)):
            sim.classes[exec_class].wakes += includes(stage.fitting_classes, exec_class)
