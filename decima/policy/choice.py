"""From the actor's probabilities to one answer, which goes on the tape unless the teacher's does."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.dense import likeliest, quantile
from decima.policy.heads import score_candidates, score_counts
from decima.policy.tape import Activations, Memory, Tape
from decima.policy.weights import Floats, Layers
from spark_env.heuristics.shortest_first import SrptNumbers, just_in_time, srpt
from spark_env.jit import Records, inlined_kernel
from spark_env.randomness import uniform
from spark_env.simulator.classes import best_fit
from spark_env.simulator.state import NONE, Simulation

_STAGE_DRAW, _COUNT_DRAW, _TEACHER_DRAW, _DRAWS = range(4)


class Conduct(NamedTuple):
    """How the actor behaves. By default it takes the likeliest stage and the median count."""

    explore: bool = False
    estimate_values: bool = False
    record_teacher: bool = False
    """Act as usual, but put the teacher's choices on the tape."""
    teacher: SrptNumbers = SrptNumbers()
    teacher_holds_back: float = 0.0
    advise: bool = False
    """Put one decision on the tape, and leave the offer open."""


@inlined_kernel
def decide(
    sim: Simulation,
    layers: Layers,
    tape: Tape,
    found: Activations,
    memory: Memory,
    conduct: Conduct,
    summary: Floats,
) -> tuple[int, int, int]:
    state, decision = sim.state, tape.decisions[tape.used.decisions]
    first_candidate, first_count = tape.used.candidates, tape.used.counts
    options = score_candidates(sim, layers, tape, found, memory, summary)
    option = _choose_option(sim, found, options, conduct.explore)
    decision.probability, decision.candidate, decision.count = found.probabilities[option], NONE, NONE
    row, executors, exec_class = NONE, state.offer, 0
    if option < state.candidates:
        decision.candidate = first_candidate + option
        counts = score_counts(sim, layers, tape, found, memory, decision.candidate)
        if conduct.explore:
            option = quantile(found.probabilities[:counts], _draw(sim, _COUNT_DRAW))
        else:
            option = _median_of_likeliest_class(
                tape.counts[first_count : tape.used.counts], found.probabilities
            )
        decision.probability *= found.probabilities[option]
        decision.count = first_count + option
        count = tape.counts[decision.count]
        row, executors, exec_class = (
            tape.candidates[decision.candidate].row,
            count.executors,
            count.exec_class,
        )
    if conduct.record_teacher:
        tape.used.counts = first_count
        _record_teacher(sim, layers, tape, found, memory, conduct)
    return row, executors, exec_class


@inlined_kernel
def _median_of_likeliest_class(counts: Records, probabilities: NDArray[np.float64]) -> int:
    best_first = best_end = first = 0
    best_total = total = 0.0
    for end in range(1, len(counts) + 1):
        total += probabilities[end - 1]
        if end == len(counts) or counts[end].exec_class != counts[first].exec_class:
            if total > best_total:
                best_first, best_end, best_total = first, end, total
            first, total = end, 0.0
    return best_first + quantile(probabilities[best_first:best_end], 0.5 * best_total)


@inlined_kernel
def _choose_option(sim: Simulation, found: Activations, options: int, explore: bool) -> int:
    if explore:
        return quantile(found.probabilities[:options], _draw(sim, _STAGE_DRAW))
    # Similar candidates split their probability, so holding back has to beat all of them together.
    if options > sim.state.candidates and found.probabilities[options - 1] > 0.5:
        return options - 1
    return likeliest(found.probabilities[: sim.state.candidates])


@inlined_kernel
def _record_teacher(
    sim: Simulation, layers: Layers, tape: Tape, found: Activations, memory: Memory, conduct: Conduct
) -> None:
    used, decision = tape.used, tape.decisions[tape.used.decisions]
    decision.candidate = decision.count = NONE
    # By default the teacher never holds back, and a pupil that never does would not discover its use.
    if decision.may_hold_back and _draw(sim, _TEACHER_DRAW) < conduct.teacher_holds_back:
        return
    if memory.abilities.stage_timing:
        row, executors = just_in_time(sim, conduct.teacher, decision.may_hold_back)
    else:
        row, executors = srpt(sim, conduct.teacher)
    if row == NONE:
        return
    decision.candidate, decision.count = used.candidates - 1, used.counts
    while tape.candidates[decision.candidate].row != row:
        decision.candidate -= 1
    score_counts(sim, layers, tape, found, memory, decision.candidate)
    least_gap = len(sim.executors)
    for slot in range(decision.count, used.counts):
        gap = abs(tape.counts[slot].executors - executors)
        if tape.counts[slot].exec_class == best_fit(sim, row) and gap <= least_gap:
            decision.count, least_gap = slot, gap


@inlined_kernel
def _draw(sim: Simulation, purpose: int) -> float:
    return uniform(sim.state.action_seed, _DRAWS * sim.state.decisions + purpose)
