"""Three linked lists of each job's stages, so that a job of thousands is not scanned for the few that matter.

READY holds the ready stages that have unstarted tasks, in the order in which they became ready.
ENGAGED holds the unfinished stages that have ever been promised an executor. Parents come before children.
CHANGED holds the stages that have changed since the job arrived, with the latest change last.
"""

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.layout import CHANGED, ENGAGED, NONE, ClusterView


@kernel
def move_to_end(view: ClusterView, stage: Record, which: int) -> None:
    """Put the stage last on one of its job's lists, whether or not it is on that list yet."""
    job = view.jobs[stage.job]
    if stage.is_listed[which]:
        unlist(view, stage, which)
    stage.is_listed[which], stage.previous[which], stage.next[which] = True, job.last[which], NONE
    if job.last[which] == NONE:
        job.first[which] = stage.row
    else:
        view.stages[job.last[which]].next[which] = stage.row
    job.last[which] = stage.row


@inlined_kernel
def unlist(view: ClusterView, stage: Record, which: int) -> None:
    """Take the stage off a list that it is on."""
    job, before, after = view.jobs[stage.job], stage.previous[which], stage.next[which]
    stage.is_listed[which] = False
    if before == NONE:
        job.first[which] = after
    else:
        view.stages[before].next[which] = after
    if after == NONE:
        job.last[which] = before
    else:
        view.stages[after].previous[which] = before


@inlined_kernel
def list_engaged(view: ClusterView, job: Record, out: NDArray[np.int32]) -> int:
    """Write the rows of the job's engaged stages, and return how many."""
    row, count = job.first[ENGAGED], 0
    while row != NONE:
        out[count] = row
        row, count = view.stages[row].next[ENGAGED], count + 1
    return count


@inlined_kernel
def has_changed_since(view: ClusterView, job: Record, decisions: int) -> bool:
    """Whether any of the job's stages has changed since the state's `decisions` had this value."""
    return job.last[CHANGED] != NONE and view.stages[job.last[CHANGED]].changed_at > decisions


@kernel
def list_changes(view: ClusterView, job: Record, decisions: int, out: NDArray[np.int32]) -> int:
    """Write the rows that have changed since the state's `decisions` had this value, and return how many."""
    row, count = job.last[CHANGED], 0
    while row != NONE and view.stages[row].changed_at > decisions:
        out[count] = row
        row, count = view.stages[row].previous[CHANGED], count + 1
    return count
