"""The earliest deadline, or the least slack, goes first, under srpt's caps.

A job that can no longer be on time would only make others late. It goes last, with those that have no
deadline, by least remaining work.
"""

import math

from spark_env.heuristics.memory import Memory, changed_rows, parameters_of
from spark_env.heuristics.picks import pick_critical, rank_critical
from spark_env.heuristics.ranking import READY_TIER, UNRANKED, leader, rank
from spark_env.heuristics.srpt import SRPT, SrptParameters, capped_bid, grant_or_decline
from spark_env.jit import inlined_kernel, kernel
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs, is_exhausted, path_time_ms, time_to_deadline_ms

_BY_PATH_TIME = 1
_GOES_LAST = -1.0


@kernel
def _edf(view: ClusterView, memory: Memory) -> Answer:
    return _by_urgency(view, memory, 0.0)


@kernel
def _least_slack(view: ClusterView, memory: Memory) -> Answer:
    return _by_urgency(view, memory, 1.0)


@kernel
def _by_urgency(view: ClusterView, memory: Memory, share_of_time_left: float) -> Answer:
    """Serve the job with the least time to its deadline, less this share of the time that it still needs."""
    most_ms, least_work_ms = 0.0, math.inf
    for job_id in active_jobs(view):
        job, memo = view.jobs[job_id], memory.jobs[job_id]
        due_in_ms, left_ms = time_to_deadline_ms(view, job), _least_time_left_ms(view, job_id, memory)
        memo.value = (
            due_in_ms - share_of_time_left * left_ms if left_ms <= due_in_ms < math.inf else _GOES_LAST
        )
        most_ms, least_work_ms = max(most_ms, memo.value), min(least_work_ms, job.unstarted_work_ms)

    parameters, best = parameters_of(memory, SrptParameters), (math.inf, 0, NONE)
    for job_id in active_jobs(view):
        job, time_ms = view.jobs[job_id], memory.jobs[job_id].value
        if job.candidates > 0:
            if time_ms == _GOES_LAST:
                time_ms = 2 * (1.0 + most_ms) * (1.0 + job.unstarted_work_ms) / (1.0 + least_work_ms)
            score, executors = capped_bid(
                view, job_id, parameters, math.log1p(time_ms), view.state.active_jobs
            )
            best = (score, executors, job_id + 0) if score < best[0] else best
    return grant_or_decline(view, pick_critical(view, best[2], memory), best[1])


@inlined_kernel
def _least_time_left_ms(view: ClusterView, job_id: int, memory: Memory) -> float:
    """The time that a job still needs: for its longest path, or for its work on the whole cluster."""
    for row in changed_rows(view, job_id, memory):
        stage = view.stages[row]
        rank_critical(view, memory, stage)
        tier = UNRANKED if is_exhausted(stage) else READY_TIER
        rank(view, memory, _BY_PATH_TIME, stage, tier, path_time_ms(stage))
    job = view.jobs[job_id]
    longest = leader(memory, _BY_PATH_TIME, job)
    return max(
        0.0 if longest.tier == UNRANKED else longest.score, job.unstarted_work_ms / view.state.executors
    )


EDF = SRPT._replace(
    description="the earliest deadline that can still be met, up to a cap",
    decide=_edf,
    attributes_read=("deadline_ms",),
)
LEAST_SLACK = EDF._replace(
    description="the least time to spare before its deadline, up to a cap", decide=_least_slack
)
