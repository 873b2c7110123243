"""Lets a scheduler that is written in Python try its choices on drawn futures, as `lookahead` does."""

from collections.abc import Sequence
from functools import lru_cache

from decima.schedulers.lookahead.futures import Futures
from decima.schedulers.python_scheme import asking_world
from decima.schedulers.schemes import HeuristicScheme, PolicyScheme, SparkScheme, load_scheme
from decima.schedulers.settings import LEARNED, LOOKAHEAD, SchemeOptions
from spark_env.objectives.objective import Costs
from spark_env.support.errors import InputError, shown
from spark_env.view.python_scheduler import Choice, answer_for
from spark_env.view.snapshot import Snapshot

_loaded = lru_cache(maxsize=64)(load_scheme)


def costs_of_choices(
    snapshot: Snapshot, choices: Sequence[Choice], scheduler: str, futures: int, options: SchemeOptions
) -> Costs:
    """The cost of each choice on each future, if the named scheduler plays on."""
    if (world := asking_world.get()) is None:
        raise InputError("play_out works only within a scheduler's schedule method, in the simulator")
    state = world.sim.visible.state
    if (snapshot.now_ms, snapshot.offer) != (state["now_ms"], state["offer"]):
        raise InputError("play_out needs the snapshot that schedule was called with, not an earlier one")
    if not (isinstance(choices, list) and choices):
        raise InputError(f"play_out takes a list of one or more choices, not {shown(choices)}")
    scheme = _loaded(scheduler, options) if isinstance(scheduler, str) else None
    if scheduler == LOOKAHEAD or (isinstance(scheme, SparkScheme) and world.episode.cluster.has_spark_rules):
        scheme = None
    if not isinstance(scheme, HeuristicScheme | PolicyScheme):
        raise InputError(f"play_out needs the name of a heuristic, or {LEARNED}, not {shown(scheduler)}")
    base = (
        scheme.under(world.episode.cluster.rules).heuristic if isinstance(scheme, HeuristicScheme) else None
    )
    if options not in world.forks:
        learned = _loaded(LEARNED, options)
        assert isinstance(learned, PolicyScheme)
        world.forks[options] = Futures(world.sim, world.episode, learned.policy, options.objective)
    forked: Futures = world.forks[options]
    answers = [answer_for(choice, snapshot, forked.view, "play_out") for choice in choices]
    forked.jobs.take_in_arrivals()
    if base is None:
        forked.answer_of(None)
    return forked.costs(base, answers, range(futures), forked.horizon_ms())
