"""Records each executor's unbroken runs of one job's tasks, for Gantt charts, or else each task."""

from spark_env.jit import kernel
from spark_env.simulator.state import AnySimulation
from spark_env.view.layout import NONE


@kernel
def record_span(sim: AnySimulation, executor_id: int) -> None:
    """Record the executor's time up to the task that it has just ended. `spans` must have room."""
    executor = sim.executors[executor_id]
    start_ms = executor.on_stage_since_ms
    if executor.last_span != NONE:
        last = sim.spans[executor.last_span]
        if not sim.fixed.options.records_tasks and last.job == executor.job and last.end_ms == start_ms:
            last.end_ms = sim.visible.state.now_ms
            return
        start_ms = max(start_ms, last.end_ms)
    span, executor.last_span = sim.spans[sim.engine.spans], sim.engine.spans
    span.executor, span.job, span.row = executor_id, executor.job, executor.stage
    span.start_ms, span.end_ms = start_ms, sim.visible.state.now_ms
    sim.engine.spans += 1
