"""Estimates when the jobs would have ended that are still in a fork at its horizon."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.futures.building import Fork
from spark_env.simulator.state import AnySimulation
from spark_env.view.stages import active_jobs, is_exhausted, is_finished, path_work_ms, rows_of

# These were fitted to the differences that five times longer rollouts find between answers.
_QUEUED_WORK, _OWN_WORK, _PATH_WORK, _PATH_TIME = 1.5, 1.5, 1.0, 0.3


@kernel
def estimate_completions(fork: Fork) -> None:
    """Set each job's `completion_ms` from its work left, its longest paths, and the work of smaller jobs."""
    sim, view, work_ms = fork.sim, fork.sim.visible, fork.work_left_ms
    for place, job_id in enumerate(active_jobs(view)):
        work_ms[place] = view.jobs[job_id].unstarted_work_ms
        for row in rows_of(view.jobs[job_id]):
            stage = view.stages[row]
            work_ms[place] += (stage.started - stage.ended) * _tail_ms(sim, stage) / 2
    for place, job_id in enumerate(active_jobs(view)):
        queued_ms = 0.0
        for other in range(view.state.active_jobs):
            if (work_ms[other], other) <= (work_ms[place], place):
                queued_ms += work_ms[other]
        most_work_ms, longest_ms = _longest_paths_ms(sim, view.jobs[job_id])
        spread_ms = _QUEUED_WORK * queued_ms + _OWN_WORK * work_ms[place] + _PATH_WORK * most_work_ms
        left_ms = spread_ms / view.state.executors + _PATH_TIME * longest_ms
        view.jobs[job_id].completion_ms = view.state.now_ms + int(left_ms)


@inlined_kernel
def _tail_ms(sim: AnySimulation, stage: Record) -> float:
    """The time until the stage's running tasks end, in this drawn future."""
    return max(0.0, sim.hidden_state[stage.row].true_end_ms - sim.visible.state.now_ms)


@inlined_kernel
def _longest_paths_ms(sim: AnySimulation, job: Record) -> tuple[float, float]:
    """The most unstarted work on a path, and the longest path if each stage takes as long as one task."""
    most_work_ms = longest_ms = 0.0
    for row in rows_of(job):
        stage = sim.visible.stages[row]
        if not is_finished(stage):
            own_ms = max(_tail_ms(sim, stage), 0.0 if is_exhausted(stage) else stage.nominal_ms)
            most_work_ms = max(most_work_ms, path_work_ms(stage))
            longest_ms = max(longest_ms, own_ms + stage.downstream_time_ms)
    return most_work_ms, longest_ms
