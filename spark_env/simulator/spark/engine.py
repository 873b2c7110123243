"""Runs events in time order under Spark's rules, until a plan is needed."""

from spark_env.jit import at, inlined_kernel, kernel
from spark_env.simulator.events import pop_event
from spark_env.simulator.jobs import settle_job_time
from spark_env.simulator.spark.dynamic import allocate
from spark_env.simulator.spark.plans import needs_plan, open_plan
from spark_env.simulator.spark.queries import admit_query, submit
from spark_env.simulator.spark.slots import bill_slots, follow_slot_counts
from spark_env.simulator.spark.state import ARRIVAL, KIND_BITS, SUBMISSION, TASK_END, SparkSimulation
from spark_env.simulator.spark.tasks import finish_task, hand_out_slots
from spark_env.simulator.state import CUT_AT_HORIZON, EFFORT_BETWEEN_HEARTBEATS, FINISHED, NEVER, RUNNING
from spark_env.view.layout import NONE


@kernel
def advance(sim: SparkSimulation) -> bool:
    """Run up to the next decision. False means that the episode is over, or that a heartbeat is due."""
    state, engine = sim.visible.state, sim.engine
    while engine.status == RUNNING and engine.effort < EFFORT_BETWEEN_HEARTBEATS:
        if state.offer > 0:
            engine.effort += state.active_jobs
            return True
        engine.effort += 1
        if engine.next_arrival_ms <= state.now_ms:
            _admit_by_clock(sim)
        elif sim.driver.has_offer_due:
            _make_offer(sim)
        elif sim.spark.finished_queries == len(sim.queries):
            _stop(sim, min(sim.spark.last_completion_ms, engine.horizon_ms), FINISHED)
        else:
            _run_next_event(sim)
    return False


@kernel
def _admit_by_clock(sim: SparkSimulation) -> None:
    position = sim.spark.next_by_clock
    following = sim.spark.next_by_clock = sim.spark_fixed.queries[position].next_by_clock
    sim.engine.next_arrival_ms = NEVER if following == NONE else sim.fixed.arrivals[following].arrival_ms
    admit_query(sim, position)


@inlined_kernel
def _make_offer(sim: SparkSimulation) -> None:
    """Hand out the free slots. If that needs a plan, ask for one, and leave the offer due."""
    if sim.driver.free_slots > 0 and sim.driver.first_queued != NONE:
        if needs_plan(sim):
            open_plan(sim)
            return
        hand_out_slots(sim)
    sim.driver.has_offer_due = False
    if sim.spark_fixed.allocation.is_on:
        allocate(sim)


@inlined_kernel
def _run_next_event(sim: SparkSimulation) -> None:
    """Move the clock on. At one instant, arrivals by the clock come first, and allocation last."""
    state, engine = sim.visible.state, sim.engine
    event_ms = at(sim.events, 0).time_ms if engine.events > 0 else NEVER
    allocation_ms = min(sim.allocator.raise_ms, sim.allocator.due_ms)
    next_ms = min(engine.next_arrival_ms, event_ms, allocation_ms)
    if next_ms > engine.horizon_ms:
        _stop(sim, engine.horizon_ms, CUT_AT_HORIZON)
        return
    state.now_ms = next_ms
    if next_ms == engine.next_arrival_ms:
        return
    if next_ms < event_ms:
        allocate(sim)
        return
    kind, subject = at(sim.events, 0).subject & (1 << KIND_BITS) - 1, at(sim.events, 0).subject >> KIND_BITS
    pop_event(sim)
    if kind == TASK_END:
        finish_task(sim, subject)
    elif kind == SUBMISSION:
        submit(sim, subject)
    elif kind == ARRIVAL:
        admit_query(sim, subject)
    else:
        follow_slot_counts(sim)


@kernel
def _stop(sim: SparkSimulation, end_ms: int, status: int) -> None:
    sim.visible.state.now_ms, sim.engine.status = end_ms, status
    settle_job_time(sim)
    bill_slots(sim, 0)
