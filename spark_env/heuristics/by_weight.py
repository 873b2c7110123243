"""The least remaining work for its weight goes first, under srpt's caps."""

import math

from spark_env.heuristics.memory import Memory, parameters_of
from spark_env.heuristics.picks import pick_critical
from spark_env.heuristics.srpt import SRPT, SrptParameters, capped_bid, grant_or_decline
from spark_env.jit import kernel
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs
from spark_env.view.timing import estimated_time_alone_ms


@kernel
def _weighted_srpt(view: ClusterView, memory: Memory) -> Answer:
    for job_id in active_jobs(view):
        memory.jobs[job_id].value = view.jobs[job_id].weight
    return _by_work_over_weight(view, memory)


@kernel
def _sptp(view: ClusterView, memory: Memory) -> Answer:
    for job_id in active_jobs(view):
        if memory.jobs[job_id].value == 0:
            alone_ms = view.state.moving_delay_ms + estimated_time_alone_ms(view, view.jobs[job_id])
            memory.jobs[job_id].value = 1.0 / max(1.0, alone_ms)
    return _by_work_over_weight(view, memory)


@kernel
def _by_work_over_weight(view: ClusterView, memory: Memory) -> Answer:
    """Serve the job with the least work for its weight, which is its `value`. Weight also raises its cap."""
    parameters, total_weight = parameters_of(memory, SrptParameters), 0.0
    for job_id in active_jobs(view):
        total_weight += memory.jobs[job_id].value
    best = (math.inf, 0, NONE)
    for job_id in active_jobs(view):
        job, weight = view.jobs[job_id], memory.jobs[job_id].value
        if job.candidates > 0:
            priority = math.log((1.0 + job.unstarted_work_ms) / weight)
            score, executors = capped_bid(view, job_id, parameters, priority, total_weight / weight)
            best = (score, executors, job_id + 0) if score < best[0] else best
    return grant_or_decline(view, pick_critical(view, best[2], memory), best[1])


WEIGHTED_SRPT = SRPT._replace(
    description="the least work left for its weight, up to a cap",
    decide=_weighted_srpt,
    attributes_read=("weight",),
)
SPTP = SRPT._replace(description="the least product of work left and time alone, up to a cap", decide=_sptp)
