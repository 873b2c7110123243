"""The policy as a scheduler: from a view to one answer, which goes on the tape unless the teacher's does."""

import numpy as np
from numpy.typing import NDArray

from decima.policy.actor_memory import ActorMemory
from decima.policy.dense import likeliest, quantile
from decima.policy.embedding import embed
from decima.policy.heads import score_candidates, score_counts
from decima.policy.tape import has_room, slots_needed
from spark_env.jit import Records, inlined_kernel, kernel
from spark_env.jit.random_numbers import uniform
from spark_env.view.candidates import no_job_is_starved
from spark_env.view.classes import best_fit
from spark_env.view.deciding import answer_of, decide_at
from spark_env.view.layout import NONE, Answer, ClusterView

TAPE_IS_FULL = Answer(NONE, 0)
"""Given in place of an answer. The caller makes room and asks again."""
_STAGE_DRAW, _COUNT_DRAW, _TEACHER_DRAW, _DRAWS = range(4)
_EXPLORE_DRAW = _TEACHER_DRAW  # A pupil explores at every decision, so no episode needs both.


@kernel
def decide(view: ClusterView, memory: ActorMemory) -> Answer:
    """Answer the open offer, or give TAPE_IS_FULL."""
    tape, used = memory.tape, memory.tape.used
    if not memory.options.record:  # Only the embeddings are worth keeping.
        used.edges = used.members = used.jobs = used.candidates = used.counts = used.decisions = 0
    if not has_room(tape, slots_needed(view)):
        return TAPE_IS_FULL
    decision = tape.decisions[used.decisions]
    first_job, first_candidate, first_count = used.jobs, used.candidates, used.counts
    may_explore = _may_explore(view, memory)
    decision.time_ms, decision.value = view.state.now_ms, 0.0
    decision.may_hold_back = memory.options.hold_back and no_job_is_starved(view)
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
def _may_explore(view: ClusterView, memory: ActorMemory) -> bool:
    """Whether the decision may explore, and goes on the tape. The first does, so that no rollout is empty."""
    is_first = memory.features.history.jobs_seen == 0
    return is_first or _draw(view, memory, _EXPLORE_DRAW) < memory.options.explore_chance


@inlined_kernel
def _choose(view: ClusterView, memory: ActorMemory, explores: bool) -> Answer:
    """Choose a stage, and then its class and count."""
    tape, probabilities = memory.tape, memory.activations.stage_probabilities
    decision = tape.decisions[tape.used.decisions]
    first_candidate, first_count = tape.used.candidates, tape.used.counts
    options = score_candidates(view, memory)
    candidates = tape.used.candidates - first_candidate
    option = _choose_stage(view, memory, probabilities[:options], candidates, explores)
    decision.probability, decision.candidate, decision.count = probabilities[option], NONE, NONE
    if option == candidates:
        return Answer(NONE, view.state.offer, NONE)
    decision.candidate = first_candidate + option
    counts = score_counts(view, memory, decision.candidate)
    probabilities = memory.activations.count_probabilities
    if explores:
        option = quantile(probabilities[:counts], _draw(view, memory, _COUNT_DRAW))
    else:
        option = _median_of_likeliest_class(tape.counts[first_count : tape.used.counts], probabilities)
    decision.probability *= probabilities[option]
    decision.count = first_count + option
    count = tape.counts[decision.count]
    return answer_of(tape.candidates[decision.candidate].row, count.executors, count.exec_class)


@inlined_kernel
def _choose_stage(
    view: ClusterView,
    memory: ActorMemory,
    probabilities: NDArray[np.float64],
    candidates: int,
    explores: bool,
) -> int:
    """The chosen candidate's position. One beyond the last stands for holding back."""
    if explores:
        return quantile(probabilities, _draw(view, memory, _STAGE_DRAW))
    # Similar candidates split their probability, so holding back has to beat all of them together.
    if len(probabilities) > candidates and probabilities[candidates] > 0.5:
        return candidates
    return likeliest(probabilities[:candidates])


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
    tape, used = memory.tape, memory.tape.used
    decision = tape.decisions[used.decisions]
    memory.teacher.options.may_decline = decision.may_hold_back
    row, executors, exec_class = decide_at(memory.options.teacher, view, memory.teacher)
    if row == NONE and not decision.may_hold_back:
        return  # The policy's own choice stays, from which it learns nothing on average.
    used.counts, decision.candidate, decision.count = first_count, NONE, NONE
    # Most teachers never hold back, and a pupil that never does would not discover its use.
    tries_holding_back = _draw(view, memory, _TEACHER_DRAW) < memory.options.teacher_holds_back
    if row == NONE or (decision.may_hold_back and tries_holding_back):
        return
    # The best of the job's shortlist stands in for a stage that is not on it.
    for slot in range(first_candidate, used.candidates):
        listed = view.stages[tape.candidates[slot].row]
        if listed.row == row or (listed.job == view.stages[row].job and decision.candidate == NONE):
            decision.candidate = slot
    listed_row = tape.candidates[decision.candidate].row
    if exec_class == NONE or listed_row != row or not memory.options.class_choice:
        exec_class = best_fit(view, listed_row)
    score_counts(view, memory, decision.candidate)
    least_gap = view.state.executors
    for slot in range(first_count, used.counts):
        gap = abs(tape.counts[slot].executors - min(executors, view.state.offer))
        if tape.counts[slot].exec_class == exec_class and gap <= least_gap:
            decision.count, least_gap = slot, gap


@inlined_kernel
def _draw(view: ClusterView, memory: ActorMemory, purpose: int) -> float:
    return uniform(memory.options.seed, _DRAWS * view.state.decisions + purpose)
