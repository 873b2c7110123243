"""The actor's probabilities of stages and of counts. `network.py` is its twin.

Only legal options get a slot, so there is nothing to mask.
"""

from decima.policy.actor_memory import ActorMemory
from decima.policy.dense import dense, output, softmax_in_place
from decima.policy.features.block import Count
from decima.policy.features.memory import shortlist_of
from decima.policy.features.registry import write_candidate_features, write_count_features
from decima.policy.tape import COUNT_CONTEXT, HIDDEN, SECOND_HIDDEN, SUMMARY
from spark_env.jit import inlined_kernel
from spark_env.view.classes import best_fit, includes, open_classes
from spark_env.view.layout import ClusterView
from spark_env.view.stages import active_jobs


@inlined_kernel
def score_candidates(view: ClusterView, memory: ActorMemory) -> int:
    """Fill in the probabilities of the candidates and then of holding back. Return how many there are."""
    layers, tape, activations = memory.layers, memory.tape, memory.activations
    scratch = activations.scratch
    first, second, summary = scratch[HIDDEN], scratch[SECOND_HIDDEN], scratch[SUMMARY]
    job_slot, options = tape.used.jobs - view.state.active_jobs, 0
    for job_id in active_jobs(view):
        for row in shortlist_of(view, memory.features, job_id):
            slot = tape.used.candidates
            tape.used.candidates += 1
            candidate, features = tape.candidates[slot], tape.candidate_features[slot]
            candidate.row, candidate.stage, candidate.job = row, memory.stage_slots[row], job_slot
            write_candidate_features(features, view, memory.features, view.stages[row])
            inputs = (activations.stages[candidate.stage], activations.jobs[job_slot], summary, features)
            dense(layers.candidate_input, inputs, first)
            dense(layers.candidate_hidden, (first,), second)
            activations.stage_probabilities[options] = output(layers.candidate_logit, second)
            options += 1
        job_slot += 1
    if tape.decisions[tape.used.decisions].may_hold_back:
        activations.stage_probabilities[options] = output(layers.hold_back_logit, summary)
        options += 1
    softmax_in_place(activations.stage_probabilities[:options])
    return options


@inlined_kernel
def score_counts(view: ClusterView, memory: ActorMemory, candidate_slot: int) -> int:
    """Fill in the probabilities of the candidate's (class, count) pairs. Return how many there are."""
    layers, tape, activations = memory.layers, memory.tape, memory.activations
    scratch = activations.scratch
    first, second, context = scratch[HIDDEN], scratch[SECOND_HIDDEN], scratch[COUNT_CONTEXT]
    candidate, features = tape.candidates[candidate_slot], tape.candidate_features[candidate_slot]
    summary = scratch[SUMMARY]
    inputs = (activations.stages[candidate.stage], activations.jobs[candidate.job], summary, features)
    dense(layers.count_context, inputs, context)
    stage, may, options = view.stages[candidate.row], memory.options, 0
    classes = open_classes(view, stage) if may.class_choice else 1 << best_fit(view, candidate.row)
    for exec_class in range(len(view.classes)):
        executors, most = 0, min(view.classes[exec_class].offered, stage.uncovered)
        while includes(classes, exec_class) and executors < most:
            # Every count up to 8, then steps of a quarter, so that a large cluster costs few more options.
            executors = min(most, executors + max(1, executors // 4)) if may.parallelism_control else most
            count, features = tape.counts[tape.used.counts], tape.count_features[tape.used.counts]
            tape.used.counts += 1
            count.decision, count.candidate = tape.used.decisions, candidate_slot
            count.executors, count.exec_class = executors, exec_class
            write_count_features(features, view, memory.features, Count(stage, exec_class, executors, most))
            dense(layers.count_input, (context, features), first)
            dense(layers.count_hidden, (first,), second)
            activations.count_probabilities[options] = output(layers.count_logit, second)
            options += 1
    softmax_in_place(activations.count_probabilities[:options])
    return options
