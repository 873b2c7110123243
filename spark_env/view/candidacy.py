"""Keeps up to date which stages are candidates, and which have changed. No scheduler imports this."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.view.candidates import count_candidate
from spark_env.view.classes import open_classes
from spark_env.view.layout import ALL_CLASSES, CHANGED, ENGAGED, NONE, READY, ClusterView
from spark_env.view.stage_lists import move_to_end
from spark_env.view.stages import active_jobs, children_of, is_covered, is_ready


@inlined_kernel
def mark_change(view: ClusterView, stage: Record) -> None:
    """Note a change in its tasks, executors or candidacy, or in whether its parents are covered or done."""
    if stage.changed_at != view.state.decisions:
        stage.changed_at = view.state.decisions
        move_to_end(view, stage, CHANGED)


@inlined_kernel
def update_candidacy(view: ClusterView, stage: Record) -> None:
    """Work out again whether the stage may be chosen."""
    sends_ahead = view.state.sends_ahead and not view.state.stalled
    parents_allow = stage.uncovered_parents == 0 if sends_ahead else is_ready(stage)
    if stage.candidate != (parents_allow and not is_covered(stage) and open_classes(view, stage) != 0):
        stage.candidate = not stage.candidate
        count_candidate(view, stage, 1 if stage.candidate else -1)
        mark_change(view, stage)


@inlined_kernel
def set_chosen_classes(view: ClusterView, stage: Record, classes: int) -> None:
    """Note which classes the stage has been promised in the open round."""
    stage.chosen_classes = classes
    mark_change(view, stage)
    update_candidacy(view, stage)


@kernel
def set_stalled(view: ClusterView, stalled: bool) -> None:
    """Begin or end a stall, in which only ready stages are candidates."""
    view.state.stalled = stalled
    for job_id in active_jobs(view):
        _update_engaged(view, view.jobs[job_id], True)


@kernel
def match_candidates_to_offer(view: ClusterView) -> None:
    """Leave as candidates the stages that fit a class on offer. Call this when an `offered` count changes."""
    before, after = view.state.offered_classes, 0 if view.state.offer > 0 else ALL_CLASSES
    for exec_class in range(len(view.classes)):
        if view.classes[exec_class].offered > 0:
            after |= 1 << exec_class
    if after == before:
        return
    view.state.offered_classes = after
    for job_id in active_jobs(view):
        job = view.jobs[job_id]
        # If both offers fit the whole job, only a stage that was chosen in this round can change.
        fit_changes = not (job.common_classes & before and job.common_classes & after)
        _update_engaged(view, job, fit_changes)
        row = job.first[READY] if fit_changes else NONE
        while row != NONE:
            update_candidacy(view, view.stages[row])
            row = view.stages[row].next[READY]


@kernel
def _update_engaged(view: ClusterView, job: Record, with_children: bool) -> None:
    """Update the job's engaged stages, and perhaps their children, which are all the unready candidates."""
    row = job.first[ENGAGED]
    while row != NONE:
        stage = view.stages[row]
        update_candidacy(view, stage)
        if with_children and is_covered(stage):
            for stage_in_job in children_of(view, stage):
                update_candidacy(view, view.stages[job.first_stage + stage_in_job])
        row = stage.next[ENGAGED]
