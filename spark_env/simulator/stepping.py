"""Drives a simulation: to its end with a compiled scheduler, or from Python one decision at a time."""

from collections.abc import Callable

from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.memory import Memory
from spark_env.jit import entry_point, inlined_kernel
from spark_env.jit.heartbeat import beat
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.drivers import run_each_driver
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.simulator.jobs import settle_job_time
from spark_env.simulator.rule_sets import advance, carry_out
from spark_env.simulator.spark.pools import SchedulingMode
from spark_env.simulator.state import RUNNING, AnySimulation
from spark_env.view.deciding import decide_at, decider_address
from spark_env.view.layout import NONE, Answer, ClusterView, read_only

NO_ANSWER = Answer(NONE, 0)
"""What to give the step that begins an episode."""


def goes_on(sim: AnySimulation) -> bool:
    """Give a heartbeat, and say whether the episode is still running."""
    engine = sim.engine
    finished_jobs, engine["finished_jobs"], engine["effort"] = int(engine["finished_jobs"]), 0, 0
    beat(finished_jobs)
    return engine["status"] == RUNNING


@inlined_kernel
def reach_decision(sim: AnySimulation) -> bool:
    """Run up to an offer that has a candidate, and decline those before it. False is as in `advance`."""
    while advance(sim):
        if sim.visible.state.candidates > 0:
            return True
        carry_out(sim, Answer(NONE, sim.visible.state.offer, NONE))
    return False


def run_heuristic(episode: Episode, heuristic: Heuristic, *, record_spans: bool = False) -> Outcome:
    """Play a whole episode with a compiled heuristic."""
    seed = episode.action_seed()
    return run_each_driver(
        episode, lambda part: play_to_end(start(part, record_spans=record_spans), heuristic, seed)
    )


def run_spark_mode(episode: Episode, mode: SchedulingMode, *, record_spans: bool = False) -> Outcome:
    """Play a whole episode in one of Spark's own modes, in which no scheduler is ever asked."""

    def run(part: Episode) -> Outcome:
        sim = start(part, record_spans=record_spans, mode=mode)
        step(sim, NO_ANSWER)
        return outcome(sim)

    return run_each_driver(episode, run)


def play_to_end(sim: AnySimulation, heuristic: Heuristic, seed: int = 0) -> Outcome:
    """Play a simulation to its end with a compiled heuristic."""
    memory = heuristic.new_memory(sim.visible, seed)
    address = decider_address(heuristic.decide, sim.visible, memory)
    while goes_on(sim):
        _play(sim, address, memory)
    return outcome(sim)


@entry_point
def _play(sim: AnySimulation, address: int, memory: Memory) -> None:
    while reach_decision(sim):
        carry_out(sim, decide_at(address, sim.visible, memory))


def run_decider(
    episode: Episode,
    decider: Callable[[AnySimulation, Episode], Callable[[], Answer]],
    *,
    record_spans: bool = False,
) -> Outcome:
    """Play a whole episode from Python. `decider` gives the function that answers one simulation's offers."""

    def run(part: Episode) -> Outcome:
        decide = decider(sim := start(part, record_spans=record_spans), part)
        return run_stepwise(sim, lambda _: decide())

    return run_each_driver(episode, run)


def run_stepwise(sim: AnySimulation, decide: Callable[[ClusterView], Answer]) -> Outcome:
    """Play a simulation to its end with a Python function."""
    view, answer = read_only(sim.visible), NO_ANSWER
    while step(sim, answer) and goes_on(sim):
        answer = decide(view)
    return outcome(sim)


def step(sim: AnySimulation, answer: Answer, skip_forced: bool = True) -> bool:
    """Answer the open offer, and run up to the next. False means that the episode is over."""
    is_answer, (row, executors, exec_class) = answer is not NO_ANSWER, answer
    while not _step(sim, is_answer, int(row), int(executors), int(exec_class), skip_forced):
        if not goes_on(sim):
            return False
        is_answer = False
    return True


@inlined_kernel
def take_step(
    sim: AnySimulation, is_answer: bool, row: int, executors: int, exec_class: int, skip_forced: bool
) -> bool:
    if is_answer:
        carry_out(sim, Answer(row, executors, exec_class))
    has_offer = reach_decision(sim) if skip_forced else advance(sim)
    settle_job_time(sim)
    return has_offer


_step = entry_point(take_step)
