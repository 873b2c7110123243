"""Keeps each job's summary and its shortlist of candidates up to date.

With a shortlist, only the stages that are engaged or have changed are visited, however large the job.
"""

import numpy as np

from decima.policy.features.memory import FeatureMemory, shortlist_of
from spark_env.heuristics.memory import forget_job
from spark_env.heuristics.ranking import NOT_READY_TIER, UNRANKED, leader, leading_row, rank, ready_first
from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.classes import executors_in, smallest_of
from spark_env.view.layout import CHANGED, ENGAGED, FIRST, NONE, STEADY, ClusterView
from spark_env.view.stage_lists import list_engaged
from spark_env.view.stages import is_exhausted, is_finished, is_ready, path_time_ms, path_work_ms, rows_of
from spark_env.view.timing import list_unfinished

# The rankings of a job's stages.
_CANDIDATES, _UNSTARTED = range(2)
_STEPS_IN_A_MS = 1024.0


@inlined_kernel
def summarise(view: ClusterView, memory: FeatureMemory, job_id: int, seen_at: int) -> int:
    """Take in what has changed since the state's `decisions` were `seen_at`, which is NONE for a new job.

    The stages that were visited are left in `memory.rows`, parents first. Return how many there are.
    """
    job, summary = view.jobs[job_id], memory.jobs[job_id]
    if seen_at == NONE or not memory.shortlist:
        _forget(view, memory, job_id)
        count = list_unfinished(view, job, memory.rows)
    else:
        count = _list_engaged_and_changed(view, memory, job, seen_at)
    summary.has_running_tasks, summary.critical_time_ms, has_changes = False, 0.0, False
    for position in range(count - 1, -1, -1):
        stage = view.stages[memory.rows[position]]
        if not is_finished(stage):
            summary.has_running_tasks |= stage.started > stage.ended
            summary.critical_time_ms = max(summary.critical_time_ms, path_time_ms(stage))
        if seen_at == NONE or stage.changed_at > seen_at or not memory.shortlist:
            _take_in(view, memory, stage)
            has_changes = True
    if not memory.shortlist:
        _list_every_candidate(view, memory, job_id)
        return count
    summary.critical_time_ms = max(summary.critical_time_ms, longest_unstarted_path_ms(memory, job))
    if has_changes:
        _draw_up_shortlist(view, memory, job_id)
    return count


@inlined_kernel
def longest_unstarted_path_ms(memory: FeatureMemory, job: Record) -> float:
    """The longest path from a stage that has tasks to start. It is known only with a shortlist."""
    longest = leader(memory.rankings, _UNSTARTED, job)
    return 0.0 if longest.tier == UNRANKED else longest.score


@inlined_kernel
def _forget(view: ClusterView, memory: FeatureMemory, job_id: int) -> None:
    _blank(memory.jobs[job_id])
    for row in rows_of(view.jobs[job_id]):
        _blank(memory.tallies[row])
        memory.tallies[row].work_ms = 0.0
    for exec_class in range(len(view.classes)):
        memory.work_by_class_ms[job_id, exec_class] = 0.0
    if memory.shortlist:
        forget_job(view, job_id, memory.rankings)


@inlined_kernel
def _blank(tally: Record) -> None:
    tally.runnable_tasks = 0
    tally.runnable_work_ms = tally.first_waves_ms = tally.slowed_work_ms = tally.time_on_fitting_ms = 0.0


@inlined_kernel
def _list_engaged_and_changed(view: ClusterView, memory: FeatureMemory, job: Record, seen_at: int) -> int:
    """A changed stage that is not engaged has only engaged parents, so it can go last."""
    count, row = list_engaged(view, job, memory.rows), job.last[CHANGED]
    while row != NONE and view.stages[row].changed_at > seen_at:
        if not view.stages[row].is_listed[ENGAGED]:
            memory.rows[count] = row
            count += 1
        row = view.stages[row].previous[CHANGED]
    return count


