"""The binary heap of task ends and travel ends, ordered by time and then by creation."""

from spark_env.jit import Record, inlined_kernel
from spark_env.simulator.state import Simulation


@inlined_kernel
def push_event(sim: Simulation, time_ms: int, executor_id: int) -> None:
    slot = sim.state.events
    sim.state.events += 1
    # The new event is the youngest, so it passes only those that are strictly later.
    while slot > 0 and sim.events[(slot - 1) // 2].time_ms > time_ms:
        sim.events[slot] = sim.events[(slot - 1) // 2]
        slot = (slot - 1) // 2
    _write(sim.events[slot], time_ms, _next_creation(sim), executor_id)


@inlined_kernel
def pop_event(sim: Simulation) -> None:
    sim.state.events -= 1
    last = sim.events[sim.state.events]
    _sink_from_top(sim, last.time_ms, last.created, last.executor)


@inlined_kernel
def replace_event(sim: Simulation, time_ms: int, executor_id: int) -> None:
    """A pop and a push in one pass."""
    _sink_from_top(sim, time_ms, _next_creation(sim), executor_id)


@inlined_kernel
def _sink_from_top(sim: Simulation, time_ms: int, created: int, executor_id: int) -> None:
    events, size = sim.events, sim.state.events
    slot, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _is_before(events[child + 1], events[child].time_ms, events[child].created)
        if not _is_before(events[child], time_ms, created):
            break
        events[slot] = events[child]
        slot, child = child, 2 * child + 1
    _write(events[slot], time_ms, created, executor_id)


@inlined_kernel
def _is_before(event: Record, time_ms: int, created: int) -> bool:
    # Creation breaks ties without a branch, which the processor could not predict.
    return event.time_ms < time_ms + (event.created < created)


@inlined_kernel
def _next_creation(sim: Simulation) -> int:
    sim.state.events_created += 1
    return sim.state.events_created


@inlined_kernel
def _write(event: Record, time_ms: int, created: int, executor_id: int) -> None:
    event.time_ms, event.created, event.executor = time_ms, created, executor_id
