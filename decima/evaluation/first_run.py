"""Shortens a machine's first evaluation. numba compiles on one core, so a second process takes the actor."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from decima.policy.actor import Actor
from decima.policy.choice import decide
from decima.policy.weights import Policy
from decima.schedulers.schemes import HeuristicScheme, PolicyScheme, Scheme, UnchosenHeuristic
from decima.support.machine import usable_cores
from decima.support.threads import map_in_threads
from decima.workers.local import Agents
from spark_env.heuristics.just_in_time import JUST_IN_TIME
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.jit import awaits_first_compile
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.drivers import split_by_driver
from spark_env.simulator.episode import Episode, start
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError, RunError
from spark_env.support.notices import notice
from spark_env.support.progress import progress_bar
from spark_env.view.deciding import compiled, decider_address


def compile_side_by_side(scenario: Scenario, schemes: Collection[Scheme]) -> None:
    """Compile the policies in another process, and the heuristics here. It leaves their code on disk."""
    policies = [scheme.policy for scheme in schemes if isinstance(scheme, PolicyScheme)]
    policies = [policy for policy in policies if policy.architecture.is_built_in]
    if not (policies and usable_cores() > 1 and awaits_first_compile(compiled(decide))):
        return
    episode = split_by_driver(scenario.episode(0, scenario.traffic.seed))[0].episode

    def compile_heuristics() -> None:
        heuristics = [scheme.heuristic for scheme in schemes if isinstance(scheme, HeuristicScheme)]
        if any(isinstance(scheme, UnchosenHeuristic) for scheme in schemes):
            heuristics.append(JUST_IN_TIME)
        for heuristic in (HEURISTICS[BASELINE], *heuristics):  # The first measures times alone.
            run_heuristic(episode._replace(horizon_ms=0), heuristic)

    # If that process fails, this one compiles the actor itself, and reports any fault that is real.
    with (
        suppress(InputError, OSError, RunError),
        progress_bar("compiling the policy"),
        Agents(episode, 1, notify=notice) as other,
    ):
        both: list[Callable[[], object]] = [partial(other.map, _compile_actor, policies), compile_heuristics]
        map_in_threads(lambda compile_one: compile_one(), both)


def _compile_actor(episode: Episode, policy: Policy) -> None:
    view = start(episode).visible
    decider_address(decide, view, Actor(policy).new_memory(view, seed=0))
