"""Serves the query with the least expected work for its weight, unless another's deadline is near."""

import math

from decima.schedulers.learning_srpt.expectation import catch_up
from decima.schedulers.learning_srpt.knowledge import Knowledge, nth_submitted
from spark_env.heuristics.picks import grant
from spark_env.jit import inlined_kernel, kernel
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs, time_to_deadline_ms

_REPLAN_MS = 1000
_DEADLINE_MARGIN = 2.0


@kernel
def least_work(view: ClusterView, known: Knowledge) -> Answer:
    if known.planning.planned_sets == 0:
        catch_up(view, known)
        known.planning.plan_expires_ms = view.state.now_ms + _REPLAN_MS
    best_job, least = NONE, (math.inf, math.inf)
    for job_id in active_jobs(view):
        if view.jobs[job_id].candidates > 0 and _rank(view, known, job_id) < least:
            best_job, least = job_id + 0, _rank(view, known, job_id)
    place = 0
    while not nth_submitted(view, known, best_job, place).candidate:
        place += 1
    return grant(view, nth_submitted(view, known, best_job, place).row, view.state.offer)


@inlined_kernel
def _rank(view: ClusterView, known: Knowledge, job_id: int) -> tuple[float, float]:
    job, query = view.jobs[job_id], known.queries[job_id]
    due_in_ms = time_to_deadline_ms(view, job)
    is_urgent = 0 <= due_in_ms <= _DEADLINE_MARGIN * query.time_alone_ms
    return due_in_ms if is_urgent else math.inf, query.work_left_ms / job.weight
