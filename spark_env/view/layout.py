"""The fields of the view, and a scheduler's answer.

A stage's *row* is its index in `ClusterView.stages`, and its `stage_in_job` is its index within its job. A
*set of classes* is a number with bit k set for executor class k.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.settings import Cluster
from spark_env.jit import Record, Records, frozen, new_record, record

NONE = -1
ALL_CLASSES = -1

# Kinds of task duration.
COLD, FIRST, STEADY = range(3)
# Where an offer's executors are.
FROM_POOL, FROM_JOB, FROM_STAGE = range(3)
# Each job's lists of stages, which `stage_lists` describes.
READY, ENGAGED, CHANGED, LISTS = range(4)

STAGE = record(
    # Its place in the DAG.
    row=np.int32,
    job=np.int32,
    height=np.int32,  # Edges on the longest path to a sink.
    sinks_first=np.int32,  # A job's k-th row holds the stage_in_job that comes k-th by height.
    first_child=np.int32,  # Its children are `ClusterView.children[first_child:end_child]`.
    end_child=np.int32,
    # Its tasks. One that takes several slots counts once for each, here and in all work.
    tasks=np.int32,
    started=np.int32,
    ended=np.int32,
    uncovered=np.int32,  # Tasks less those started, promised or travelled to. May be negative.
    executors=np.int32,  # Those on it now.
    last_start_kind=np.int32,
    last_start_ms=np.int64,
    # Estimates of durations.
    nominal_ms=np.float64,  # Of one task.
    mean_ms=(np.float32, 3),  # By kind.
    slowdown=np.float32,  # Steady time at the highest level over that at the lowest.
    downstream_work_ms=np.float64,  # The most work on a path from a child to a sink.
    downstream_time_ms=np.float64,  # The same with one task of each stage.
    # What each task asks for, and who can run it.
    cpu=np.float64,
    memory=np.float64,
    fitting_classes=np.int64,
    chosen_classes=np.int64,  # Those that it has been promised in the open round.
    # Whether it may be chosen.
    unfinished_parents=np.int32,  # Under Spark's rules, the driver is one until it submits the stage.
    uncovered_parents=np.int32,
    candidate=np.bool_,
    has_come_up=np.bool_,  # Whether its parents have ever all been covered.
    # Indexes, which spare schedulers a scan of the job.
    is_listed=(np.uint8, LISTS),
    previous=(np.int32, LISTS),
    next=(np.int32, LISTS),
    block_candidates=(np.int32, 4),  # Of the blocks that start at this row; see `candidates`.
    changed_at=np.int64,  # The state's `decisions` when this record last changed.
)

JOB = record(
    first_stage=np.int32,  # Its rows run from here up to `end_stage`.
    end_stage=np.int32,
    position=np.int32,  # Among the episode's arrivals. Only scripts make it differ from the job's id.
    arrival_ms=np.int64,
    completion_ms=np.int64,  # NONE until it has finished.
    weight=np.float64,
    deadline_ms=np.float64,  # From its arrival. Infinite if it has none.
    work_ms=np.float64,  # Tasks times their nominal time.
    unstarted_work_ms=np.float64,
    unstarted_tasks=np.int64,
    unfinished_stages=np.int32,
    uncovered_stages=np.int32,
    candidates=np.int32,
    members=np.int32,  # Executors that are in it, idle or not.
    idle=np.int32,
    incoming=np.int32,  # Travelling to it, or promised to it from outside.
    outgoing=np.int32,  # Members promised to another job or to nothing.
    common_classes=np.int64,  # Those that fit all of its stages.
    first=(np.int32, LISTS),
    last=(np.int32, LISTS),
)

EXECUTOR_CLASS = record(
    executors=np.int64,
    cpu=np.float64,
    memory=np.float64,
    offered=np.int64,
    wakes=np.int64,  # How often a stage that it fits has come up or become ready.
)

STATE = record(
    now_ms=np.int64,
    executors=np.int64,
    pooled=np.int64,  # Executors that are in no job.
    moving_delay_ms=np.int64,
    sends_ahead=np.bool_,  # A stage may be chosen before it is ready, once its parents are covered.
    reoffers=np.bool_,  # Waiting executors are offered again whenever a stage finishes.
    time_unit_ms=np.float64,
    arrived_jobs=np.int64,
    arrived_stages=np.int64,
    active_jobs=np.int64,
    active_stages=np.int64,  # All of the active jobs' stages, finished or not.
    uncovered_jobs=np.int64,  # Those with an uncovered stage.
    candidates=np.int64,
    woken_classes=np.int64,  # Those that fit a stage which has come up since the pool was last offered.
    decisions=np.int64,  # Answers given so far. It rises before anything that follows an answer.
    # The open offer.
    offer=np.int64,  # Executors that are to be placed now.
    offered_classes=np.int64,  # All of them between rounds.
    origin=np.int64,
    home_job=np.int64,  # The job that they are in, or NONE.
    offering_stage=np.int64,  # The row of the stage that they are on, if the origin is FROM_STAGE.
    stalled=np.bool_,  # Nothing is running, so declining every offer is an error.
)


class ClusterView(NamedTuple):
    """What a scheduler sees. It lacks the coming jobs, and the true times of tasks that have yet to end."""

    state: Record
    jobs: Records
    """In arrival order. The records beyond `state.arrived_jobs` are blank."""
    stages: Records
    """Job by job. The records beyond `state.arrived_stages` are blank."""
    classes: Records
    """A cluster without classes has one, which every stage fits."""
    active: NDArray[np.int32]
    """Its first `state.active_jobs` entries are the jobs in the system, oldest first."""
    children: NDArray[np.int32]
    """The stage_in_job of every stage's children. It is the one part that never changes."""


class Answer(NamedTuple):
    """What a scheduler does with the open offer."""

    row: int
    """A candidate's row, or NONE to decline."""
    executors: int
    """The most to give it, from 1 to the whole offer."""
    exec_class: int = NONE
    """NONE stands for the best fit."""


def empty_view(
    cluster: Cluster, time_unit_ms: float, children: NDArray[np.int32], most_jobs: int, most_stages: int
) -> ClusterView:
    """Make a view with every executor in the pool, and room for this many jobs and stages to arrive."""
    state = new_record(
        STATE,
        executors=cluster.exec_cap,
        pooled=cluster.exec_cap,
        moving_delay_ms=0 if cluster.has_spark_rules else cluster.moving_delay,
        sends_ahead=not cluster.has_spark_rules,
        reoffers=cluster.reoffer or cluster.has_spark_rules,
        time_unit_ms=time_unit_ms,
        offered_classes=ALL_CLASSES,
        home_job=NONE,
    )
    classes = [(*exec_class, 0, 0) for exec_class in cluster.classes or [(cluster.exec_cap, 0.0, 0.0)]]
    return ClusterView(
        state,
        np.zeros(most_jobs, JOB),
        np.zeros(most_stages, STAGE),
        np.array(classes, EXECUTOR_CLASS),
        np.zeros(most_jobs, np.int32),
        frozen(children),
    )


def read_only(view: ClusterView) -> ClusterView:
    """Give the view as schedulers get it. It shares the world's memory, so it is always up to date."""
    return frozen(view)
