"""Plays many simulations in step with a user's network, so that each call of TensorFlow serves them all."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decima.policy.choice import TAPE_IS_FULL
from decima.policy.own_network.acting import KerasActor
from decima.policy.own_network.deciding import choose, show
from decima.policy.tape import MAX_TAPE_BYTES, Tape
from decima.policy.thinning import thinned
from decima.policy.weights import Policy
from spark_env.jit import entry_point
from spark_env.jit.heartbeat import beat
from spark_env.jit.shelves import Shelf, taken
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.drivers import join_outcomes, split_by_driver
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.simulator.lockstep import Lockstep
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import NO_ANSWER, step
from spark_env.support.errors import InputError
from spark_env.view.deciding import decide_at, decider_address
from spark_env.view.layout import Answer, read_only

SIMULATIONS_IN_STEP = 64
"""More would gain little. It is fixed, since the last bits of a logit can depend on the rest of its batch."""


def run_in_step(episodes: Sequence[Episode], policy: Policy, with_spans: int) -> list[Outcome]:
    """Run the episodes with the non-exploring policy, and record the spans of the first `with_spans`."""
    actor, drivers = KerasActor(policy), list(map(split_by_driver, episodes))
    outcomes: list[Outcome] = []
    unplayed = (
        start(driver.episode, record_spans=place < with_spans)
        for place, own in enumerate(drivers)
        for driver in own
    )
    while sims := list(islice(unplayed, SIMULATIONS_IN_STEP)):
        for _ in play_in_step(actor, sims, [0] * len(sims)):
            pass
        outcomes += map(outcome, sims)
    in_order = iter(outcomes)
    return [
        join_outcomes(episode, own, list(islice(in_order, len(own))))
        for episode, own in zip(episodes, drivers, strict=True)
    ]


def tapes_in_turn(
    actor: KerasActor,
    sims: Sequence[AnySimulation],
    seeds: Sequence[int],
    teachers: Sequence[Callable[[], Answer]],
) -> Iterator[tuple[int, Tape]]:
    """Play in step, and give the recorded decisions as if the simulations had been played one by one."""
    waiting: list[list[Tape]] = [[] for _ in sims]
    waiting_bytes = 0
    for shared in play_in_step(actor, sims, seeds, teachers):
        decisions = shared.decisions[: shared.used["decisions"]]
        for place in np.unique(decisions["simulation"][decisions["is_recorded"]]).tolist():
            own = thinned(shared, decisions["is_recorded"] & (decisions["simulation"] == place))
            if place == 0:  # Its turn has come already.
                yield place, own
                continue
            waiting[place].append(own)
            if (waiting_bytes := waiting_bytes + sum(array.nbytes for array in own)) > MAX_TAPE_BYTES:
                raise InputError(
                    f"one sequence's rollouts need over {MAX_TAPE_BYTES / 2**30:g} GB for this network; "
                    "give fewer --piece_jobs or --rollouts"
                )
    yield from ((place, own) for place, tapes in enumerate(waiting) for own in tapes)


def play_in_step(
    actor: KerasActor,
    sims: Sequence[AnySimulation],
    seeds: Sequence[int],
    teachers: Sequence[Callable[[], Answer]] = (),
) -> Iterator[Tape]:
    """Run to the ends, and yield the tape before each time that it is emptied.

    With `teachers`, the actor's own teacher must be RELAY, through which their answers reach the tape.
    """
    lockstep, views = Lockstep(sims), [read_only(sim.visible) for sim in sims]
    deciders = Shelf(
        [(view, actor.memory_for(view, seeds[place], place)) for place, view in enumerate(views)]
    )
    to_show, to_choose = (decider_address(half, sims[0].visible, deciders.like[1]) for half in (show, choose))
    running = np.flatnonzero([step(sim, NO_ANSWER) for sim in sims])
    while len(running):
        beat()
        since = actor.tape.used.copy()
        shown = running[: _decide_each(deciders.rows, deciders.like, to_show, running, lockstep.answers)]
        unshown = running[len(shown) :]
        if len(shown):
            actor.evaluate(since)
            for place in shown.tolist() if teachers else ():
                deciders.values[place][1].actor.teacher.parameters[:] = teachers[place]()
            _decide_each(deciders.rows, deciders.like, to_choose, shown, lockstep.answers)
            if ended := lockstep.step(shown):
                running = np.setdiff1d(running, ended)
        if len(unshown) or not (len(running) and actor.mode.record):
            yield (tape := actor.tape)
            actor.rewind(views[unshown[0]] if len(unshown) else None)
            if actor.tape is not tape:
                deciders = Shelf([(view, actor.on_this_tape(memory)) for view, memory in deciders.values])


@entry_point
def _decide_each(
    rows: NDArray[np.int64], like: Any, address: int, places: NDArray[np.intp], answers: NDArray[np.int64]
) -> int:
    """Call the function at this address for each in turn, and return how many came before a full tape."""
    for count, place in enumerate(places):
        view, memory = taken(rows, place, like)
        answer = decide_at(address, view, memory)
        if answer.executors == TAPE_IS_FULL.executors:
            return count
        answers[place, 0], answers[place, 1], answers[place, 2] = answer
    return len(places)
