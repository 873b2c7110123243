"""The policy as a scheduler: from a view to one answer, which goes on the tape unless the teacher's does."""

import numpy as np
from numpy.typing import NDArray

from decima.policy.actor_memory import COUNT_DRAW, EXPLORE_DRAW, STAGE_DRAW, ActorMemory, draw
from decima.policy.dense import likeliest, quantile
from decima.policy.embedding import embed
from decima.policy.heads import score_candidates, score_counts
from decima.policy.imitation import ask_teacher, nearest_candidate, nearest_count
from decima.policy.tape import has_room, slots_needed
from spark_env.jit import Records, inlined_kernel, kernel
from spark_env.view.candidates import no_job_is_starved
from spark_env.view.deciding import answer_of
from spark_env.view.layout import NONE, Answer, ClusterView

TAPE_IS_FULL = Answer(NONE, 0)
"""Given in place of an answer. The caller makes room and asks again."""


@kernel
def decide(view: ClusterView, memory: ActorMemory) -> Answer:
    """Answer the open offer, or give TAPE_IS_FULL."""
    tape, used = memory.tape, memory.tape.used
    if not memory.options.record:  # Only the embeddings are worth keeping.
        used.edges = used.members = used.jobs = used.candidates = used.counts = used.decisions = 0
    if not has_room(tape, slots_needed(view)):
        return TAPE_IS_FULL
    first_job, first_candidate, first_count = used.jobs, used.candidates, used.counts
    may_explore = open_decision(view, memory)
    embed(view, memory)
    answer = _choose(view, memory, memory.options.explore and may_explore)
    if not may_explore:
        used.jobs, used.candidates, used.counts = first_job, first_candidate, first_count
        return answer
    if memory.options.teacher:
        _record_teacher(view, memory, first_candidate, first_count)
    used.decisions += 1
    return answer


@inlined_kernel
def open_decision(view: ClusterView, memory: ActorMemory) -> bool:
    """Begin the tape's next decision, and say whether it may explore and is recorded.

    The first always is, so that no rollout is empty.
    """
    decision = memory.tape.decisions[memory.tape.used.decisions]
    decision.time_ms, decision.value = view.state.now_ms, 0.0
    decision.may_hold_back = memory.options.hold_back and no_job_is_starved(view)
    is_first = memory.features.history.jobs_seen == 0
    return is_first or draw(view, memory, EXPLORE_DRAW) < memory.options.explore_chance


@inlined_kernel
def _choose(view: ClusterView, memory: ActorMemory, explores: bool) -> Answer:
    """Choose a stage, and then its class and count."""
    tape, probabilities = memory.tape, memory.activations.stage_probabilities
    decision = tape.decisions[tape.used.decisions]
    first_candidate, first_count = tape.used.candidates, tape.used.counts
    options = score_candidates(view, memory)
    candidates = tape.used.candidates - first_candidate
    option = choose_stage(view, memory, probabilities[:options], candidates, explores)
    decision.probability, decision.candidate, decision.count = probabilities[option], NONE, NONE
    if option == candidates:
        return Answer(NONE, view.state.offer, NONE)
    decision.candidate = first_candidate + option
    counts = score_counts(view, memory, decision.candidate)
    probabilities = memory.activations.count_probabilities[:counts]
    option = choose_count(view, memory, tape.counts[first_count : tape.used.counts], probabilities, explores)
    decision.probability *= probabilities[option]
    decision.count = first_count + option
    count = tape.counts[decision.count]
    return answer_of(tape.candidates[decision.candidate].row, count.executors, count.exec_class)


@inlined_kernel
def choose_stage(
    view: ClusterView,
    memory: ActorMemory,
    probabilities: NDArray[np.float64],
    candidates: int,
    explores: bool,
) -> int:
    """The chosen candidate's position. One beyond the last stands for holding back."""
    if explores:
        return quantile(probabilities, draw(view, memory, STAGE_DRAW))
    # Similar candidates split their probability, so holding back has to beat all of them together.
    if len(probabilities) > candidates and probabilities[candidates] > 0.5:
        return candidates
    return likeliest(probabilities[:candidates])


@inlined_kernel
def choose_count(
    view: ClusterView,
    memory: ActorMemory,
    counts: Records,
    probabilities: NDArray[np.float64],
    explores: bool,
) -> int:
    if explores:
        return quantile(probabilities, draw(view, memory, COUNT_DRAW))
    return _median_of_likeliest_class(counts, probabilities)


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
def _record_teacher(view: ClusterView, memory: ActorMemory, first_candidate: int, first_count: int) -> None:
    """Put the teacher's answer on the tape in place of the policy's, or the nearest that the policy has."""
    used, decision = memory.tape.used, memory.tape.decisions[memory.tape.used.decisions]
    taught = ask_teacher(view, memory, decision)
    if taught.row == NONE and not decision.may_hold_back:
        return  # The policy's own choice stays, from which it learns nothing on average.
    used.counts, decision.candidate, decision.count = first_count, NONE, NONE
    if taught.row != NONE:
        decision.candidate = nearest_candidate(
            view, memory, taught.row, range(first_candidate, used.candidates)
        )
        score_counts(view, memory, decision.candidate)
        decision.count = nearest_count(
            view, memory, taught, decision.candidate, range(first_count, used.counts)
        )
