"""Jobs enter and leave the system in the same way under either rule set."""

from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.jit.copying import copy_record
from spark_env.jit.random_numbers import substream
from spark_env.simulator.state import AnySimulation
from spark_env.view.stages import rows_of
from spark_env.view.updates import admit_job, end_job


@kernel
def admit(sim: AnySimulation, position: int) -> int:
    """Take in one of the episode's arrivals, and return its id in the view."""
    settle_job_time(sim)
    fixed, job_id = sim.fixed, sim.visible.state.arrived_jobs
    admit_job(sim.visible, fixed.arrivals[position], fixed.stage_templates)
    job = sim.visible.jobs[job_id]
    job.arrival_ms = sim.visible.state.now_ms  # A script's query arrives whenever the one before it lets it.
    seed_stages(sim, job, fixed.arrivals[position].first_stage, position)
    return job_id


@inlined_kernel
def seed_stages(sim: AnySimulation, job: Record, first_template: int, job_number: int) -> None:
    """Make the hidden state of the job's stages anew, each with its own seed for task times."""
    job_seed = substream(sim.engine.duration_seed, job_number)
    for row in rows_of(job):
        stage_in_job = row - job.first_stage
        copy_record(sim.hidden_state[row], sim.fixed.hidden_templates[first_template + stage_in_job])
        sim.hidden_state[row].duration_seed = substream(job_seed, stage_in_job)


@inlined_kernel
def finish(sim: AnySimulation, job_id: int) -> None:
    """Take a job whose stages have all finished out of the system."""
    settle_job_time(sim)
    end_job(sim.visible, job_id)
    sim.engine.finished_jobs += 1


@inlined_kernel
def settle_job_time(sim: AnySimulation) -> None:
    """Bring `engine.job_ms` up to the present."""
    state, engine = sim.visible.state, sim.engine
    engine.job_ms += state.active_jobs * float(state.now_ms - engine.job_ms_until)
    engine.job_ms_until = state.now_ms
