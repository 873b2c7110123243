"""The compiled critic, which is used only in training. `network.py` is its twin."""

from decima.policy.actor_memory import ActorMemory
from decima.policy.dense import add_scaled, clear, dense, output, store
from decima.policy.hindsight import CLUSTER_VALUE_SCALE, coming_arrivals, job_hindsight, job_value_scale
from decima.policy.tape import HIDDEN, MEAN_JOB, SUMMARY
from spark_env.jit import Records, inlined_kernel
from spark_env.view.layout import ClusterView


@inlined_kernel
def estimate_value(view: ClusterView, memory: ActorMemory, arrivals: Records, hidden_state: Records) -> None:
    """Give the tape's last decision its value in time units: a term for each job, and one for the rest."""
    layers, tape, activations = memory.layers, memory.tape, memory.activations
    scratch, unit_ms = activations.critic_scratch, memory.options.critic_unit_ms
    mean_job, cluster, hidden = scratch[MEAN_JOB], scratch[SUMMARY], scratch[HIDDEN]
    decision = tape.used.decisions - 1
    job_slots = range(tape.used.jobs - view.state.active_jobs, tape.used.jobs)
    clear(mean_job)
    for slot in job_slots:
        entry, hindsight, embedding = tape.jobs[slot], tape.job_hindsight[slot], activations.critic_jobs[slot]
        job = view.jobs[entry.job]
        entry.value_scale = job_value_scale(view, job, memory.features.jobs[entry.job], unit_ms)
        store(hindsight, job_hindsight(view, hidden_state, job, unit_ms))
        inputs = (activations.dags[entry.dag], tape.job_features[slot], hindsight)
        dense(layers.critic_job_input, inputs, embedding)
        add_scaled(mean_job, embedding, 1.0 / view.state.active_jobs)
    coming = tape.coming_arrivals[decision]
    store(coming, coming_arrivals(view, arrivals, unit_ms))
    dense(layers.critic_cluster, (mean_job, tape.cluster_features[decision], coming), cluster)
    time_units = unit_ms / view.state.time_unit_ms
    value = -time_units * CLUSTER_VALUE_SCALE * output(layers.critic_cluster_value, cluster)
    for slot in job_slots:
        entry = tape.jobs[slot]
        dense(layers.critic_job_hidden, (activations.critic_jobs[slot], cluster), hidden)
        entry.value = -time_units * entry.value_scale * output(layers.critic_job_value, hidden)
        value += entry.value
    tape.decisions[decision].value = value
