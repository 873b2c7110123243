"""The actor's three levels of embedding: stages, jobs and the cluster. `network.py` is its twin."""

import numpy as np
from numpy.typing import NDArray

from decima.policy.actor_memory import ActorMemory
from decima.policy.dense import add_scaled, clear, dense
from decima.policy.features.arrivals import take_in_arrivals
from decima.policy.features.memory import shortlist_of
from decima.policy.features.queue import rank_by_work
from decima.policy.features.registry import write_cluster_features, write_job_features, write_stage_features
from decima.policy.features.summaries import summarise
from decima.policy.tape import HIDDEN, HOME_JOB, MEAN_CHILD, MEAN_JOB, SUMMARY
from spark_env.jit import Record, inlined_kernel
from spark_env.view.layout import NONE, ClusterView
from spark_env.view.stage_lists import has_changed_since
from spark_env.view.stages import active_jobs, children_of, is_ready


@inlined_kernel
def embed(view: ClusterView, memory: ActorMemory) -> None:
    """Put the view on the tape, with a slot for each active job, and sum it up in the SUMMARY row."""
    layers, tape, activations = memory.layers, memory.tape, memory.activations
    take_in_arrivals(view, memory.features)
    for job_id in active_jobs(view):
        _update_dag(view, memory, job_id)
    rank_by_work(view, memory.features)
    cluster = tape.cluster_features[tape.used.decisions]
    write_cluster_features(cluster, view, memory.features, None)

    scratch = activations.scratch
    hidden, mean_job, home_job = scratch[HIDDEN], scratch[MEAN_JOB], scratch[HOME_JOB]
    clear(mean_job)
    clear(home_job)
    for job_id in active_jobs(view):
        slot = tape.used.jobs
        tape.used.jobs += 1
        entry, features, embedding = tape.jobs[slot], tape.job_features[slot], activations.jobs[slot]
        entry.job, entry.dag, entry.decision = job_id, memory.jobs[job_id].dag, tape.used.decisions
        entry.is_home = job_id == view.state.home_job
        write_job_features(features, view, memory.features, job_id)
        dense(layers.job_input, (activations.dags[entry.dag], features, cluster), hidden)
        dense(layers.job_summary, (hidden,), embedding)
        add_scaled(mean_job, embedding, 1.0 / view.state.active_jobs)
        if entry.is_home:
            add_scaled(home_job, embedding, 1.0)
    dense(layers.cluster_summary, (mean_job, home_job, cluster), scratch[SUMMARY])


@inlined_kernel
def _update_dag(view: ClusterView, memory: ActorMemory, job_id: int) -> None:
    """From the sinks up, embed the stages that have changed and those above them. Then pool the job's."""
    job, embedded, summary = view.jobs[job_id], memory.jobs[job_id], memory.features.jobs[job_id]
    seen_at = NONE if embedded.dag == NONE else embedded.decisions
    time_has_passed = embedded.embedded_at_ms != view.state.now_ms
    summary.has_changed = (
        seen_at == NONE
        or has_changed_since(view, job, seen_at)
        or (summary.has_running_tasks and time_has_passed)
    )
    if not summary.has_changed:
        return
    rows = memory.features.rows[: summarise(view, memory.features, job_id, seen_at)]
    for row in rows[::-1]:
        if seen_at == NONE or _needs_embedding(view, memory, view.stages[row], seen_at, time_has_passed):
            _embed_stage(view, memory, view.stages[row])
    embedded.dag, embedded.decisions = memory.tape.used.dags, view.state.decisions
    embedded.embedded_at_ms = view.state.now_ms
    if memory.features.shortlist:
        _pool(memory, shortlist_of(view, memory.features, job_id))
    else:
        _pool(memory, rows[::-1])


@inlined_kernel
def _needs_embedding(
    view: ClusterView, memory: ActorMemory, stage: Record, seen_at: int, time_has_passed: bool
) -> bool:
    if memory.features.shortlist and is_ready(stage) and not stage.candidate:
        return False  # Nothing reads it, unless it changes back into a candidate.
    if stage.changed_at > seen_at or (time_has_passed and stage.started > stage.ended):
        return True
    for stage_in_job in children_of(view, stage):
        if (
            memory.stage_slots[view.jobs[stage.job].first_stage + stage_in_job]
            > memory.stage_slots[stage.row]
        ):
            return True
    return False


@inlined_kernel
def _pool(memory: ActorMemory, rows: NDArray[np.int32]) -> None:
    """Make a DAG of these stages, whose embedding is the mean of theirs."""
    used = memory.tape.used
    dag = memory.activations.dags[used.dags]
    clear(dag)
    for row in rows:
        member = memory.tape.members[used.members]
        used.members += 1
        member.dag, member.stage = used.dags, memory.stage_slots[row]
        add_scaled(dag, memory.activations.stages[member.stage], 1.0 / len(rows))
    used.dags += 1


@inlined_kernel
def _embed_stage(view: ClusterView, memory: ActorMemory, stage: Record) -> None:
    """Embed the stage in a new slot, from its features and its children's embeddings."""
    tape, embeddings, scratch = memory.tape, memory.activations.stages, memory.activations.scratch
    slot, hidden, mean_child = tape.used.stages, scratch[HIDDEN], scratch[MEAN_CHILD]
    tape.used.stages += 1
    memory.stage_slots[stage.row] = slot
    tape.stages[slot].height, tape.stages[slot].dag = stage.height, tape.used.dags
    clear(mean_child)
    for stage_in_job in children_of(view, stage):
        edge = tape.edges[tape.used.edges]
        tape.used.edges += 1
        edge.parent, edge.child = slot, memory.stage_slots[view.jobs[stage.job].first_stage + stage_in_job]
        add_scaled(mean_child, embeddings[edge.child], 1.0 / (stage.end_child - stage.first_child))
    write_stage_features(tape.stage_features[slot], view, memory.features, stage)
    dense(memory.layers.stage_input, (tape.stage_features[slot],), hidden)
    dense(memory.layers.stage_merge, (hidden, mean_child), embeddings[slot])
