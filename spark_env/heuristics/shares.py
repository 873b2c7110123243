"""Heuristics that serve jobs in arrival order, each up to a share of the cluster."""

import math
from typing import Annotated, NamedTuple

from spark_env.heuristics.heuristic import GridSearch, Heuristic, Range
from spark_env.heuristics.memory import Memory, parameters_of
from spark_env.heuristics.picks import decline, grant, pick_in_order
from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs, held, held_beside_offer


class ShareParameters(NamedTuple):
    alpha: Annotated[float, Range(-8, 8, 0.2)] = -1.0
    """A job's share is in proportion to its work to this power."""


@kernel
def _spark_fifo(view: ClusterView, memory: Memory) -> Answer:
    return _home_then_oldest_under(view, 2 * view.state.executors)


@kernel
def _dynamic_partition(view: ClusterView, memory: Memory) -> Answer:
    return _home_then_oldest_under(view, math.ceil(view.state.executors / max(1, view.state.uncovered_jobs)))


@inlined_kernel
def _home_then_oldest_under(view: ClusterView, cap: int) -> Answer:
    home_job = view.state.home_job
    if home_job != NONE and view.jobs[home_job].candidates > 0:
        return grant(view, pick_in_order(view, view.jobs[home_job]), view.state.offer)
    for job_id in active_jobs(view):
        job = view.jobs[job_id]
        if job.candidates > 0 and held(job) < cap:
            return grant(view, pick_in_order(view, job), cap - held(job))
    return decline(view)


@kernel
def _weighted_fair(view: ClusterView, memory: Memory) -> Answer:
    job_id, room = job_under_its_share(view, parameters_of(memory, ShareParameters).alpha)
    return decline(view) if job_id == NONE else grant(view, pick_in_order(view, view.jobs[job_id]), room)


@inlined_kernel
def job_under_its_share(view: ClusterView, alpha: float) -> tuple[int, int]:
    """The home job, or else the oldest, that has a candidate and room in its share; and that room."""
    total_weight = 0.0
    for job_id in active_jobs(view):
        if view.jobs[job_id].uncovered_stages > 0:
            total_weight += _weight(view.jobs[job_id], alpha)
    chosen, room = NONE, 0
    for job_id in active_jobs(view):
        if view.jobs[job_id].candidates > 0 and (chosen == NONE or job_id == view.state.home_job):
            cap = math.ceil(view.state.executors * _weight(view.jobs[job_id], alpha) / total_weight)
            if held_beside_offer(view, job_id) < cap:
                chosen, room = job_id, cap - held_beside_offer(view, job_id)
    return chosen, room


@inlined_kernel
def _weight(job: Record, alpha: float) -> float:
    return 1.0 if alpha == 0 else (1.0 + job.work_ms) ** alpha


def _alphas(_: object) -> list[ShareParameters]:
    """The paper's sweep, from -2 to 2."""
    return [ShareParameters(tenths / 10) for tenths in range(-20, 21, 2)]


SPARK_FIFO = Heuristic("the home job, else the oldest, takes the whole offer", _spark_fifo)
DYNAMIC_PARTITION = Heuristic("equal shares, which the home job may exceed", _dynamic_partition)
FAIR = Heuristic("equal shares, which bind the home job too", _weighted_fair, ShareParameters(0.0), None)
NAIVE_WEIGHTED_FAIR = Heuristic("shares in proportion to work", _weighted_fair, ShareParameters(1.0), None)
WEIGHTED_FAIR = Heuristic(
    "shares in proportion to a tuned power of work",
    _weighted_fair,
    ShareParameters(),
    # A rare episode in which a job is starved decides between the closest, so it takes many to see.
    GridSearch(_alphas, always_finalists=(FAIR.parameters,), final_scale=10),
)
