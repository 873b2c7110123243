"""Takes note of each job as it arrives, and of what has been usual lately."""

import math

from decima.policy.features.memory import FeatureMemory
from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.layout import COLD, FIRST, STEADY, ClusterView
from spark_env.view.stages import rows_of
from spark_env.view.timing import estimated_time_alone_ms

ARRIVAL_MEMORY = 1000.0
"""Time units over which the `base` block averages the arrival rate."""
_FADING = 0.95
"""What is left of the earlier jobs' weight when another arrives."""
_SHORTEST_MS = 1e-3


@inlined_kernel
def take_in_arrivals(view: ClusterView, memory: FeatureMemory) -> None:
    history, state, usual = memory.history, view.state, memory.usual
    fading_ms = ARRIVAL_MEMORY * state.time_unit_ms
    history.recent_arrivals *= math.exp((history.recent_as_of_ms - state.now_ms) / fading_ms)
    history.recent_as_of_ms = state.now_ms
    for job_id in range(history.jobs_seen, state.arrived_jobs):
        job, summary = view.jobs[job_id], memory.jobs[job_id]
        memory.by_work[memory.queue.jobs] = job_id
        memory.queue.jobs += 1
        summary.executors_on_arrival = state.executors
        summary.time_alone_ms = estimated_time_alone_ms(view, job)
        _add_to_usual(view, usual, job, summary.time_alone_ms)
        # The opening batch says nothing about the rate of the stream.
        if job.arrival_ms > view.jobs[0].arrival_ms:
            history.recent_arrivals += math.exp((job.arrival_ms - state.now_ms) / fading_ms)
            usual.stream_jobs = _FADING * usual.stream_jobs + 1.0
            usual.stream_work_ms = _FADING * usual.stream_work_ms + job.work_ms
            usual.stream_ms = _FADING * usual.stream_ms + job.arrival_ms - view.jobs[job_id - 1].arrival_ms
    history.jobs_seen = state.arrived_jobs
    quiet_ms = state.now_ms - view.jobs[state.arrived_jobs - 1].arrival_ms
    observed_ms = usual.stream_ms + quiet_ms + usual.time_alone_ms
    usual.arrival_rate, usual.work_rate = usual.stream_jobs / observed_ms, usual.stream_work_ms / observed_ms


@inlined_kernel
def _add_to_usual(view: ClusterView, usual: Record, job: Record, time_alone_ms: float) -> None:
    usual.jobs = _FADING * usual.jobs + 1.0
    share = 1.0 / usual.jobs
    usual.weight += share * (job.weight - usual.weight)
    usual.mean_work_ms += share * (job.work_ms - usual.mean_work_ms)
    usual.wide_work_ms += share * (_true_work_ms(view, job, view.state.executors) - usual.wide_work_ms)
    usual.narrow_work_ms += share * (_true_work_ms(view, job, 1) - usual.narrow_work_ms)
    usual.work_ms = _geometric_mean(usual.work_ms, job.work_ms, share)
    usual.time_alone_ms = _geometric_mean(usual.time_alone_ms, time_alone_ms, share)


@kernel
def _true_work_ms(view: ClusterView, job: Record, executors: int) -> float:
    """The job's work on this many executors, each of which travels to it and starts every stage slowly."""
    work_ms = joining_ms = tasks = 0.0
    for row in rows_of(job):
        stage = view.stages[row]
        first_tasks = min(stage.tasks, executors)
        stage_ms = first_tasks * stage.mean_ms[FIRST] + (stage.tasks - first_tasks) * stage.mean_ms[STEADY]
        work_ms += stage_ms * (1.0 + (stage.slowdown - 1.0) * first_tasks / view.state.executors)
        joining_ms += stage.tasks * (view.state.moving_delay_ms + stage.mean_ms[COLD] - stage.mean_ms[FIRST])
        tasks += stage.tasks
    return work_ms + joining_ms * min(1.0, executors / tasks)


@inlined_kernel
def _geometric_mean(earlier_ms: float, latest_ms: float, share_of_latest: float) -> float:
    return earlier_ms ** (1.0 - share_of_latest) * max(latest_ms, _SHORTEST_MS) ** share_of_latest
