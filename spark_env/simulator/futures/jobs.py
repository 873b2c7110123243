"""Copies one job into a fork, and draws when its running tasks end."""

from spark_env.jit import inlined_kernel, kernel
from spark_env.jit.copying import copy_record, copy_records
from spark_env.jit.random_numbers import substream
from spark_env.simulator.jobs import seed_stages
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.tasks import duration_from
from spark_env.view.stages import rows_of

_TRIES = 12
_OVERRUN = 4
"""A task that has outlasted every try goes on for its time so far over this."""


@kernel
def copy_job(real: AnySimulation, sim: AnySimulation, job_id: int) -> None:
    """Copy the job as the view shows it. Its hidden state is made anew, from the fork's beliefs."""
    job = real.visible.jobs[job_id]
    copy_record(sim.visible.jobs[job_id], job)
    copy_records(sim.visible.stages, real.visible.stages, job.first_stage, job.end_stage)
    seed_stages(sim, job, real.fixed.arrivals[job.position].first_stage, job_id)
    for row in rows_of(job):
        sim.hidden_state[row].oldest_promise = real.hidden_state[row].oldest_promise


@inlined_kernel
def draw_task_end(sim: AnySimulation, executor_id: int, kind: int, members: int, start_ms: int) -> int:
    """Draw when the executor's task ends, given that it has lasted until now."""
    row, elapsed_ms = sim.executors[executor_id].stage, sim.visible.state.now_ms - start_ms
    hidden_state, duration_ms = sim.hidden_state[row], elapsed_ms + elapsed_ms // _OVERRUN
    seed = substream(hidden_state.duration_seed, -2 - executor_id)  # The tasks to come count up from 0.
    for attempt in range(_TRIES):
        drawn_ms = duration_from(sim, hidden_state, kind, members, substream(seed, attempt))
        if drawn_ms >= elapsed_ms:
            duration_ms = drawn_ms
            break
    hidden_state.true_end_ms = max(hidden_state.true_end_ms, start_ms + duration_ms)
    return start_ms + duration_ms
