"""Most work remaining, the usual dispatching rule for a job shop's makespan."""

from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.memory import Memory
from spark_env.heuristics.picks import grant, pick_critical
from spark_env.jit import kernel
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs, is_ready


@kernel
def _mwkr(view: ClusterView, memory: Memory) -> Answer:
    best_row, best_rank = NONE, (False, 0.0)
    for job_id in active_jobs(view):
        if view.jobs[job_id].candidates > 0:
            row = pick_critical(view, job_id, memory)
            job_rank = (is_ready(view.stages[row]), view.jobs[job_id].unstarted_work_ms)
            if best_row == NONE or job_rank > best_rank:
                best_row, best_rank = row, job_rank
    # With nothing ready, the offer is best kept for whatever is ready first, if it will be made again then.
    declines = not best_rank[0] and view.state.reoffers and memory.options.may_decline
    return grant(view, NONE if declines else best_row, view.state.offer)


MWKR = Heuristic("of the jobs with a ready stage, the one with the most work remaining", _mwkr)
