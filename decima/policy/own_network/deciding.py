"""A decision in two halves: `show` puts it on the tape, and `choose` reads the logits that were added.

Both use the compiled actor's own kernels. Its layers have no width here, so it writes features and no more.
"""

from typing import NamedTuple

import numpy as np

from decima.policy.actor_memory import ActorMemory
from decima.policy.choice import TAPE_IS_FULL, choose_count, choose_stage, open_decision
from decima.policy.dense import softmax_in_place
from decima.policy.embedding import embed
from decima.policy.heads import score_candidates, score_counts
from decima.policy.hindsight import CLUSTER_VALUE_SCALE, job_value_scale
from decima.policy.imitation import ask_teacher, nearest_candidate, nearest_count
from decima.policy.tape import MAX_COUNTS, Slots, has_room, slots_needed
from spark_env.jit import Record, inlined_kernel, kernel, record
from spark_env.view.deciding import answer_of
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs

SHOWN = record(
    simulation=np.int64,  # Its place among those that share the tape.
    decision=np.int64,
    first_job=np.int64,
    first_candidate=np.int64,
    end_candidate=np.int64,
    first_count=np.int64,
    end_count=np.int64,
)
_IS_SHOWN = Answer(NONE, 1)


class KerasMemory(NamedTuple):
    actor: ActorMemory
    shown: Record
    """Where its open decision is on the tape."""


@kernel
def slots_to_show(view: ClusterView) -> Slots:
    """Every candidate's counts are listed, so that one call of the network is enough."""
    stages, edges, jobs, _ = slots_needed(view)
    counts = view.state.candidates * min(MAX_COUNTS, view.state.offer) * len(view.classes)
    return Slots(stages, edges, jobs, counts)


@kernel
def show(view: ClusterView, memory: KerasMemory) -> Answer:
    """Put the open offer on the tape, with all of its stages, or give TAPE_IS_FULL."""
    actor, shown = memory
    tape, used = actor.tape, actor.tape.used
    if not has_room(tape, slots_to_show(view)):
        return TAPE_IS_FULL
    shown.decision, shown.first_job = used.decisions, used.jobs
    shown.first_candidate, shown.first_count = used.candidates, used.counts
    decision = tape.decisions[used.decisions]
    decision.simulation, decision.is_recorded = shown.simulation, open_decision(view, actor)
    for job_id in active_jobs(view):
        actor.jobs[job_id].dag = NONE
    embed(view, actor)
    for slot in range(shown.first_job, used.jobs):
        entry = tape.jobs[slot]
        summary, unit_ms = actor.features.jobs[entry.job], actor.options.critic_unit_ms
        entry.value_scale = job_value_scale(view, view.jobs[entry.job], summary, unit_ms)
    score_candidates(view, actor)
    for candidate in range(shown.first_candidate, used.candidates):
        score_counts(view, actor, candidate)
    shown.end_candidate, shown.end_count = used.candidates, used.counts
    used.decisions += 1
    used.has_whole_jobs = 1
    return _IS_SHOWN


@kernel
def choose(view: ClusterView, memory: KerasMemory) -> Answer:
    """Answer the offer that was shown, and record that answer, or the teacher's."""
    actor, shown = memory
    decision = actor.tape.decisions[shown.decision]
    answer = _own_answer(view, memory, decision)
    if decision.is_recorded:
        _scale_values(view, memory, decision)
        if actor.options.teacher:
            _record_teacher(view, memory, decision)
    return answer


@inlined_kernel
def _own_answer(view: ClusterView, memory: KerasMemory, decision: Record) -> Answer:
    actor, shown = memory
    tape, explores = actor.tape, actor.options.explore and decision.is_recorded
    candidates = shown.end_candidate - shown.first_candidate
    probabilities = actor.activations.stage_probabilities[: candidates + decision.may_hold_back]
    for option in range(len(probabilities)):
        is_candidate = option < candidates
        probabilities[option] = (
            tape.candidates[shown.first_candidate + option].logit if is_candidate else decision.logit
        )
    softmax_in_place(probabilities)
    option = choose_stage(view, actor, probabilities, candidates, explores)
    decision.probability, decision.candidate, decision.count = probabilities[option], NONE, NONE
    if option == candidates:
        return Answer(NONE, view.state.offer, NONE)
    decision.candidate = shown.first_candidate + option
    first, end = _counts_of(memory, decision.candidate)
    probabilities = actor.activations.count_probabilities[: end - first]
    for option in range(end - first):
        probabilities[option] = tape.counts[first + option].logit
    softmax_in_place(probabilities)
    option = choose_count(view, actor, tape.counts[first:end], probabilities, explores)
    decision.probability *= probabilities[option]
    decision.count, count = first + option, tape.counts[first + option]
    return answer_of(tape.candidates[decision.candidate].row, count.executors, count.exec_class)


@inlined_kernel
def _counts_of(memory: KerasMemory, candidate: int) -> tuple[int, int]:
    counts, first = memory.actor.tape.counts, memory.shown.first_count
    while counts[first].candidate != candidate:
        first += 1
    end = first
    while end < memory.shown.end_count and counts[end].candidate == candidate:
        end += 1
    return first, end


@inlined_kernel
def _scale_values(view: ClusterView, memory: KerasMemory, decision: Record) -> None:
    """Turn the network's terms into values in time units, as `critic.py` does with the built-in ones."""
    time_units = memory.actor.options.critic_unit_ms / view.state.time_unit_ms
    decision.value *= -time_units * CLUSTER_VALUE_SCALE
    for slot in range(memory.shown.first_job, memory.shown.first_job + view.state.active_jobs):
        entry = memory.actor.tape.jobs[slot]
        entry.value *= -time_units * entry.value_scale
        decision.value += entry.value


@inlined_kernel
def _record_teacher(view: ClusterView, memory: KerasMemory, decision: Record) -> None:
    actor, shown = memory
    taught = ask_teacher(view, actor, decision)
    if taught.row != NONE:
        decision.candidate = nearest_candidate(
            view, actor, taught.row, range(shown.first_candidate, shown.end_candidate)
        )
        counts = range(*_counts_of(memory, decision.candidate))
        decision.count = nearest_count(view, actor, taught, decision.candidate, counts)
    elif decision.may_hold_back:
        decision.candidate = decision.count = NONE
