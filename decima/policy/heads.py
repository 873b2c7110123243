"""The actor's outputs: probabilities of stages and counts, and the critic's value. `network.py` is its twin.

Only legal options get a slot, so there is nothing to mask.
"""

from decima.policy.class_features import candidate_fit, count_fit
from decima.policy.dense import add_scaled, clear, dense, output, softmax_in_place, store, store_at_end
from decima.policy.features import count_features
from decima.policy.hindsight import CLUSTER_VALUE_SCALE, coming_arrivals, job_hindsight, job_value_scale
from decima.policy.tape import (
    COUNT_CONTEXT,
    HIDDEN,
    MEAN_JOB,
    SECOND_HIDDEN,
    SUMMARY,
    Activations,
    Memory,
    Tape,
)
from decima.policy.timing_features import candidate_timing
from decima.policy.weights import Floats, Layers
from spark_env.jit import inlined_kernel, kernel
from spark_env.simulator.classes import best_fit, includes, open_classes
from spark_env.simulator.stages import active_jobs, rows_of
from spark_env.simulator.state import Simulation


@inlined_kernel
def score_candidates(
    sim: Simulation, layers: Layers, tape: Tape, found: Activations, memory: Memory, summary: Floats
) -> int:
    """Fill `found.probabilities` with the candidates' and then holding back's. Return how many there are."""
    first, second = found.scratch[HIDDEN], found.scratch[SECOND_HIDDEN]
    job_slot, options = tape.used.jobs - sim.state.active_jobs, 0
    for job_id in active_jobs(sim):
        for row in rows_of(sim.jobs[job_id]):
            if sim.stages[row].candidate:
                candidate, features = (
                    tape.candidates[tape.used.candidates],
                    tape.candidate_features[tape.used.candidates],
                )
                tape.used.candidates += 1
                candidate.row, candidate.stage, candidate.job = row, memory.stage_slots[row], job_slot
                if memory.abilities.stage_timing:
                    store(features, candidate_timing(sim, sim.stages[row]))
                if memory.abilities.class_choice:
                    store_at_end(features, candidate_fit(sim, row))
                inputs = (found.stages[candidate.stage], found.jobs[job_slot], summary, features)
                dense(layers.candidate_input, inputs, first)
                dense(layers.candidate_hidden, (first,), second)
                found.probabilities[options] = output(layers.candidate_logit, second)
                options += 1
        job_slot += 1
    if tape.decisions[tape.used.decisions].may_hold_back:
        found.probabilities[options] = output(layers.hold_back_logit, summary)
        options += 1
    softmax_in_place(found.probabilities[:options])
    return options


@kernel
def score_counts(
    sim: Simulation, layers: Layers, tape: Tape, found: Activations, memory: Memory, candidate_slot: int
) -> int:
    """Fill `found.probabilities` with those of the candidate's (class, count) pairs. Return their number."""
    first, second, context = found.scratch[HIDDEN], found.scratch[SECOND_HIDDEN], found.scratch[COUNT_CONTEXT]
    candidate, own = tape.candidates[candidate_slot], tape.candidate_features[candidate_slot]
    inputs = (found.stages[candidate.stage], found.jobs[candidate.job], found.scratch[SUMMARY], own)
    dense(layers.count_context, inputs, context)
    stage, can, options = sim.stages[candidate.row], memory.abilities, 0
    classes = open_classes(sim, stage) if can.class_choice else 1 << best_fit(sim, candidate.row)
    for exec_class in range(len(sim.classes)):
        executors, most = 0, min(sim.classes[exec_class].offered, stage.uncovered)
        while includes(classes, exec_class) and executors < most:
            # Every count up to 8, then steps of a quarter, so that a large cluster costs few more options.
            executors = min(most, executors + max(1, executors // 4)) if can.parallelism_control else most
            count, features = tape.counts[tape.used.counts], tape.count_features[tape.used.counts]
            tape.used.counts += 1
            count.decision, count.executors, count.exec_class = tape.used.decisions, executors, exec_class
            store(features, count_features(sim, stage, executors, most))
            if can.class_choice:
                store_at_end(
                    features, count_fit(sim, candidate.row, exec_class, executors, memory.class_backlog_ms)
                )
            dense(layers.count_input, (context, features), first)
            dense(layers.count_hidden, (first,), second)
            found.probabilities[options] = output(layers.count_logit, second)
            options += 1
    softmax_in_place(found.probabilities[:options])
    return options


@inlined_kernel
def estimate_value(sim: Simulation, layers: Layers, tape: Tape, found: Activations, memory: Memory) -> float:
    """The return to come, in time units: a sum over the jobs in the system and a term for the rest."""
    mean_job, cluster, hidden = (
        found.critic_scratch[MEAN_JOB],
        found.critic_scratch[SUMMARY],
        found.critic_scratch[HIDDEN],
    )
    decision, first_slot = tape.used.decisions, tape.used.jobs - sim.state.active_jobs
    clear(mean_job)
    for slot in range(first_slot, tape.used.jobs):
        entry, hindsight, embedding = tape.jobs[slot], tape.job_hindsight[slot], found.critic_jobs[slot]
        entry.value_scale = job_value_scale(sim, sim.jobs[entry.job], memory.jobs[entry.job])
        store(hindsight, job_hindsight(sim, sim.jobs[entry.job]))
        dense(
            layers.critic_job_input,
            (found.views[entry.view_slot], tape.job_features[slot], hindsight),
            embedding,
        )
        add_scaled(mean_job, embedding, 1.0 / sim.state.active_jobs)
    coming = tape.coming_arrivals[decision]
    store(coming, coming_arrivals(sim))
    dense(layers.critic_cluster, (mean_job, tape.cluster_features[decision], coming), cluster)
    value = -CLUSTER_VALUE_SCALE * output(layers.critic_cluster_value, cluster)
    for slot in range(first_slot, tape.used.jobs):
        dense(layers.critic_job_hidden, (found.critic_jobs[slot], cluster), hidden)
        tape.jobs[slot].value = -tape.jobs[slot].value_scale * output(layers.critic_job_value, hidden)
        value += tape.jobs[slot].value
    return value
