"""Plays whole episodes of the simulator with the actor, in compiled code."""

from collections.abc import Callable, Iterator

import numpy as np

from decima.policy.actor import Actor
from decima.policy.actor_memory import ActorMemory
from decima.policy.choice import TAPE_IS_FULL, decide
from decima.policy.critic import estimate_value
from decima.policy.settings import Architecture
from decima.policy.tape import Slots, Tape, check_tape_fits
from decima.policy.weights import Policy
from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.memory import Memory
from spark_env.jit import entry_point, kernel
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.drivers import run_each_driver
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.simulator.rule_sets import carry_out
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import NO_ANSWER, goes_on, reach_decision, step
from spark_env.view.deciding import answer_of, decide_at, decider_address
from spark_env.view.layout import Answer, ClusterView, read_only


def run_policy(episode: Episode, policy: Policy, *, record_spans: bool = False) -> Outcome:
    """Run an episode with the non-exploring policy."""
    actor = Actor(policy)

    def run(part: Episode) -> Outcome:
        sim = start(part, record_spans=record_spans)
        for _ in play(actor, sim):
            pass
        return outcome(sim)

    return run_each_driver(episode, run)


def play(
    actor: Actor, sim: AnySimulation, seed: int = 0, ask_teacher: Callable[[], Answer] | None = None
) -> Iterator[Tape]:
    """Run to the end of the episode, yielding the tape each time it is full and about to be reused.

    With `ask_teacher`, the actor's own teacher must be RELAY, through which its answers reach the tape.
    """
    memory = actor.new_memory(sim.visible, seed)
    address = decider_address(decide, sim.visible, memory)
    while goes_on(sim):
        if ask_teacher:
            if not step(sim, NO_ANSWER):
                return
            memory.teacher.parameters[:] = ask_teacher()
        while _play_until_tape_is_full(sim, address, memory, actor.mode.estimate_values, bool(ask_teacher)):
            if actor.tape.used["decisions"]:
                yield actor.tape
            memory = actor.rewound(read_only(sim.visible), memory)


@entry_point
def _play_until_tape_is_full(
    sim: AnySimulation, address: int, memory: ActorMemory, with_values: bool, only_once: bool
) -> bool:
    """Play on, and say whether it was a full tape that stopped it, and not a heartbeat or the end."""
    while reach_decision(sim):
        on_tape = memory.tape.used.decisions
        answer = decide_at(address, sim.visible, memory)
        if answer.executors == TAPE_IS_FULL.executors:
            return True
        if with_values and memory.tape.used.decisions > on_tape:
            estimate_value(sim.visible, memory, sim.fixed.arrivals, sim.hidden_state)
        sim.engine.effort += sim.visible.state.active_stages
        carry_out(sim, answer)
        if only_once:
            break
    return False


@kernel
def _relay(view: ClusterView, memory: Memory) -> Answer:
    return answer_of(memory.parameters[0], memory.parameters[1], memory.parameters[2])


RELAY = Heuristic("the answer in its parameters, from a teacher that is not compiled", _relay, NO_ANSWER)


def check_policy_fits(architecture: Architecture, episode: Episode) -> None:
    """Refuse jobs that arrive together and need too large a tape. A backlog is refused when it builds up."""
    catalogue, arrivals = episode.catalogue, episode.arrivals
    jobs = arrivals.job_in_workload
    stages, edges = catalogue.jobs["unfinished_stages"][jobs], catalogue.edges_of(jobs)
    _, firsts_of_groups = np.unique(arrivals.time_ms, return_index=True)
    by_job = np.array([stages, edges, np.ones_like(edges)], np.int64)
    by_group = np.add.reduceat(by_job, firsts_of_groups, axis=1)
    for largest in set(by_group.argmax(axis=1).tolist()):
        check_tape_fits(architecture, Slots(*by_group[:, largest].tolist(), counts=0))  # type: ignore[misc]
