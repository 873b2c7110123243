"""The compiled loop that plays answers out in a fork, and counts the work that this takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.actor_memory import ActorMemory
from decima.policy.choice import TAPE_IS_FULL
from decima.policy.features.memory import FeatureMemory
from spark_env.heuristics.memory import Memory, forget_job
from spark_env.jit import Records, entry_point, inlined_kernel, kernel, record
from spark_env.jit.copying import copy_record
from spark_env.jit.random_numbers import substream
from spark_env.simulator.futures.building import Fork
from spark_env.simulator.futures.drawing import draw_future
from spark_env.simulator.futures.horizon import estimate_completions
from spark_env.simulator.rule_sets import carry_out
from spark_env.simulator.state import RUNNING, AnySimulation
from spark_env.simulator.stepping import reach_decision
from spark_env.view.deciding import answer_of, decide_at
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.stages import active_jobs

STAY = record(
    model=np.int64,  # The id of the job, or of the one that a drawn job copies.
    arrival_ms=np.int64,
    completion_ms=np.int64,
)
"""One job's time in the system in one rollout. It is empty in the place of a job that was not drawn."""

NEEDS_LARGER_TAPE = -1
# Work is in rough nanoseconds of one core.
EVENT_WORK, DECISION_WORK, STAGE_WORK = 50, 500, 100
_ROLLOUT_WORK = 4000
_SEED = 2019
"""No episode's key enters the futures, as that key also gives the true task times."""


class Player(NamedTuple):
    """The scheduler that plays on in a fork: the policy or a heuristic."""

    address: int
    is_policy: bool
    decision_work: int
    stage_work: int
    job_work: int
    """What each of its decisions costs besides, for each stage and for each job in the system."""
    heuristic: Memory
    actor: ActorMemory
    """This and `heuristic` are memories for the fork. Both are here so that one compiled loop serves all."""
    seen: FeatureMemory
    """What the policy remembers of the real episode."""


@entry_point
def play_out(
    real: AnySimulation,
    fork: Fork,
    player: Player,
    answers: NDArray[np.int64],
    first_future: int,
    horizon_ms: int,
    stays: Records,
) -> int:
    """Fill in `stays[answer, future, job]`, and return the work done, or NEEDS_LARGER_TAPE.

    An answer of no executors leaves the open offer to the player.
    """
    sim, view, work = fork.sim, real.visible, 0
    for future in range(stays.shape[1]):
        seed = substream(substream(_SEED, view.state.decisions), first_future + future)
        for index in range(len(answers)):
            draw_future(real, fork, seed, horizon_ms)
            _take_over(sim.visible, player, seed)
            played = _play(sim, player, answer_of(answers[index, 0], answers[index, 1], answers[index, 2]))
            if played == NEEDS_LARGER_TAPE:
                return NEEDS_LARGER_TAPE
            work += played + _ROLLOUT_WORK + STAGE_WORK * (view.state.active_stages + _new_stages(real, sim))
            estimate_completions(fork)
            _write_stays(view, fork, stays[index, future])
    return work


@inlined_kernel
def _new_stages(real: AnySimulation, sim: AnySimulation) -> int:
    return sim.visible.state.arrived_stages - real.visible.state.arrived_stages


@kernel
def _play(sim: AnySimulation, player: Player, answer: Answer) -> int:
    """Play to the end or to the horizon, and return the work done, or NEEDS_LARGER_TAPE."""
    state, known_jobs, work = sim.visible.state, sim.visible.state.arrived_jobs, 0
    while sim.engine.status == RUNNING:
        if answer.executors > 0:
            carry_out(sim, answer)
        has_offer = reach_decision(sim)
        work += EVENT_WORK * sim.engine.effort
        sim.engine.effort, answer = 0, answer_of(NONE, 0, NONE)
        if has_offer:
            for job_id in range(known_jobs, state.arrived_jobs):
                _forget(sim.visible, player, job_id)
            known_jobs, answer = state.arrived_jobs, _ask(sim.visible, player)
            if answer.executors == TAPE_IS_FULL.executors:
                return NEEDS_LARGER_TAPE
            work += player.decision_work + player.stage_work * state.active_stages
            work += player.job_work * state.active_jobs
    return work


@inlined_kernel
def _ask(view: ClusterView, player: Player) -> Answer:
    if not player.is_policy:
        return decide_at(player.address, view, player.heuristic)
    answer = decide_at(player.address, view, player.actor)
    if answer.executors == TAPE_IS_FULL.executors:
        _empty_tape(view, player.actor)
        return decide_at(player.address, view, player.actor)
    return answer


@kernel
def _take_over(view: ClusterView, player: Player, seed: int) -> None:
    """Make the player forget the last rollout. The policy remembers what it has seen in the real episode."""
    player.heuristic.options.seed = seed
    for job_id in active_jobs(view):
        _forget(view, player, job_id)
    if not player.is_policy:
        return
    _empty_tape(view, player.actor)
    features, seen = player.actor.features, player.seen
    copy_record(features.history, seen.history)
    copy_record(features.usual, seen.usual)
    copy_record(features.queue, seen.queue)
    for rank in range(seen.queue.jobs):
        job_id = features.by_work[rank] = seen.by_work[rank]
        copy_record(features.jobs[job_id], seen.jobs[job_id])


@inlined_kernel
def _forget(view: ClusterView, player: Player, job_id: int) -> None:
    if player.is_policy:
        player.actor.jobs[job_id].dag = NONE
    else:
        forget_job(view, job_id, player.heuristic)


@kernel
def _empty_tape(view: ClusterView, actor: ActorMemory) -> None:
    actor.tape.used.stages = actor.tape.used.dags = 0
    for job_id in active_jobs(view):
        actor.jobs[job_id].dag = NONE


@inlined_kernel
def _write_stays(view: ClusterView, fork: Fork, stays: Records) -> None:
    """Write those of the jobs in the system, and then those of the drawn ones."""
    live_jobs, played = view.state.active_jobs, fork.sim.visible
    drawn_jobs = played.state.arrived_jobs - view.state.arrived_jobs
    for place in range(len(stays)):
        stay, drawn = stays[place], place - live_jobs
        if drawn < drawn_jobs:
            job = played.jobs[view.active[place] if drawn < 0 else view.state.arrived_jobs + drawn]
            stay.model = view.active[place] if drawn < 0 else fork.models[drawn]
            stay.arrival_ms, stay.completion_ms = job.arrival_ms, job.completion_ms
        else:
            stay.model = stays[place - 1].model
            stay.arrival_ms = stay.completion_ms = stays[place - 1].arrival_ms
