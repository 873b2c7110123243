"""The simulator's state under Spark's rules. The view calls a slot an executor, and a task set a stage."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, Records, record
from spark_env.view.layout import ClusterView

# What sorts the task sets at an offer.
BY_PLAN, BY_FIFO, BY_POOLS = range(3)
# What an event's subject is: a slot, a row, a query's position or a driver. The kind is in its lowest bits.
TASK_END, SUBMISSION, ARRIVAL, SLOT_CHANGE = range(4)
KIND_BITS = 2
# How an executor stands under dynamic allocation.
ABSENT, STARTING, ALIVE = range(3)

TASK = record(hold_ms=np.int32, pause_ms=np.int32)

TASK_SET = record(
    first_task=np.int64,  # In `tasks`, or NONE if its durations are drawn.
    delay_ms=np.int64,
    task_slots=np.int32,
    job_leader=np.int32,  # The stage_in_job of the first task set of its Spark job.
    spark_stage=np.int32,
    name_rank=np.int32,  # Of its name as text, which breaks ties in a FAIR pool.
    # The rest is set as the episode runs.
    query=np.int32,
    driver=np.int32,
    pool=np.int32,
    previous=np.int32,  # These two link its driver's queue.
    next=np.int32,
    planned_tasks=np.int32,  # How many the plan wants running.
    job_submitted_ms=np.int64,  # It stands for the Spark job's id, which follows the clock.
    last_launch_ms=np.int64,
)

QUERY = record(
    first_set=np.int64,  # In `arriving_sets`.
    end_delay_ms=np.int64,
    gap_ms=np.int64,  # From its end to its follower's arrival.
    follower=np.int32,  # The next query of its script, or NONE.
    next_by_clock=np.int32,  # The next that arrives at a set time, if this one does.
    driver=np.int32,
    pool=np.int32,
    running_tasks=np.int32,
    # For the bound on waiting.
    queued_sets=np.int32,
    waited_ms=np.int64,  # With a task set queued and no task running, up to `changed_ms`.
    changed_ms=np.int64,  # When either of those two counts last changed.
)

POOL = record(weight=np.int64, min_share=np.int64, running_tasks=np.int64, is_fair=np.bool_)
SLOT_COUNT = record(time_ms=np.int64, slots=np.int64)

DRIVER = record(
    # The task sets that have tasks to launch, in FIFO order.
    first_queued=np.int32,
    last_queued=np.int32,
    wanted_slots=np.int64,  # By those tasks.
    # Its slots. The free ones are listed with the longest idle first.
    slots=np.int64,
    free_slots=np.int64,
    leaving_slots=np.int64,  # Busy ones beyond `slots`, which go as their tasks end.
    first_free=np.int32,
    last_free=np.int32,
    next_count=np.int64,  # Its entries of `slot_counts` run from here up to `end_count`.
    end_count=np.int64,
    unfinished_queries=np.int64,
    last_completion_ms=np.int64,
    running_queries=np.int64,
    overdue_from_ms=np.int64,  # No queued task set's query is overdue before this.
    has_begun=np.bool_,
    is_due=np.bool_,  # It has an offer to make.
    next_due=np.int32,
)

DYNAMIC_EXECUTOR = record(standing=np.int32, busy_slots=np.int32, due_ms=np.int64)

ALLOCATOR = record(
    is_on=np.bool_,
    # Its settings.
    min_executors=np.int64,
    max_executors=np.int64,
    ratio=np.float64,
    backlog_ms=np.int64,
    sustained_backlog_ms=np.int64,
    idle_ms=np.int64,
    executor_slots=np.int64,
    startup_ms=np.int64,
    # How it stands.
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
    order=np.int64,
    next_by_clock=np.int64,
    first_due=np.int64,
    finished_queries=np.int64,
    last_completion_ms=np.int64,
    planned_sets=np.int64,
    plan_is_stale=np.bool_,
    max_wait_ms=np.int64,
    live_slots=np.int64,
    slots_made=np.int64,
    first_spare_slot=np.int64,
    most_drawn_slots=np.int64,  # A Gantt chart has no row for any beyond.
    paid_slots=np.int64,
    slot_ms=np.float64,  # Paid slots over time, up to `slot_ms_until`.
    slot_ms_until=np.int64,
)


class SparkSimulation(NamedTuple):
    """Its first ten fields mean what they do in `Simulation`."""

    visible: ClusterView
    engine: Record
    arrivals: Records
    job_attributes: Records
    stage_templates: Records
    hidden_state: Records
    executors: Records
    """The slots. A slot's `job` is its query's position."""
    events: Records
    spans: Records
    levels: Records
    samples: NDArray[np.int32]
    spark: Record
    queries: Records
    """By position in the episode's arrivals. A script's queries may overtake others, and so get lower ids."""
    arriving_sets: Records
    arriving_hidden_state: Records
    task_sets: Records
    """By the view's rows."""
    tasks: Records
    drivers: Records
    """One for each application that has executors of its own, or else one for all."""
    slot_counts: Records
    pools: Records
    """In the order of their names."""
    plan: NDArray[np.int32]
    allocator: Record
    dynamic_executors: Records
