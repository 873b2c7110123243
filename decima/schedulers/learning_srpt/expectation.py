"""Works out the work that each running query has left, from its earlier runs or else from itself."""

import math

from decima.schedulers.learning_srpt.knowledge import (
    SHORTEST_TASK_MS,
    Knowledge,
    learn,
    nth_submitted,
    submitted_sets,
)
from decima.schedulers.learning_srpt.matching import match
from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.jit.copying import copy_record
from spark_env.view.layout import NONE, ClusterView
from spark_env.view.stages import active_jobs, is_finished, rows_of

_TASKS_THAT_AN_EXPECTATION_WEIGHS = 2
_FADING, _FAR_OFF = 0.97, 1.25
_CAUTION = 2.0
"""An unknown query's tasks are guessed on the long side, so that it overtakes only if clearly smaller."""
_GROWTH_EXPONENT = 0.8
"""A query that has been larger than before will probably stay so, though by less."""


@kernel
def catch_up(view: ClusterView, known: Knowledge) -> None:
    """Learn from what has ended since the last plan, and expect each running query's work anew."""
    state = known.state
    for job_id in range(state.seen_jobs, view.state.arrived_jobs):
        copy_record(known.queries[job_id], known.arrivals[view.jobs[job_id].position])
        known.running[state.running] = job_id
        state.running += 1
    earlier_count, state.running, state.seen_jobs = state.running, 0, view.state.arrived_jobs
    for job_id in known.running[:earlier_count]:
        _count_ended_sets(view, known, job_id)
        if view.jobs[job_id].unfinished_stages == 0:
            learn(view, known, job_id)
        else:
            known.running[state.running] = job_id
            state.running += 1
    _revise_guess(state)
    for job_id in active_jobs(view):
        query = known.queries[job_id]
        query.work_left_ms = query.time_alone_ms = 0.0
        if submitted_sets(known, job_id) > 0:
            match(view, known, job_id)
            if query.like == NONE:
                _guess_from_work_so_far(view, known, job_id)
            else:
                _expect_like_earlier_run(view, known, job_id)


@inlined_kernel
def _count_ended_sets(view: ClusterView, known: Knowledge, job_id: int) -> None:
    state = known.state
    for place in range(submitted_sets(known, job_id)):
        stage = nth_submitted(view, known, job_id, place)
        if is_finished(stage) and not known.sets[stage.row].has_counted:
            known.sets[stage.row].has_counted = True
            state.recent_tasks = _FADING * state.recent_tasks + stage.tasks
            state.recent_work_ms = _FADING * state.recent_work_ms + known.driver_sets[stage.row].ended_ms


@inlined_kernel
def _revise_guess(state: Record) -> None:
    """Move the guess only when it is far off, as every unknown query changes with it."""
    if state.recent_tasks > 0:
        task_ms = _CAUTION * max(SHORTEST_TASK_MS, state.recent_work_ms / state.recent_tasks)
        if not 1 / _FAR_OFF < task_ms / state.guessed_task_ms < _FAR_OFF:
            state.guessed_task_ms = task_ms


@kernel
def _expect_like_earlier_run(view: ClusterView, known: Knowledge, job_id: int) -> None:
    query, work_ms, earlier_work_ms = known.queries[job_id], 0.0, 0.0
    for place in range(submitted_sets(known, query.like)):
        known.is_taken[place] = False
    for number in range(submitted_sets(known, job_id)):
        stage = nth_submitted(view, known, job_id, number)
        place = known.sets[stage.row].place_in_run
        earlier, known.is_taken[place] = nth_submitted(view, known, query.like, place), True
        earlier_ms = known.sets[earlier.row].remembered_ms
        work_ms += _add_submitted(view, known, stage, earlier_ms)
        earlier_work_ms += earlier.tasks * earlier_ms
    growth = (work_ms / earlier_work_ms) ** _GROWTH_EXPONENT
    for place in range(submitted_sets(known, query.like)):
        if not known.is_taken[place]:
            earlier = nth_submitted(view, known, query.like, place)
            _add(view, query, earlier.tasks, 0, growth * known.sets[earlier.row].remembered_ms)


@kernel
def _guess_from_work_so_far(view: ClusterView, known: Knowledge, job_id: int) -> None:
    """Expect an unknown query to have the stages that its SQL plan shows, each like those so far."""
    query, sets = known.queries[job_id], submitted_sets(known, job_id)
    tasks, log_work = 0, 0.0
    for number in range(sets):
        stage = nth_submitted(view, known, job_id, number)
        tasks += stage.tasks
        log_work += math.log(_add_submitted(view, known, stage, known.state.guessed_task_ms))
    if query.plan != NONE:  # The jar counts the exchanges in the plan, which a workload does not keep.
        to_come = len(rows_of(view.jobs[job_id])) - sets
    else:  # A driver sees only whether this stage gives the job's result.
        to_come = sets if nth_submitted(view, known, job_id, sets - 1).height > 0 else 0
    _add(view, query, tasks, 0, to_come * math.exp(log_work / sets) / tasks)


@kernel
def _add_submitted(view: ClusterView, known: Knowledge, stage: Record, expected_ms: float) -> float:
    """Add a task set to its query, at a task time that its own tasks have corrected. Return its work."""
    task_set, weight = known.driver_sets[stage.row], _TASKS_THAT_AN_EXPECTATION_WEIGHS
    running_ms = max(0, stage.executors * view.state.now_ms - task_set.running_since_ms)
    task_ms = max(SHORTEST_TASK_MS, (task_set.ended_ms + running_ms) / max(1, stage.started))
    if not is_finished(stage):
        task_ms = max(task_ms, (weight * expected_ms + task_set.ended_ms) / (weight + stage.ended))
    _add(view, known.queries[stage.job], stage.tasks, stage.started, task_ms)
    return stage.tasks * task_ms


@inlined_kernel
def _add(view: ClusterView, query: Record, tasks: int, started: int, task_ms: float) -> None:
    query.work_left_ms += (tasks - started) * task_ms
    query.time_alone_ms += (1 + tasks / max(1, view.state.executors)) * task_ms
