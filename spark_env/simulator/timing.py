"""When a job's stages should start and end if none lacks executors, going by the estimates alone."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.stages import children_of, is_exhausted, is_finished, measure_paths, rows_of
from spark_env.simulator.state import Simulation


@inlined_kernel
def expected_tail_ms(sim: Simulation, stage: Record) -> float:
    """How much longer the stage's latest task should run, going by the mean of its kind."""
    if stage.started == stage.ended:
        return 0.0
    return max(0.0, stage.mean_ms[stage.last_start_kind] - (sim.state.now_ms - stage.last_start_ms))


@kernel
def measure_timing(sim: Simulation, job: Record) -> None:
    """Find each stage's `ready_in_ms` and the job's `done_in_ms`, in one pass from its sources down."""
    measure_paths(sim, job)
    job.done_in_ms = 0.0
    for row in rows_of(job):
        sim.stages[row].ready_in_ms = 0.0
    for position in range(job.end_stage - 1, job.first_stage - 1, -1):
        stage = sim.stages[job.first_stage + sim.stages[position].sinks_first]
        if is_finished(stage):
            continue
        done_in_ms = stage.ready_in_ms + (
            expected_tail_ms(sim, stage) if is_exhausted(stage) else stage.nominal_ms
        )
        job.done_in_ms = max(job.done_in_ms, done_in_ms)
        for stage_in_job in children_of(sim, stage):
            child = sim.stages[job.first_stage + stage_in_job]
            child.ready_in_ms = max(child.ready_in_ms, done_in_ms)


@inlined_kernel
def slack_ms(sim: Simulation, stage: Record) -> float:
    """How long a stage with unstarted tasks can be put off, once ready, without making its job later."""
    return max(0.0, sim.jobs[stage.job].done_in_ms - stage.ready_in_ms - stage.path_time_ms)


@inlined_kernel
def early_ms(sim: Simulation, stage: Record) -> float:
    """How long an executor that set out from another job now would idle before the stage is ready."""
    return max(0.0, stage.ready_in_ms - sim.state.moving_delay_ms)
