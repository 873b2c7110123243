"""Lets a scheduler that is written in Python try its choices on drawn futures, as `lookahead` does."""

from collections.abc import Sequence
from functools import lru_cache

from decima.schedulers.lookahead.futures import Base, Futures
from decima.schedulers.python_scheme import asking_world
from decima.schedulers.schemes import HeuristicScheme, PolicyScheme, SparkScheme, load_scheme
from decima.schedulers.settings import LEARNED, SchemeOptions
from spark_env.cluster.settings import Cluster
from spark_env.heuristics.registry import HEURISTICS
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
    if snapshot.stalled and None in choices:
        raise InputError("play_out cannot decline while the snapshot is stalled, as nothing would run again")
    base = _base_named(scheduler, options, world.episode.cluster)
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


def _base_named(name: str, options: SchemeOptions, cluster: Cluster) -> Base:
    if name == LEARNED:
        return None
    scheme = _loaded(name, options) if isinstance(name, str) else None
    if isinstance(scheme, SparkScheme) and (cluster.has_spark_rules or name not in HEURISTICS):
        raise InputError(
            f"play_out cannot play on under {name}, which is Spark's own order and answers no offers"
        )
    if not isinstance(scheme, HeuristicScheme):
        raise InputError(f"play_out needs the name of a heuristic, or {LEARNED}, not {shown(name)}")
    return scheme.under(cluster.rules).heuristic
