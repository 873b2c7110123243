"""The binary heap of events, ordered by time and then by creation."""

from spark_env.jit import Record, at, inlined_kernel
from spark_env.simulator.state import AnySimulation


@inlined_kernel
def push_event(sim: AnySimulation, time_ms: int, subject: int) -> None:
    insert_event(sim, time_ms, _next_creation(sim), subject)


@inlined_kernel
def insert_event(sim: AnySimulation, time_ms: int, created: int, subject: int) -> None:
    """Add an event of any age. Events come out in the same order, whatever order they were added in."""
    slot = sim.engine.events
    sim.engine.events += 1
    while slot > 0 and not _is_before(at(sim.events, (slot - 1) // 2), time_ms, created):
        _copy(at(sim.events, slot), at(sim.events, (slot - 1) // 2))
        slot = (slot - 1) // 2
    _write(at(sim.events, slot), time_ms, created, subject)


@inlined_kernel
def pop_event(sim: AnySimulation) -> None:
    """Remove the earliest event, which is `sim.events[0]`."""
    sim.engine.events -= 1
    last = sim.events[sim.engine.events]
    _sink_from_top(sim, last.time_ms, last.created, last.subject)


@inlined_kernel
def replace_event(sim: AnySimulation, time_ms: int, subject: int) -> None:
    """Remove the earliest event and add another, in one pass."""
    _sink_from_top(sim, time_ms, _next_creation(sim), subject)


@inlined_kernel
def _sink_from_top(sim: AnySimulation, time_ms: int, created: int, subject: int) -> None:
    slot, child, size = 0, 1, sim.engine.events
    while child < size:
        if child + 1 < size:
            child += _is_before(
                at(sim.events, child + 1), at(sim.events, child).time_ms, at(sim.events, child).created
            )
        if not _is_before(at(sim.events, child), time_ms, created):
            break
        _copy(at(sim.events, slot), at(sim.events, child))
        slot, child = child, 2 * child + 1
    _write(at(sim.events, slot), time_ms, created, subject)


@inlined_kernel
def _is_before(event: Record, time_ms: int, created: int) -> bool:
    # Creation breaks ties without a branch, which the processor could not predict.
    return event.time_ms < time_ms + (event.created < created)


@inlined_kernel
def _next_creation(sim: AnySimulation) -> int:
    sim.engine.events_created += 1
    return sim.engine.events_created


@inlined_kernel
def _copy(event: Record, source: Record) -> None:
    # Assigning a whole record would copy it byte by byte.
    _write(event, source.time_ms, source.created, source.subject)


@inlined_kernel
def _write(event: Record, time_ms: int, created: int, subject: int) -> None:
    event.time_ms, event.created, event.subject = time_ms, created, subject
