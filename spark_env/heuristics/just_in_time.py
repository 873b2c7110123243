"""srpt that keeps executors from stages that are far from ready, and puts off those with slack."""

import math

from spark_env.heuristics.memory import Memory, changed_rows, parameters_of
from spark_env.heuristics.ranking import leader, leading_row, rank, ready_first
from spark_env.heuristics.srpt import SRPT, SrptParameters, bid, grant_or_decline
from spark_env.jit import inlined_kernel, kernel
from spark_env.view.candidates import first_candidate
from spark_env.view.classes import has_classes
from spark_env.view.layout import ALL_CLASSES, ENGAGED, NONE, Answer, ClusterView
from spark_env.view.stage_lists import list_engaged
from spark_env.view.stages import active_jobs, children_of, is_exhausted, is_ready, path_time_ms
from spark_env.view.timing import early_ms, forecast, list_unfinished, slack_ms

_SLACK_WEIGHT, _SLACK_UNITS = 0.5, 10.0
# A larger job is forecast only near its running stages. That adds the same times in another order, and the
# rounding can break a tie in slack the other way.
_MOST_STAGES_FORECAST_WHOLE = 1000
# Rankings of ready stages by their path time.
_CANDIDATES, _UNSTARTED = range(2)
_NOT_LISTED = -1.0


@kernel
def _just_in_time(view: ClusterView, memory: Memory) -> Answer:
    parameters, unit_ms = parameters_of(memory, SrptParameters), view.state.time_unit_ms
    # Without classes, declined executors could sit in the pool until the next arrival.
    may_hold_back = memory.options.may_decline and has_classes(view)
    if view.state.candidates == 1 and not may_hold_back:  # No forecast could change the answer.
        row = first_candidate(view, ALL_CLASSES)
        return grant_or_decline(view, row, bid(view, view.stages[row].job, parameters)[1])
    best_rank, best_executors = (True, math.inf, NONE), 0
    for job_id in active_jobs(view):
        if view.jobs[job_id].candidates == 0:
            continue
        score, executors = bid(view, job_id, parameters)
        count, done_in_ms = _forecast_job(view, job_id, memory)
        for row in memory.rows[:count]:
            stage, ready_in_ms = view.stages[row], memory.stage_values[row]
            if stage.candidate:
                slack = slack_ms(stage, ready_in_ms, done_in_ms) / (_SLACK_UNITS * unit_ms)
                is_early = early_ms(view, ready_in_ms) > unit_ms
                stage_rank = (is_early, score + _SLACK_WEIGHT * math.log1p(slack), row + 0)
                if stage_rank < best_rank:
                    best_rank, best_executors = stage_rank, executors
    is_early, _, best_row = best_rank
    return grant_or_decline(view, best_row, 0 if is_early and may_hold_back else best_executors)


@inlined_kernel
def _forecast_job(view: ClusterView, job_id: int, memory: Memory) -> tuple[int, float]:
    """List the stages that could win, and when each is ready. Return their count and when the job is done."""
    job, ready_in_ms = view.jobs[job_id], memory.stage_values
    is_small = job.end_stage - job.first_stage <= _MOST_STAGES_FORECAST_WHOLE
    count = list_unfinished(view, job, memory.rows) if is_small else _list_near_stages(view, job_id, memory)
    done_in_ms = forecast(view, memory.rows[:count], ready_in_ms)
    if not is_small:
        done_in_ms = max(done_in_ms, leader(memory, _UNSTARTED, job).score)
        for row in memory.rows[:count]:
            if not is_exhausted(view.stages[row]):
                done_in_ms = max(done_in_ms, ready_in_ms[row] + path_time_ms(view.stages[row]))
    return count, done_in_ms


@kernel
def _list_near_stages(view: ClusterView, job_id: int, memory: Memory) -> int:
    """List the engaged stages, their children, and the ready candidate with the least slack."""
    job, rows, marks = view.jobs[job_id], memory.rows, memory.stage_values
    for row in changed_rows(view, job_id, memory):
        stage = view.stages[row]
        can_start = is_ready(stage) and not is_exhausted(stage)
        time_ms = path_time_ms(stage) if can_start else 0.0
        rank(view, memory, _UNSTARTED, stage, ready_first(stage, can_start), time_ms)
        rank(view, memory, _CANDIDATES, stage, ready_first(stage, can_start and stage.candidate), time_ms)

    count = list_engaged(view, job, rows)
    for parent in rows[:count]:
        for stage_in_job in children_of(view, view.stages[parent]):
            marks[job.first_stage + stage_in_job] = _NOT_LISTED
    for parent in rows[:count]:
        for stage_in_job in children_of(view, view.stages[parent]):
            child = job.first_stage + stage_in_job
            if marks[child] == _NOT_LISTED and not view.stages[child].is_listed[ENGAGED]:
                rows[count], marks[child], count = child, 0.0, count + 1
    most_urgent = leading_row(memory, _CANDIDATES, job)
    if most_urgent != NONE and not view.stages[most_urgent].is_listed[ENGAGED]:
        rows[count], count = most_urgent, count + 1
    return count


JUST_IN_TIME = SRPT._replace(
    description="srpt, which also waits until a stage is nearly ready", decide=_just_in_time, for_classes=True
)
