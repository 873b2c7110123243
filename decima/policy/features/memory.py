"""What the features remember between decisions: past arrivals, and summaries of each job."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, Records, inlined_kernel, new_record, record
from spark_env.view.layout import FIRST, STEADY, ClusterView
from spark_env.view.stages import is_ready, path_time_ms

HISTORY = record(jobs_seen=np.int64, recent_arrivals=np.float64, recent_as_of_ms=np.int64)
# Sums and means over the jobs so far, in which the latest count for most.
USUAL = record(
    jobs=np.float64,
    weight=np.float64,
    mean_work_ms=np.float64,
    work_ms=np.float64,  # This and the next are geometric means.
    time_alone_ms=np.float64,
    stream_jobs=np.float64,  # Those that came after the opening batch.
    stream_work_ms=np.float64,
    stream_ms=np.float64,
    arrival_rate=np.float64,  # Jobs per ms.
    work_rate=np.float64,  # The executors that they keep busy.
)
# Totals over the jobs in the system. A contender is a job with a candidate.
QUEUE = record(
    jobs=np.int64,
    contenders=np.int64,
    runnable_tasks=np.int64,
    idle_executors=np.int64,
    work_ms=np.float64,
    least_work_ms=np.float64,  # This and the next are among the contenders.
    least_time_ms=np.float64,
)
# The extremes among the jobs in the system, which the block `urgency` measures each against.
URGENCY = record(
    total_weight=np.float64,
    least_work_for_weight=np.float64,
    least_work_for_slowdown=np.float64,
    longest_stay_ms=np.float64,
    earliest_due_ms=np.float64,
    least_slack_ms=np.float64,
)
JOB_SUMMARY = record(
    has_changed=np.bool_,  # Since the decision before this one.
    has_running_tasks=np.bool_,
    executors_on_arrival=np.int64,
    time_alone_ms=np.float64,  # A rough guess, made on arrival.
    runnable_tasks=np.int64,
    runnable_work_ms=np.float64,
    critical_time_ms=np.float64,
    first_waves_ms=np.float64,  # What an executor would lose on its first task of each stage still to start.
    slowed_work_ms=np.float64,  # The unstarted work, each stage's times its slowdown.
    jobs_ahead=np.int64,  # Those with less unstarted work.
    contenders_ahead=np.int64,
    tasks_ahead=np.int64,  # Runnable ones.
    work_ahead_ms=np.float64,
    done_in_ms=np.float64,
    next_ready_in_ms=np.float64,
)


class FeatureMemory(NamedTuple):
    """What the blocks' kernels share, over one episode."""

    blocks: Record
    """Its fields are named after the policy's blocks. They are part of its type, so only those compile."""
    has_time_unit: bool
    """Whether any of those blocks needs the workload's time unit."""
    history: Record
    usual: Record
    queue: Record
    urgency: Record
    jobs: Records
    """A JOB_SUMMARY for each job of the view."""
    by_work: NDArray[np.int32]
    """The jobs in the system, least unstarted work first."""
    class_backlog_ms: NDArray[np.float64]
    ready_in_ms: NDArray[np.float64]
    rows: NDArray[np.int32]
    """Room to list one job's stages."""


def new_feature_memory(view: ClusterView, blocks: Sequence[str], has_time_unit: bool) -> FeatureMemory:
    return FeatureMemory(
        blocks=new_record(record(**dict.fromkeys(blocks, np.bool_))),
        has_time_unit=has_time_unit,
        history=new_record(HISTORY),
        usual=new_record(USUAL),
        queue=new_record(QUEUE),
        urgency=new_record(URGENCY),
        jobs=np.zeros(len(view.jobs), JOB_SUMMARY),
        by_work=np.empty(len(view.jobs), np.int32),
        class_backlog_ms=np.zeros(len(view.classes)),
        ready_in_ms=np.zeros(len(view.stages)),
        rows=np.empty(len(view.stages), np.int32),
    )


@inlined_kernel
def clear_summary(summary: Record) -> None:
    summary.has_running_tasks, summary.runnable_tasks = False, 0
    summary.runnable_work_ms = summary.critical_time_ms = 0.0
    summary.first_waves_ms = summary.slowed_work_ms = 0.0


@inlined_kernel
def add_to_summary(summary: Record, stage: Record) -> None:
    summary.has_running_tasks |= stage.started > stage.ended
    summary.critical_time_ms = max(summary.critical_time_ms, path_time_ms(stage))
    summary.slowed_work_ms += (stage.tasks - stage.started) * stage.nominal_ms * stage.slowdown
    if stage.started == 0 and stage.tasks > 1:
        summary.first_waves_ms += max(0.0, stage.mean_ms[FIRST] - stage.mean_ms[STEADY])
    if is_ready(stage) and stage.uncovered > 0:
        summary.runnable_tasks += stage.uncovered
        summary.runnable_work_ms += stage.uncovered * stage.nominal_ms
