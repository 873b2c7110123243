"""Lists the answers that are worth playing out, beside those of the policy and the heuristics."""

import math

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Record, entry_point, inlined_kernel, kernel
from spark_env.simulator.answers import most_executors
from spark_env.view.candidates import no_job_is_starved
from spark_env.view.classes import best_fit
from spark_env.view.layout import NONE, READY, ClusterView
from spark_env.view.stages import active_jobs, is_ready, path_time_ms, path_work_ms, rows_of

MOST_ANSWERS = 16
_SMALLEST_JOBS = 3


@entry_point
def add_answers(view: ClusterView, answers: NDArray[np.int64], proposed: int) -> int:
    """Put the first `proposed` rows of `answers` in one form, add others, and return how many differ.

    The others vary the count of the first, go to the most critical stages of the smallest jobs, or decline.
    Sending executors ahead to a stage of another job hardly ever wins, so it gets no rollouts.
    """
    count = 0
    for index in range(proposed):
        count = _add(view, answers, count, answers[index, 0], answers[index, 1], answers[index, 2])
    row, executors, offer = answers[0, 0], answers[0, 1], view.state.offer
    if row != NONE:
        count = _add(view, answers, count, row, (executors + 1) // 2, answers[0, 2])
        count = _add(view, answers, count, row, offer, answers[0, 2])
        other_row = _most_critical(view, view.jobs[view.stages[row].job], row, True)
        if is_ready(view.stages[other_row]):
            count = _add(view, answers, count, other_row, executors, NONE)
    previous = (-math.inf, NONE)
    for _ in range(_SMALLEST_JOBS):
        previous = _next_by_work(view, previous)
        if previous[1] != NONE:
            critical = _most_critical(view, view.jobs[previous[1]], NONE, False)
            count = _add(view, answers, count, critical, executors, NONE)
    if view.state.home_job != NONE and view.jobs[view.state.home_job].candidates > 0:
        critical = _most_critical(view, view.jobs[view.state.home_job], NONE, False)
        count = _add(view, answers, count, critical, offer, NONE)
    # A future with no arrival would offer idle executors again at once, and so make any decline look free.
    if no_job_is_starved(view):
        count = _add(view, answers, count, NONE, offer, NONE)
    return count


@entry_point
def is_contested(view: ClusterView) -> bool:
    """Whether several jobs could put the offered executors to work at once."""
    contenders = 0
    for job_id in active_jobs(view):
        contenders += _has_ready_candidate(view, view.jobs[job_id])
    return contenders > 1


@kernel
def _has_ready_candidate(view: ClusterView, job: Record) -> bool:
    row = job.first[READY] if job.candidates > 0 else NONE
    while row != NONE and not view.stages[row].candidate:
        row = view.stages[row].next[READY]
    return row != NONE


@kernel
def _add(
    view: ClusterView, answers: NDArray[np.int64], count: int, row: int, executors: int, exec_class: int
) -> int:
    """Add an answer as the simulator would cut it down, unless it is there already. Return the new count."""
    if row != NONE:
        exec_class = best_fit(view, row) if exec_class == NONE else exec_class
        executors = min(executors, most_executors(view, row, exec_class))
    else:
        executors, exec_class = view.state.offer, NONE
    for index in range(count):
        if (answers[index, 0], answers[index, 1], answers[index, 2]) == (row, executors, exec_class):
            return count
    answers[count, 0], answers[count, 1], answers[count, 2] = row, executors, exec_class
    return count + 1


@inlined_kernel
def _next_by_work(view: ClusterView, after: tuple[float, int]) -> tuple[float, int]:
    """Find the unstarted work and the id, or NONE, of the next smallest job with a ready candidate."""
    least = (math.inf, NONE)
    for job_id in active_jobs(view):
        work = (view.jobs[job_id].unstarted_work_ms, job_id + 0)  # Adding 0 widens it to 64 bits.
        if after < work < least and _has_ready_candidate(view, view.jobs[job_id]):
            least = work
    return least


@kernel
def _most_critical(view: ClusterView, job: Record, passed_over: int, by_time: bool) -> int:
    """Find the job's candidate with the longest path, ready ones first. `passed_over` is the last resort."""
    best_row, best = passed_over, (False, -math.inf)
    for row in rows_of(job):
        stage = view.stages[row]
        rank = (is_ready(stage), path_time_ms(stage) if by_time else path_work_ms(stage))
        if stage.candidate and row != passed_over and rank > best:
            best_row, best = row, rank
    return best_row
