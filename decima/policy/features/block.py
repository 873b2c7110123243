"""What a block of features declares."""

import typing
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from spark_env.jit import Record, inlined_kernel
from spark_env.view.layout import ClusterView
from spark_env.view.stages import held_beside_offer

FeatureKernel: TypeAlias = Callable[[Any, Any, Any], tuple[float, ...]]
"""A kernel of the view, the `FeatureMemory` and a subject. Its return annotation names its columns."""


class Count(NamedTuple):
    """One of the counts of executors that the chosen stage could be given."""

    stage: Record
    exec_class: int
    executors: int
    most: int


@inlined_kernel
def executors_for(stage: Record) -> int:
    """Those that run its tasks, or are promised or on their way to it."""
    return stage.tasks - stage.ended - stage.uncovered


@inlined_kernel
def executors_after(view: ClusterView, count: Count) -> tuple[int, int]:
    """The executors that the stage and its job would have if this count were granted."""
    stage, _, executors, _ = count
    return executors_for(stage) + executors, max(0, held_beside_offer(view, stage.job)) + executors


class FeatureBlock(NamedTuple):
    """A kernel for each level of the network that it adds to. They run in this order in a decision."""

    stage: FeatureKernel | None = None
    """Its subject is an unfinished stage. It runs again only if that has changed or has running tasks."""
    cluster: FeatureKernel | None = None
    """Its subject is None."""
    job: FeatureKernel | None = None
    """Its subject is the job's id."""
    candidate: FeatureKernel | None = None
    """Its subject is the candidate stage."""
    counts: FeatureKernel | None = None
    """Its subject is a `Count`."""
    from_graph: tuple[str, ...] = ()
    """The columns, as `level.column`, that follow the DAG's edges. `--graph_embedding 0` hides them."""
    needs_time_unit: bool = True
    """Whether any column depends on the workload's time unit, which a live scheduler may not have."""

    def columns(self, level: str) -> tuple[str, ...]:
        features = getattr(self, level)
        return typing.get_type_hints(features)["return"]._fields if features else ()
