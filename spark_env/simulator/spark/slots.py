"""Keeps the driver's slots: which are free, which come and go, and what they cost."""

from spark_env.jit import Record, at, inlined_kernel, kernel
from spark_env.simulator.events import push_event
from spark_env.simulator.spark.state import SLOT_CHANGE, SparkSimulation
from spark_env.view.layout import NONE
from spark_env.view.updates import resize


@inlined_kernel
def take_free(sim: SparkSimulation) -> int:
    """Take the slot that has been free the longest."""
    driver = sim.driver
    slot_id = driver.first_free
    driver.first_free = at(sim.executors, slot_id).next_waiting
    driver.free_slots -= 1
    return slot_id


@inlined_kernel
def put_free(sim: SparkSimulation, slot_id: int) -> None:
    """Put a slot last among the free ones."""
    driver = sim.driver
    if driver.free_slots == 0:
        driver.first_free = slot_id
    else:
        at(sim.executors, driver.last_free).next_waiting = slot_id
    driver.last_free = slot_id
    driver.free_slots += 1


@inlined_kernel
def give_back(sim: SparkSimulation, slot_id: int) -> None:
    """Free a slot whose task has ended, or let it go if the driver has too many."""
    if sim.driver.leaving_slots > 0:
        sim.driver.leaving_slots -= 1
        _put_spare(sim, slot_id)
    else:
        put_free(sim, slot_id)


@kernel
def follow_slot_counts(sim: SparkSimulation) -> None:
    """Give the driver the slots that it has by now, and come back at its next change."""
    driver, counts = sim.driver, sim.spark_fixed.slot_counts
    slots = driver.slots
    while driver.next_count < len(counts):
        count = counts[driver.next_count]
        if count.time_ms > sim.visible.state.now_ms:
            push_event(sim, count.time_ms, SLOT_CHANGE)
            break
        slots = count.slots
        driver.next_count += 1
    _add_slots(sim, slots - driver.slots)


@inlined_kernel
def _add_slots(sim: SparkSimulation, change: int) -> None:
    """Add slots, or remove them if `change` is negative. A busy one ends its task before it leaves."""
    driver = sim.driver
    for _ in range(change):
        if driver.leaving_slots > 0:
            driver.leaving_slots -= 1
        else:
            put_free(sim, _take_spare(sim))
    for _ in range(-change):
        if driver.free_slots > 0:
            _put_spare(sim, take_free(sim))
        else:
            driver.leaving_slots += 1
    bill_slots(sim, change)
    count_slots(sim, change)


@kernel
def count_slots(sim: SparkSimulation, change: int) -> None:
    """Tell the driver and the view that slots have come or gone, which calls for a new plan and an offer."""
    sim.driver.slots += change
    sim.driver.has_offer_due = sim.spark.plan_is_stale = True
    sim.engine.effort += abs(change)
    resize(sim.visible, max(1, sim.driver.slots))


@inlined_kernel
def bill_slots(sim: SparkSimulation, change: int) -> None:
    """Accrue slot-time up to now, then change the billed count."""
    spark, now_ms = sim.spark, sim.visible.state.now_ms
    spark.slot_ms += spark.billed_slots * float(now_ms - spark.slot_ms_until)
    spark.slot_ms_until = now_ms
    spark.billed_slots += change


@inlined_kernel
def renew(slot: Record) -> None:
    """Make a slot that joins the cluster forget its earlier stay."""
    slot.stage = slot.last_span = NONE


@inlined_kernel
def _take_spare(sim: SparkSimulation) -> int:
    driver = sim.driver
    slot_id = driver.first_spare
    if slot_id == NONE:
        slot_id = driver.slots_made
        driver.slots_made += 1
    else:
        driver.first_spare = sim.executors[slot_id].next_waiting
    renew(sim.executors[slot_id])
    return slot_id


@inlined_kernel
def _put_spare(sim: SparkSimulation, slot_id: int) -> None:
    sim.executors[slot_id].next_waiting, sim.driver.first_spare = sim.driver.first_spare, slot_id
