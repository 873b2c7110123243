"""Starting a task: its bookkeeping and its duration."""

from spark_env.jit import Record, inlined_kernel
from spark_env.randomness import substream
from spark_env.simulator.stages import cover
from spark_env.simulator.state import Simulation

_HALF_BITS = 31
_HALF_MASK = (1 << _HALF_BITS) - 1


@inlined_kernel
def begin_task(sim: Simulation, stage: Record, kind: int) -> int:
    """Start the stage's next task, and return the time at which it will end."""
    job, state = sim.jobs[stage.job], sim.state
    duration_ms = _draw_duration(sim, stage, kind, job.members)
    stage.started += 1
    cover(sim, stage, 1)
    job.unstarted_tasks -= 1
    job.unstarted_work_ms = max(0.0, job.unstarted_work_ms - stage.nominal_ms)
    state.busy_ms += duration_ms
    stage.last_start_ms, stage.last_start_kind = state.now_ms, kind
    stage.true_end_ms = max(stage.true_end_ms, state.now_ms + duration_ms)
    return state.now_ms + duration_ms


@inlined_kernel
def _draw_duration(sim: Simulation, stage: Record, kind: int, members: int) -> int:
    # The bits depend on (job, stage, task) alone, so every scheduler meets the same noise.
    bits = substream(stage.duration_seed, stage.started)
    level = sim.levels[_draw_level(sim, stage, kind, members, bits >> (_HALF_BITS + 1))]
    return sim.samples[level.first_sample + _below(level.samples, bits & _HALF_MASK)]


@inlined_kernel
def _draw_level(sim: Simulation, stage: Record, kind: int, members: int, bits: int) -> int:
    lowest, highest = stage.level_bounds[kind], stage.level_bounds[kind + 1] - 1
    upper = lowest
    while upper < highest and sim.levels[upper].executors < members:
        upper += 1
    if upper == lowest or sim.levels[upper].executors <= members:
        return upper
    low, high = sim.levels[upper - 1].executors, sim.levels[upper].executors
    upper_chances = high - members if sim.state.reference_mixing else members - low
    return upper - (_below(high - low, bits) >= upper_chances)


@inlined_kernel
def _below(bound: int, bits: int) -> int:
    return (bound * bits) >> _HALF_BITS
