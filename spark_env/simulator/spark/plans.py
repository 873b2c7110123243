"""Asks a scheduler for a plan: it is offered the whole cluster, and its answers become an order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, Records, inlined_kernel, kernel
from spark_env.simulator.answers import take_answer
from spark_env.simulator.spark.state import BY_PLAN, SparkSimulation
from spark_env.view.candidacy import set_chosen_classes
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import is_covered
from spark_env.view.updates import cover


class Planning(NamedTuple):
    """The fields of a `SparkSimulation` that making a plan uses, for a world that has no others."""

    visible: ClusterView
    spark: Record
    task_sets: Records
    plan: NDArray[np.int32]


@inlined_kernel
def needs_plan(sim: SparkSimulation) -> bool:
    """Whether to ask for a plan: the last is out of date, and an order can change who gets the free slots."""
    is_out_of_date = sim.spark.plan_is_stale or 0 < sim.spark.plan_expires_ms <= sim.visible.state.now_ms
    if not (is_out_of_date and sim.spark_fixed.options.order == BY_PLAN):
        return False
    driver = sim.driver
    has_choice = driver.first_queued != driver.last_queued and driver.wanted_slots > driver.free_slots
    # Every episode has a decision, so that an env has a first step.
    return has_choice or sim.visible.state.decisions == 0


@inlined_kernel
def open_plan(sim: SparkSimulation | Planning) -> None:
    """Begin an empty plan, with the whole cluster on offer."""
    state = sim.visible.state
    sim.spark.planned_sets, sim.spark.plan_is_stale = 0, False
    state.offer = sim.visible.classes[0].offered = state.executors


@kernel
def add_to_plan(sim: SparkSimulation | Planning, answer: Answer) -> None:
    """Add a scheduler's answer to the plan, and close the plan if nothing is left to offer or to choose."""
    view = sim.visible
    row, executors, _ = take_answer(view, answer)
    view.state.offer -= executors
    if row != NONE:
        sim.plan[sim.spark.planned_sets], sim.task_sets[row].planned_tasks = row, executors
        sim.spark.planned_sets += 1
        _book(sim, row, executors)
    if view.state.offer == 0 or view.state.candidates == 0:
        view.state.offer = 0
        _close_plan(sim)
    view.classes[0].offered = view.state.offer


@inlined_kernel
def _book(sim: SparkSimulation | Planning, row: int, executors: int) -> None:
    """Show planned slots in the view as on their way, so that the next answer takes them into account."""
    stage = sim.visible.stages[row]
    cover(sim.visible, stage, executors)
    sim.visible.jobs[stage.job].incoming += executors


@inlined_kernel
def _close_plan(sim: SparkSimulation | Planning) -> None:
    """Take the plan's bookings out of the view again."""
    for row in sim.plan[: sim.spark.planned_sets]:
        stage, task_set = sim.visible.stages[row], sim.task_sets[row]
        is_wanted_whole = is_covered(stage)
        _book(sim, row, -task_set.planned_tasks)
        set_chosen_classes(sim.visible, stage, 0)
        if is_wanted_whole:  # Its count was cut to its unstarted tasks, which leave out those that run.
            task_set.planned_tasks = stage.tasks
