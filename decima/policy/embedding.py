"""The actor's three levels of embedding: stages, jobs and the cluster. `network.py` is its twin."""

import math

from decima.policy.class_features import cluster_fit, job_fit, stage_fit
from decima.policy.dense import add_scaled, clear, dense, store, store_at_end
from decima.policy.features import ARRIVAL_MEMORY, cluster_features, job_features, stage_features
from decima.policy.tape import HIDDEN, HOME_JOB, MEAN_CHILD, MEAN_JOB, Activations, Memory, Tape
from decima.policy.timing_features import job_timing
from decima.policy.weights import Floats, Layers
from spark_env.jit import Record, inlined_kernel
from spark_env.simulator.stages import active_jobs, children_of, is_finished, is_ready, measure_paths, rows_of
from spark_env.simulator.state import NONE, Simulation
from spark_env.simulator.timing import measure_timing


@inlined_kernel
def embed(
    sim: Simulation, layers: Layers, tape: Tape, found: Activations, memory: Memory, summary: Floats
) -> None:
    """Put the present state on the tape, with a slot for each active job, and sum it up in `summary`."""
    decision = tape.used.decisions
    _take_in_arrivals(sim, memory)
    _rank_by_work(sim, memory)
    cluster = tape.cluster_features[decision]
    store(cluster, cluster_features(sim, memory.history.recent_arrivals))
    if memory.abilities.class_choice:
        store_at_end(cluster, cluster_fit(sim, memory.class_backlog_ms))

    hidden, mean_job, home_job = found.scratch[HIDDEN], found.scratch[MEAN_JOB], found.scratch[HOME_JOB]
    clear(mean_job)
    clear(home_job)
    for job_id in active_jobs(sim):
        job, memo, slot = sim.jobs[job_id], memory.jobs[job_id], tape.used.jobs
        tape.used.jobs += 1
        if not _view_is_current(sim, job, memo):
            _embed_stages(sim, job, memo, layers, tape, found, memory)
        entry, features, embedding = tape.jobs[slot], tape.job_features[slot], found.jobs[slot]
        entry.job, entry.view_slot, entry.decision = job_id, memo.view_slot, decision
        entry.is_home = job_id == sim.state.home_job
        own = job_features(sim, job_id, memo)
        store(features, own)
        if memory.abilities.stage_timing:
            store(features[len(own) :], job_timing(sim, job))
        if memory.abilities.class_choice:
            store_at_end(features, job_fit(sim, job))
        dense(layers.job_input, (found.views[memo.view_slot], features, cluster), hidden)
        dense(layers.job_summary, (hidden,), embedding)
        add_scaled(mean_job, embedding, 1.0 / sim.state.active_jobs)
        if entry.is_home:
            add_scaled(home_job, embedding, 1.0)
    dense(layers.cluster_summary, (mean_job, home_job, cluster), summary)


@inlined_kernel
def _view_is_current(sim: Simulation, job: Record, memo: Record) -> bool:
    time_matters = memo.has_running_tasks and memo.viewed_at_ms != sim.state.now_ms
    return memo.view_slot != NONE and memo.version == job.version and not time_matters


@inlined_kernel
def _embed_stages(
    sim: Simulation, job: Record, memo: Record, layers: Layers, tape: Tape, found: Activations, memory: Memory
) -> None:
    """One pass over the job's unfinished stages, from its sinks up."""
    used, own, mean_child = tape.used, found.scratch[HIDDEN], found.scratch[MEAN_CHILD]
    if memory.abilities.stage_timing:
        measure_timing(sim, job)
    else:
        measure_paths(sim, job)
    _start_view(sim, job, memo, used.views)
    used.views += 1
    view = found.views[memo.view_slot]
    clear(view)
    for position in rows_of(job):
        row = job.first_stage + sim.stages[position].sinks_first
        stage, slot = sim.stages[row], used.stages
        if is_finished(stage):
            continue
        used.stages += 1
        memory.stage_slots[row] = slot
        tape.stages[slot].view_slot, tape.stages[slot].height = memo.view_slot, stage.height
        clear(mean_child)
        for stage_in_job in children_of(sim, stage):
            edge = tape.edges[used.edges]
            used.edges += 1
            edge.parent, edge.child = slot, memory.stage_slots[job.first_stage + stage_in_job]
            add_scaled(mean_child, found.stages[edge.child], 1.0 / (stage.end_child - stage.first_child))
        features, embedding = tape.stage_features[slot], found.stages[slot]
        store(features, stage_features(sim, stage))
        if memory.abilities.class_choice:
            store_at_end(features, stage_fit(sim, stage))
        dense(layers.stage_input, (features,), own)
        dense(layers.stage_merge, (own, mean_child), embedding)
        add_scaled(view, embedding, 1.0 / job.unfinished_stages)
        _add_to_memo(stage, memo)


@inlined_kernel
def _start_view(sim: Simulation, job: Record, memo: Record, view: int) -> None:
    memo.view_slot, memo.version, memo.viewed_at_ms = view, job.version, sim.state.now_ms
    memo.has_running_tasks, memo.runnable_tasks, memo.runnable_work_ms, memo.critical_time_ms = (
        False,
        0,
        0.0,
        0.0,
    )


@inlined_kernel
def _add_to_memo(stage: Record, memo: Record) -> None:
    memo.has_running_tasks |= stage.started > stage.ended
    memo.critical_time_ms = max(memo.critical_time_ms, stage.path_time_ms)
    if is_ready(stage) and stage.uncovered > 0:
        memo.runnable_tasks += stage.uncovered
        memo.runnable_work_ms += stage.uncovered * stage.nominal_ms


@inlined_kernel
def _take_in_arrivals(sim: Simulation, memory: Memory) -> None:
    """Add new jobs to the ranking, and to a count of arrivals that fades with time."""
    history, state = memory.history, sim.state
    fading_ms = ARRIVAL_MEMORY * state.time_unit_ms
    history.recent_arrivals *= math.exp((history.recent_as_of_ms - state.now_ms) / fading_ms)
    history.recent_as_of_ms = state.now_ms
    for job_id in range(history.jobs_seen, state.arrived_jobs):
        memory.by_work[history.ranked_jobs] = job_id
        history.ranked_jobs += 1
        # The opening batch says nothing about the rate of the stream.
        if sim.jobs[job_id].arrival_ms > sim.jobs[0].arrival_ms:
            history.recent_arrivals += math.exp((sim.jobs[job_id].arrival_ms - state.now_ms) / fading_ms)
    history.jobs_seen = state.arrived_jobs


@inlined_kernel
def _rank_by_work(sim: Simulation, memory: Memory) -> None:
    """Find what lies ahead of each job. The order barely changes, so an insertion sort is linear."""
    order, ranked = memory.by_work, 0
    for job_id in order[: memory.history.ranked_jobs]:
        if sim.jobs[job_id].completion_ms == NONE:
            rank, work_ms = ranked, sim.jobs[job_id].unstarted_work_ms
            while rank > 0 and sim.jobs[order[rank - 1]].unstarted_work_ms > work_ms:
                order[rank] = order[rank - 1]
                rank -= 1
            order[rank] = job_id
            ranked += 1
    memory.history.ranked_jobs = ranked
    work_ahead_ms = 0.0
    for rank in range(ranked):
        memo = memory.jobs[order[rank]]
        memo.jobs_ahead, memo.work_ahead_ms = rank, work_ahead_ms
        work_ahead_ms += sim.jobs[order[rank]].unstarted_work_ms
