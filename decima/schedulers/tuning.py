"""Tunes a scheme's parameters for a scenario, on episodes that no evaluation uses."""

import math
from collections.abc import Sequence
from typing import TypeVar, cast

import numpy as np

from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import HeuristicScheme, Tunable
from decima.schedulers.tuning_episodes import tuning_episodes
from decima.support.threads import map_in_threads
from spark_env.heuristics.heuristic import Evolution, GridSearch, Parameters
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.scenario.job_attributes import with_times_alone
from spark_env.scenario.scenario import Scenario
from spark_env.support.progress import progress_bar
from spark_env.support.users_code import call_users_code
from spark_env.workload.jobs import Workload

_Scheme = TypeVar("_Scheme", bound=Tunable)

_GENERATIONS, _POPULATION = 24, 10
_FINALISTS, FINAL_SCALE = 5, 4
_PYTHON_GENERATIONS, _PYTHON_POPULATION, _PYTHON_SHARE_OF_JOBS = 10, 6, 0.1
"""A scheduler that is written in Python is about a hundred times slower."""
# Simulating a stage takes about as long as this many tasks, and a TPC-H query as long as this many in all.
_TASKS_IN_A_STAGE, _TASKS_IN_A_QUERY = 100, 2500


def affordable_jobs(workload: Workload, queries: int) -> int:
    """As many of its jobs as can be simulated in the time of this many TPC-H queries, but no more."""
    tasks = np.mean([sum(stage.tasks + _TASKS_IN_A_STAGE for stage in job.stages) for job in workload.jobs])
    return math.ceil(queries * min(1.0, _TASKS_IN_A_QUERY / tasks))


class Tuner:
    """Each try of some parameters runs about `jobs` jobs, and the final choices several times as many.

    `longest` bounds the jobs of one episode, where the scenario's own would take too long.
    """

    def __init__(
        self, scenario: Scenario, objective: Objective, jobs: int, longest: float = math.inf
    ) -> None:
        self._scenario, self._objective, self._jobs, self._longest = scenario, objective, jobs, longest
        self._swept: dict[str, Parameters] = {}

    def tuned(self, scheme: _Scheme) -> _Scheme:
        """The scheme with the best parameters that were found. Its defaults stay if nothing beats them."""
        if isinstance(scheme.tuning, GridSearch):
            return _rounded(scheme, self._best_of_grid(scheme.name))
        untuned = self.untuned(scheme)
        start = self.ranked(self.guesses(scheme), "start")[0]
        generations = _PYTHON_GENERATIONS if isinstance(scheme, PythonScheme) else _GENERATIONS
        return self.ranked([*untuned, start, *self.evolved(start, generations)], "final", FINAL_SCALE)[0]

    def untuned(self, scheme: _Scheme) -> list[_Scheme]:
        """The scheme with its defaults, and with each other choice that a search's result has to beat."""
        default = (
            scheme.under(self._scenario.cluster.rules) if isinstance(scheme, HeuristicScheme) else scheme
        )
        rivals = scheme.tuning.always_finalists if scheme.tuning else ()
        return [_rounded(scheme, values) for values in dict.fromkeys([default.parameters, *rivals])]

    def guesses(self, scheme: _Scheme) -> list[_Scheme]:
        """The scheme at each point from which a search may start."""
        if not (isinstance(scheme.tuning, Evolution) and scheme.tuning.guesses):
            return [_rounded(scheme, scheme.parameters)]
        guesses = scheme.tuning.guesses(
            self._scenario.catalogue.time_unit_ms, self._scenario.cluster.exec_cap
        )
        return [_rounded(scheme, values) for values in guesses]

    def evolved(self, start: _Scheme, generations: int) -> list[_Scheme]:
        """Where CMA-ES ends, and its mean over the last third. Each generation has fresh episodes."""
        from cmaes import CMA

        population = _PYTHON_POPULATION if isinstance(start, PythonScheme) else _POPULATION
        lowest, highest, steps = np.array(list(start.ranges.values())).T
        bounds, seed = np.array([lowest / steps, highest / steps]).T, self._scenario.traffic.seed % 2**32
        search = CMA(np.divide(start.parameters, steps), 1.0, bounds, seed=seed, population_size=population)
        means = []
        with progress_bar(f"tuning {start.name}", generations, "generation") as bar:
            for generation in range(generations):
                points = [search.ask() for _ in range(population)]
                tries = [_rounded(start, point * steps) for point in points]
                search.tell(list(zip(points, self.figures(tries, f"generation {generation}"), strict=True)))
                means.append(search.mean * steps)
                bar.update()
        return [_rounded(start, mean) for mean in (means[-1], np.mean(means[-generations // 3 :], axis=0))]

    def _best_of_grid(self, name: str) -> Parameters:
        """The best of a heuristic's list. It is kept, as another's list may build on it."""
        if name not in self._swept:
            scheme = HeuristicScheme(name, HEURISTICS[name])
            grid = scheme.tuning
            assert isinstance(grid, GridSearch)
            tries = list(map(scheme.with_parameters, grid.tries(self._best_of_grid)))
            with progress_bar(f"tuning {name}"):
                closest = self.ranked(tries, "grid")[:_FINALISTS]
                finalists = [*map(scheme.with_parameters, grid.always_finalists), *closest]
                self._swept[name] = self.ranked(finalists, "final", grid.final_scale)[0].parameters
        return self._swept[name]

    def ranked(self, tries: Sequence[_Scheme], key: str, scale: int = 1) -> list[_Scheme]:
        """The tries from best to worst, on the episodes that the key names. The earlier one wins a tie."""
        if len(distinct := list(dict.fromkeys(tries))) == 1:
            return distinct
        return [distinct[index] for index in np.argsort(self.figures(distinct, key, scale), kind="stable")]

    def figures(self, tries: Sequence[Tunable], key: str, scale: int = 1) -> list[float]:
        """The objective's figure for each try, on the episodes that the key names."""
        is_python = isinstance(tries[0], PythonScheme)
        jobs = scale * self._jobs * (_PYTHON_SHARE_OF_JOBS if is_python else 1)
        episodes = tuning_episodes(self._scenario, key, jobs, self._longest)
        if self._objective.reads_job_attributes:
            episodes = list(map(with_times_alone, episodes))

        def figure(scheme: Tunable) -> float:
            outcomes = list(map(scheme, episodes))
            return call_users_code("in tuning", self._objective.figure_of, outcomes, role="objective")

        # A user's own scheduler need not be safe to share between threads.
        return list(map(figure, tries)) if is_python else map_in_threads(figure, tries)


def _rounded(scheme: _Scheme, parameters: Parameters) -> _Scheme:
    """The scheme with these parameters as they are printed, so that flags give the same schedule."""
    values = [
        np.clip(np.round(value, max(2, 1 - math.floor(math.log10(step)))), lowest, highest)
        for value, (lowest, highest, step) in zip(parameters, scheme.ranges.values(), strict=True)
    ]
    return cast(_Scheme, scheme.with_parameters(values))
