"""A simulation under Spark's rules, which is of one driver.

The view calls a slot an executor, a query a job, and a task set a stage. It counts a task once for each slot
that the task takes, so that work, counts and shares are all in slots.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.allocation import Allocation
from spark_env.jit import Record, Records, record
from spark_env.simulator.fixed import Fixed
from spark_env.simulator.forking import fork, pickled
from spark_env.view.layout import ClusterView

# What sorts the task sets at an offer.
BY_PLAN, BY_FIFO, BY_POOLS = range(3)
# Kinds of event, kept in the lowest bits of its subject. The other bits are a slot, a row or a position.
TASK_END, SUBMISSION, ARRIVAL, SLOT_CHANGE = range(4)
KIND_BITS = 2
# How an executor stands under dynamic allocation.
ABSENT, STARTING, ALIVE = range(3)

SPARK_OPTIONS = record(
    order=np.int64,
    max_wait_ms=np.int64,
    most_drawn_slots=np.int64,  # A Gantt chart has no row for any beyond.
)

ALLOCATION = record(
    is_on=np.bool_, executor_slots=np.int64, startup_ms=np.int64, **Allocation.__annotations__
)
ARRIVING_QUERY = record(
    end_delay_ms=np.int64,
    gap_ms=np.int64,  # From its end to its follower's arrival.
    follower=np.int32,  # The position of the next query of its script, or NONE.
    next_by_clock=np.int32,  # The next that arrives at a set time, if this one does.
    pool=np.int32,
)

TASK = record(hold_ms=np.int32, pause_ms=np.int32)
POOL = record(weight=np.int64, min_share=np.int64, is_fair=np.bool_)
SLOT_COUNT = record(time_ms=np.int64, slots=np.int64)


class SparkFixed(NamedTuple):
    """What Spark's rules add to `Fixed`."""

    options: Record
    allocation: Record
    queries: Records
    """How each query arrives and ends, by its position in the episode's arrivals."""
    task_set_templates: Records
    """The task set of each of `Fixed.stage_templates`."""
    tasks: Records
    slot_counts: Records
    """The driver's slots over time, unless allocation is dynamic."""
    pools: Records
    """The pools' settings, in the order of their names."""


TASK_SET = record(
    first_task=np.int64,  # In `SparkFixed.tasks`, or NONE if its durations are drawn.
    delay_ms=np.int64,
    task_slots=np.int32,
    job_leader=np.int32,  # The stage_in_job of the first task set of its Spark job.
    spark_stage=np.int32,
    name_rank=np.int32,  # Of its name as text, which breaks ties in a FAIR pool.
    # The rest is set once its query has arrived.
    job=np.int32,  # Its query's id in the view.
    position=np.int32,  # Its query's among the arrivals. A script's query may overtake others.
    pool=np.int32,
    previous=np.int32,  # These two link the driver's queue.
    next=np.int32,
    planned_tasks=np.int32,  # How many the plan wants running, counted as the view does.
    job_submitted_ms=np.int64,  # It stands for the Spark job's id, which follows the clock.
    last_launch_ms=np.int64,
    # What a driver has seen of it. A task counts once for each of its slots.
    in_submission_order=np.int32,  # A job's k-th row holds the stage_in_job that was submitted k-th.
    ended_ms=np.int64,  # The time that its ended tasks took.
    running_since_ms=np.int64,  # The sum of its running tasks' launch times.
)

QUERY = record(
    busy_slots=np.int32,
    submitted_sets=np.int32,
    queued_sets=np.int32,
    waited_ms=np.int64,  # With a task set queued and no task running, up to `changed_ms`.
    changed_ms=np.int64,  # When either of the two counts last changed.
)

DRIVER = record(
    has_offer_due=np.bool_,
    # The task sets that have tasks to launch, in FIFO order.
    first_queued=np.int32,
    last_queued=np.int32,
    wanted_slots=np.int64,  # By those tasks.
    overdue_from_ms=np.int64,  # No queued task set's query is overdue before this.
    # Its slots. The free ones are listed with the longest idle first.
    slots=np.int64,
    free_slots=np.int64,
    leaving_slots=np.int64,  # Busy ones beyond `slots`, which go as their tasks end.
    first_free=np.int32,
    last_free=np.int32,
    next_count=np.int64,  # In `SparkFixed.slot_counts`.
    # Slots that have left are spare, and come back before new ones are made.
    slots_made=np.int64,
    first_spare=np.int64,
)

DYNAMIC_EXECUTOR = record(standing=np.int32, busy_slots=np.int32, due_ms=np.int64)

ALLOCATOR = record(
    target=np.int64,
    step=np.int64,
    executors=np.int64,  # Those alive or starting.
    highest_executor=np.int64,  # None from here on has ever been used.
    raise_ms=np.int64,  # When it next raises the target.
    due_ms=np.int64,  # No executor starts up or times out before this.
    has_submission=np.bool_,
    has_timed_out=np.bool_,  # Only the target keeps some executor.
)

SPARK_ENGINE = record(
    next_by_clock=np.int64,
    finished_queries=np.int64,
    last_completion_ms=np.int64,
    planned_sets=np.int64,
    plan_is_stale=np.bool_,
    plan_expires_ms=np.int64,  # For a scheduler whose estimates change as tasks run. 0 is never.
    billed_slots=np.int64,
    slot_ms=np.float64,  # Billed slots over time, up to `slot_ms_until`.
    slot_ms_until=np.int64,
)


class SparkSimulation(NamedTuple):
    """One driver's simulation. All after `spark_fixed` is state. Fields of `Simulation` mean the same."""

    fixed: Fixed
    spark_fixed: SparkFixed
    visible: ClusterView
    engine: Record
    hidden_state: Records
    executors: Records
    """The slots. A slot's `job` is its query's position."""
    events: Records
    spans: Records
    spark: Record
    driver: Record
    queries: Records
    """What each query holds and how long it has waited, by the view's job ids."""
    task_sets: Records
    """What the driver knows of each stage, by the view's rows."""
    running_tasks: NDArray[np.int64]
    """The tasks that each pool has running."""
    plan: NDArray[np.int32]
    allocator: Record
    dynamic_executors: Records

    def __deepcopy__(self, _memo: object) -> Self:
        return fork(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled(self)
