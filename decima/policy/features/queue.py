"""Ranks the jobs in the system by their unstarted work, and finds what lies ahead of each."""

import math

from decima.policy.features.memory import FeatureMemory
from spark_env.jit import Record, inlined_kernel
from spark_env.view.layout import NONE, ClusterView


@inlined_kernel
def time_left_ms(view: ClusterView, job: Record, summary: Record) -> float:
    """Roughly how long the job would still take if it had the cluster to itself."""
    return summary.critical_time_ms + max(0.0, job.unstarted_work_ms) / view.state.executors


@inlined_kernel
def rank_by_work(view: ClusterView, memory: FeatureMemory) -> None:
    """Sort `memory.by_work`, and total the queue. The order barely changes, so insertion is linear."""
    order, ranked = memory.by_work, 0
    for job_id in order[: memory.queue.jobs]:
        if view.jobs[job_id].completion_ms == NONE:
            rank, work_ms = ranked, view.jobs[job_id].unstarted_work_ms
            while rank > 0 and view.jobs[order[rank - 1]].unstarted_work_ms > work_ms:
                order[rank] = order[rank - 1]
                rank -= 1
            order[rank] = job_id
            ranked += 1
    memory.queue.jobs = ranked
    _add_up(view, memory)


@inlined_kernel
def _add_up(view: ClusterView, memory: FeatureMemory) -> None:
    queue = memory.queue
    queue.contenders = queue.runnable_tasks = queue.idle_executors = 0
    queue.work_ms, queue.least_work_ms, queue.least_time_ms = 0.0, math.inf, math.inf
    for rank in range(queue.jobs):
        job, summary = view.jobs[memory.by_work[rank]], memory.jobs[memory.by_work[rank]]
        summary.jobs_ahead, summary.work_ahead_ms = rank, queue.work_ms
        summary.contenders_ahead, summary.tasks_ahead = queue.contenders, queue.runnable_tasks
        queue.work_ms += job.unstarted_work_ms
        queue.runnable_tasks += summary.runnable_tasks
        queue.idle_executors += job.idle
        if job.candidates > 0:
            queue.contenders += 1
            queue.least_work_ms = min(queue.least_work_ms, job.unstarted_work_ms)
            queue.least_time_ms = min(queue.least_time_ms, time_left_ms(view, job, summary))
