"""The block `urgency`: a job's weight, its age and its slack, each against the other jobs'.

Objectives other than the mean and the makespan add it. A job is *in time* while it has a deadline that it
could still meet.
"""

import math
from typing import NamedTuple

from decima.policy.features.block import Count, FeatureBlock, executors_after
from decima.policy.features.memory import FeatureMemory
from decima.policy.features.queue import time_left_ms
from decima.policy.features.scales import compared, scaled_count
from spark_env.jit import Record, inlined_kernel, one_if
from spark_env.view.layout import ClusterView
from spark_env.view.stages import active_jobs, time_to_deadline_ms


class ClusterUrgency(NamedTuple):
    total_weight: float
    jobs_in_time: float
    work_in_time: float
    oldest_age: float


class JobUrgency(NamedTuple):
    weight_to_usual: float
    weight_to_others: float
    work_for_weight: float
    work_for_slowdown: float
    time_alone_to_usual: float
    age_to_usual: float
    stay_to_usual: float
    stay_to_longest: float
    is_in_time: float
    is_late: float
    due_to_time_left: float
    due_to_earliest: float
    due_to_usual: float
    slack_to_least: float
    slack_to_work_ahead: float


class CountUrgency(NamedTuple):
    share_to_weight: float
    pace_to_deadline: float


@inlined_kernel
def _due_in_ms(view: ClusterView, job: Record, summary: Record) -> float:
    """The time to the deadline of a job that is in time, and otherwise 0."""
    due_in_ms = time_to_deadline_ms(view, job)
    # Its longest path and its work can overlap, so half of their sum is the least that it needs.
    return due_in_ms if time_left_ms(view, job, summary) / 2 < due_in_ms < math.inf else 0.0


@inlined_kernel
def _cluster_urgency(view: ClusterView, memory: FeatureMemory, _: None) -> ClusterUrgency:
    """The cluster's columns. It also stores the extremes that the jobs are measured against."""
    most, jobs_in_time, work_in_time_ms, oldest_ms = memory.urgency, 0, 0.0, 0.0
    most.total_weight = most.longest_stay_ms = 0.0
    most.least_work_for_weight = most.least_work_for_slowdown = math.inf
    most.earliest_due_ms = most.least_slack_ms = math.inf
    for job_id in active_jobs(view):
        job, summary = view.jobs[job_id], memory.jobs[job_id]
        age_ms, left_ms = float(view.state.now_ms - job.arrival_ms), time_left_ms(view, job, summary)
        most.total_weight += job.weight
        oldest_ms, most.longest_stay_ms = max(oldest_ms, age_ms), max(most.longest_stay_ms, age_ms + left_ms)
        if job.candidates > 0:
            work_ms = job.unstarted_work_ms
            most.least_work_for_weight = min(most.least_work_for_weight, work_ms / job.weight)
            most.least_work_for_slowdown = min(most.least_work_for_slowdown, work_ms * summary.time_alone_ms)
        due_in_ms = _due_in_ms(view, job, summary)
        if due_in_ms > 0:
            jobs_in_time, work_in_time_ms = jobs_in_time + 1, work_in_time_ms + job.unstarted_work_ms
            most.earliest_due_ms = min(most.earliest_due_ms, due_in_ms)
            most.least_slack_ms = min(most.least_slack_ms, due_in_ms - left_ms / 2)
    if jobs_in_time == 0:
        most.earliest_due_ms = most.least_slack_ms = 0.0
    return ClusterUrgency(
        total_weight=compared(most.total_weight, memory.usual.weight) - 0.5,
        jobs_in_time=2.0 * scaled_count(jobs_in_time),
        work_in_time=compared(work_in_time_ms / view.state.executors, memory.usual.time_alone_ms),
        oldest_age=compared(oldest_ms, memory.usual.time_alone_ms),
    )


@inlined_kernel
def _job_urgency(view: ClusterView, memory: FeatureMemory, job_id: int) -> JobUrgency:
    job, summary, most, usual = view.jobs[job_id], memory.jobs[job_id], memory.urgency, memory.usual
    age_ms, left_ms = view.state.now_ms - job.arrival_ms, time_left_ms(view, job, summary)
    due_in_ms, work_ms = _due_in_ms(view, job, summary), job.unstarted_work_ms
    in_time, slack_ms = one_if(due_in_ms > 0), due_in_ms - left_ms / 2
    return JobUrgency(
        weight_to_usual=compared(job.weight, usual.weight),
        weight_to_others=compared(job.weight * view.state.active_jobs, most.total_weight),
        work_for_weight=compared(work_ms / job.weight, most.least_work_for_weight),
        work_for_slowdown=compared(work_ms * summary.time_alone_ms, most.least_work_for_slowdown),
        time_alone_to_usual=compared(summary.time_alone_ms, usual.time_alone_ms),
        age_to_usual=compared(age_ms, 2.0 * usual.time_alone_ms),
        stay_to_usual=2.0 * compared(age_ms + left_ms, 3.0 * usual.time_alone_ms),
        stay_to_longest=compared(age_ms + left_ms, most.longest_stay_ms),
        is_in_time=2.0 * in_time - 1.0,
        is_late=one_if(age_ms > job.deadline_ms),
        due_to_time_left=2.0 * in_time * compared(due_in_ms, 2.0 * left_ms),
        due_to_earliest=in_time * compared(due_in_ms, most.earliest_due_ms),
        due_to_usual=in_time * compared(due_in_ms, 2.0 * usual.time_alone_ms),
        slack_to_least=in_time * compared(slack_ms, most.least_slack_ms),
        slack_to_work_ahead=in_time * compared(summary.work_ahead_ms / view.state.executors, slack_ms),
    )


@inlined_kernel
def _count_urgency(view: ClusterView, memory: FeatureMemory, count: Count) -> CountUrgency:
    job, (_, in_job) = view.jobs[count.stage.job], executors_after(view, count)
    due_in_ms = _due_in_ms(view, job, memory.jobs[count.stage.job])
    return CountUrgency(
        share_to_weight=compared(in_job / view.state.executors, job.weight / memory.urgency.total_weight),
        pace_to_deadline=one_if(due_in_ms > 0) * compared(in_job * due_in_ms, 2.0 * job.unstarted_work_ms),
    )


BLOCK = FeatureBlock(cluster=_cluster_urgency, job=_job_urgency, counts=_count_urgency, needs_time_unit=False)
