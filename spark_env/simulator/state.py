"""The simulator's state: a few record arrays that the kernels change in place.

A stage's *row* is its index in `Simulation.stages`; `stage_in_job` is its index within its job.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, Records

NONE = -1
NEVER = 2**63 - 1
ALL_CLASSES = -1
"""A set of executor classes has bit k for class k."""

# Kinds of task duration.
COLD, FIRST, STEADY = range(3)
# Where an offer's executors are.
FROM_POOL, FROM_JOB, FROM_STAGE = range(3)
# How an episode stands.
RUNNING, FINISHED, CUT_AT_HORIZON, ALL_OFFERS_DECLINED = range(4)


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


STAGE = record(
    # Fixed by the workload.
    tasks=np.int32,
    height=np.int32,  # Edges on the longest path to a sink.
    sinks_first=np.int32,  # A job's k-th row holds the stage_in_job that comes k-th by height.
    first_child=np.int32,
    end_child=np.int32,
    level_bounds=(np.int32, 4),  # Kind k has the levels from level_bounds[k] up to level_bounds[k + 1].
    cpu=np.float64,
    memory=np.float64,
    fitting_classes=np.int64,
    # What schedulers may know about durations.
    nominal_ms=np.float64,
    mean_ms=(np.float32, 3),  # By kind.
    slowdown=np.float32,  # Steady time at the highest level over that at the lowest.
    # Changed by the episode.
    job=np.int32,
    started=np.int32,
    ended=np.int32,
    uncovered=np.int32,  # Tasks less those started, promised or travelled to. May be negative.
    executors=np.int32,
    unfinished_parents=np.int32,
    uncovered_parents=np.int32,
    ready_rank=np.int32,
    oldest_promise=np.int32,
    chosen_classes=np.int64,  # Those that it has been promised in the open round.
    candidate=np.bool_,
    has_woken_pool=np.bool_,
    duration_seed=np.int64,
    last_start_ms=np.int64,
    last_start_kind=np.int32,
    true_end_ms=np.int64,  # When its running tasks will all have ended. No scheduler may read this.
    path_work_ms=np.float64,  # Scratch for `measure_paths`, as is the next field.
    path_time_ms=np.float64,
    ready_in_ms=np.float64,  # Scratch for `measure_timing`.
)

JOB = record(
    first_stage=np.int32,
    end_stage=np.int32,
    arrival_ms=np.int64,
    completion_ms=np.int64,
    work_ms=np.float64,
    unstarted_work_ms=np.float64,
    unstarted_tasks=np.int64,
    unfinished_stages=np.int32,
    uncovered_stages=np.int32,
    candidates=np.int32,
    members=np.int32,
    incoming=np.int32,  # Travelling to it, or promised to it from outside.
    outgoing=np.int32,  # Members promised to another job or to nothing.
    idle=np.int32,
    first_idle=np.int32,
    version=np.int64,  # Rises whenever one of its stages changes.
    done_in_ms=np.float64,  # Scratch for `measure_timing`.
)

EXECUTOR_CLASS = record(
    executors=np.int64,
    cpu=np.float64,
    memory=np.float64,
    offered=np.int64,
    wakes=np.int64,  # How often a stage that it fits has come up.
)

EXECUTOR = record(
    exec_class=np.int32,
    job=np.int32,
    stage=np.int32,
    destination=np.int32,  # The stage it is travelling to.
    next_waiting=np.int32,  # Links the pool, and each job's idle executors.
    on_stage_since_ms=np.int64,
    last_span=np.int64,
)

EVENT = record(time_ms=np.int64, created=np.int64, executor=np.int64)
PROMISE = record(
    stage=np.int32,
    executors=np.int32,
    exec_class=np.int32,
    class_wakes=np.int64,
    home_job=np.int32,
    next=np.int32,
)
LEVEL = record(executors=np.int32, samples=np.int32, first_sample=np.int64)
SPAN = record(executor=np.int32, job=np.int32, start_ms=np.int64, end_ms=np.int64)

STATE = record(
    now_ms=np.int64,
    horizon_ms=np.int64,
    status=np.int64,
    moving_delay_ms=np.int64,
    reference_mixing=np.bool_,
    time_unit_ms=np.float64,
    duration_seed=np.int64,
    action_seed=np.int64,
    # Jobs.
    arrived_jobs=np.int64,
    active_jobs=np.int64,
    uncovered_jobs=np.int64,
    candidates=np.int64,
    stages_made_ready=np.int64,
    # The pool, the event heap and the unused promise records.
    pooled=np.int64,
    first_pooled=np.int64,
    events=np.int64,
    events_created=np.int64,
    first_free_promise=np.int64,
    woken_classes=np.int64,  # Those that fit a stage which has just come up.
    # The open round.
    offer=np.int64,
    offered_classes=np.int64,  # All of them between rounds.
    origin=np.int64,
    home_job=np.int64,
    offering_executor=np.int64,
    offering_stage=np.int64,
    first_round_promise=np.int64,
    last_round_promise=np.int64,
    stalled=np.bool_,
    stall_offers=np.int64,
    # Totals.
    decisions=np.int64,
    spans=np.int64,
    busy_ms=np.float64,
    held_memory_ms=np.float64,
    used_memory_ms=np.float64,
    job_ms=np.float64,  # Time that jobs have spent in the system up to `job_ms_until`.
    job_ms_until=np.int64,
)


class Simulation(NamedTuple):
    state: Record
    jobs: Records
    stages: Records
    executors: Records
    classes: Records
    """A cluster without classes has one, which every stage fits."""
    events: Records
    promises: Records
    active: NDArray[np.int32]
    """Its first `state.active_jobs` entries are the jobs in the system, in arrival order."""
    spans: Records
    """Each executor's unbroken runs of one job's tasks, as many as fit. Empty unless asked for."""
    children: NDArray[np.int32]
    levels: Records
    samples: NDArray[np.int32]