@inlined_kernel
def _take_in(view: ClusterView, memory: FeatureMemory, stage: Record) -> None:
    """Replace the stage's part in its job's totals, and its place in the rankings."""
    summary, tally = memory.jobs[stage.job], memory.tallies[stage.row]
    runnable = stage.uncovered if is_ready(stage) and stage.uncovered > 0 else 0
    has_first_wave = stage.started == 0 and stage.tasks > 1
    first_wave_ms = max(0.0, stage.mean_ms[FIRST] - stage.mean_ms[STEADY]) if has_first_wave else 0.0
    slowed_ms = (stage.tasks - stage.started) * stage.nominal_ms * stage.slowdown
    _add(summary, tally, -1)
    tally.runnable_tasks, tally.runnable_work_ms = runnable, _addend(memory, runnable * stage.nominal_ms)
    tally.first_waves_ms, tally.slowed_work_ms = _addend(memory, first_wave_ms), _addend(memory, slowed_ms)
    if memory.sees_classes:
        _tally_by_class(view, memory, stage)
    _add(summary, tally, 1)
    if memory.shortlist:
        _rank_candidate(view, memory, stage, stage.candidate)
        tier = UNRANKED if is_exhausted(stage) else NOT_READY_TIER
        rank(view, memory.rankings, _UNSTARTED, stage, tier, path_time_ms(stage))


@kernel
def _tally_by_class(view: ClusterView, memory: FeatureMemory, stage: Record) -> None:
    tally, work_ms = memory.tallies[stage.row], (stage.tasks - stage.started) * stage.nominal_ms
    tally.time_on_fitting_ms = _addend(memory, work_ms / executors_in(view, stage.fitting_classes))
    earlier_ms, tally.work_ms = tally.work_ms, _addend(memory, work_ms)
    memory.work_by_class_ms[stage.job, smallest_of(view, stage.fitting_classes)] += tally.work_ms - earlier_ms


@inlined_kernel
def _addend(memory: FeatureMemory, time_ms: float) -> float:
    """Round what will be taken out of a total again, so that it leaves nothing behind."""
    return np.rint(time_ms * _STEPS_IN_A_MS) / _STEPS_IN_A_MS if memory.shortlist else time_ms


@inlined_kernel
def _add(summary: Record, tally: Record, sign: int) -> None:
    summary.runnable_tasks += sign * tally.runnable_tasks
    summary.runnable_work_ms += sign * tally.runnable_work_ms
    summary.first_waves_ms += sign * tally.first_waves_ms
    summary.slowed_work_ms += sign * tally.slowed_work_ms
    summary.time_on_fitting_ms += sign * tally.time_on_fitting_ms


@inlined_kernel
def _rank_candidate(view: ClusterView, memory: FeatureMemory, stage: Record, is_ranked: bool) -> None:
    """Ready stages come first, and then those with the longest and heaviest paths ahead of them."""
    ahead_ms = path_time_ms(stage) + path_work_ms(stage) / memory.jobs[stage.job].executors_on_arrival
    rank(view, memory.rankings, _CANDIDATES, stage, ready_first(stage, is_ranked), ahead_ms)


@kernel
def _draw_up_shortlist(view: ClusterView, memory: FeatureMemory, job_id: int) -> None:
    """Take each leader out of the ranking to find the next, and then put them all back."""
    job = view.jobs[job_id]
    memory.jobs[job_id].shortlisted = min(job.candidates, memory.shortlist)
    rows = shortlist_of(view, memory, job_id)
    for place in range(len(rows)):
        if place > 0:
            _rank_candidate(view, memory, view.stages[rows[place - 1]], False)
        rows[place] = leading_row(memory.rankings, _CANDIDATES, job)
    for row in rows[:-1]:
        _rank_candidate(view, memory, view.stages[row], True)


@inlined_kernel
def _list_every_candidate(view: ClusterView, memory: FeatureMemory, job_id: int) -> None:
    job, count = view.jobs[job_id], 0
    for row in rows_of(job):
        if view.stages[row].candidate:
            memory.shortlists[job.first_stage + count] = row
            count += 1
    memory.jobs[job_id].shortlisted = count
