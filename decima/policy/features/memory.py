"""What the features remember between decisions: past arrivals, and summaries of each job."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.settings import CLASSES_BLOCK
from spark_env.heuristics.memory import Memory, new_memory
from spark_env.jit import Record, Records, array_view, new_record, record
from spark_env.view.layout import ClusterView

HISTORY = record(jobs_seen=np.int64, recent_arrivals=np.float64, recent_as_of_ms=np.int64)
# Sums and means over the jobs so far, in which the latest count for most.
USUAL = record(
    jobs=np.float64,
    weight=np.float64,
    mean_work_ms=np.float64,
    wide_work_ms=np.float64,  # What a job really takes on the whole cluster, with every slow first task.
    narrow_work_ms=np.float64,  # The same on one executor.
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
    free_soon=np.float64,  # Executors, which the block `blocking` counts.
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
# What one stage adds to its job's totals.
_TALLY = {
    "runnable_tasks": np.int64,
    "runnable_work_ms": np.float64,
    "first_waves_ms": np.float64,  # What an executor would lose on its first task, if none has started.
    "slowed_work_ms": np.float64,  # The unstarted work, times the slowdown.
    "time_on_fitting_ms": np.float64,  # The unstarted work, over the executors that fit it.
}
JOB_SUMMARY = record(
    **_TALLY,
    has_changed=np.bool_,  # Since the decision before this one, and has yet to be forecast again.
    has_running_tasks=np.bool_,
    executors_on_arrival=np.int64,
    time_alone_ms=np.float64,  # A rough guess, made on arrival.
    critical_time_ms=np.float64,
    shortlisted=np.int64,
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
    sees_classes: bool
    shortlist: int
    """The most candidates of one job that the policy weighs, or 0 for all."""
    history: Record
    usual: Record
    queue: Record
    urgency: Record
    jobs: Records
    """A JOB_SUMMARY for each job of the view."""
    by_work: NDArray[np.int32]
    """The jobs in the system, least unstarted work first."""
    tallies: Records
    rankings: Memory
    shortlists: NDArray[np.int32]
    """Each job's starts at the row of its first stage."""
    work_by_class_ms: NDArray[np.float64]
    """[jobs, classes]: the unstarted work that each class fits best. It is kept only if `sees_classes`."""
    class_backlog_ms: NDArray[np.float64]
    ready_in_ms: NDArray[np.float64]
    rows: NDArray[np.int32]
    """Room to list one job's stages."""


def new_feature_memory(
    view: ClusterView, blocks: Sequence[str], has_time_unit: bool, shortlist: int
) -> FeatureMemory:
    return FeatureMemory(
        blocks=new_record(record(**dict.fromkeys(blocks, np.bool_))),
        has_time_unit=has_time_unit,
        sees_classes=CLASSES_BLOCK in blocks,
        shortlist=shortlist,
        history=new_record(HISTORY),
        usual=new_record(USUAL),
        queue=new_record(QUEUE),
        urgency=new_record(URGENCY),
        jobs=np.zeros(len(view.jobs), JOB_SUMMARY),
        by_work=np.empty(len(view.jobs), np.int32),
        tallies=np.empty(len(view.stages), record(**_TALLY, work_ms=np.float64)),
        rankings=new_memory(view, (), seed=0),
        shortlists=np.empty(len(view.stages), np.int32),
        work_by_class_ms=np.zeros((len(view.jobs), len(view.classes))),
        class_backlog_ms=np.zeros(len(view.classes)),
        ready_in_ms=np.zeros(len(view.stages)),
        rows=np.empty(len(view.stages), np.int32),
    )


@array_view
def shortlist_of(view: ClusterView, memory: FeatureMemory, job_id: int) -> NDArray[np.int32]:
    """The rows of the job's candidates that the policy weighs."""
    first = view.jobs[job_id].first_stage
    return memory.shortlists[first : first + memory.jobs[job_id].shortlisted]
