"""Tunes a scheme's parameters for a scenario, on episodes that no evaluation uses."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from decima.schedulers.parameters import Tunable
from decima.schedulers.python_scheme import PythonScheme
from decima.support.threads import map_in_threads
from spark_env.heuristics.heuristic import Evolution, GridSearch, Heuristic, Parameters
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.objectives.times import MeanCompletionTime
from spark_env.scenario.episodes import draw_episodes
from spark_env.scenario.job_attributes import with_times_alone
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.progress import progress_bar
from spark_env.support.users_code import call_users_code
from spark_env.workload.jobs import Workload

_GENERATIONS, _POPULATION = 24, 10
_FINALISTS, _FINAL_SCALE = 5, 4
_PYTHON_GENERATIONS, _PYTHON_POPULATION, _PYTHON_SHARE_OF_JOBS = 10, 6, 0.1
"""A scheduler that is written in Python is about a hundred times slower."""
_LONGEST_STREAM = 500
_CONTENDERS = ("srpt", "just_in_time", "weighted_fair")
# Simulating a stage takes about as long as this many tasks, and a TPC-H query as long as this many in all.
_TASKS_IN_A_STAGE, _TASKS_IN_A_QUERY = 100, 2500


def affordable_jobs(workload: Workload, queries: int) -> int:
    """As many of its jobs as can be simulated in the time of this many TPC-H queries, but no more."""
    tasks = np.mean([sum(stage.tasks + _TASKS_IN_A_STAGE for stage in job.stages) for job in workload.jobs])
    return math.ceil(queries * min(1.0, _TASKS_IN_A_QUERY / tasks))


class Tuner:
    def __init__(self, scenario: Scenario, jobs: int, objective: Objective | None = None) -> None:
        """Each try of some parameters runs about `jobs` jobs, and the final choices several times as many."""
        self._scenario, self._jobs = scenario, jobs
        stream = min(scenario.traffic.num_stream_dags, _LONGEST_STREAM)
        self._traffic = dataclasses.replace(scenario.traffic, num_stream_dags=stream)
        self._objective = objective or MeanCompletionTime()
        self._results: dict[Tunable, Parameters] = {}

    def tuned(self, scheme: Tunable, name: str = "") -> Parameters:
        if scheme not in self._results:
            tuning = scheme.tuning
            rounds = 2 if isinstance(tuning, GridSearch) else _search_size(scheme)[0] + 1
            with progress_bar(f"tuning {name}".strip(), rounds, "round") as bar:
                self._results[scheme] = (
                    self._swept(scheme, tuning, bar.update)
                    if isinstance(tuning, GridSearch)
                    else self._evolved(scheme, tuning or Evolution(), bar.update)
                )
        return self._results[scheme]

    def strongest(self) -> tuple[str, Heuristic]:
        """The heuristic that does best before tuning, and then tuned. This is a third of tuning them all."""

        def untuned_cost(name: str) -> float:
            heuristic, tuning = HEURISTICS[name], HEURISTICS[name].tuning or Evolution()
            others = (
                tuning.always_finalists
                if isinstance(tuning, GridSearch)
                else self._guesses(heuristic, tuning)
            )
            return min(self._costs(heuristic, [heuristic.parameters, *others], "final", _FINAL_SCALE))

        name = min((*_CONTENDERS, *self._objective.baselines), key=untuned_cost)
        return name, HEURISTICS[name].with_parameters(self.tuned(HEURISTICS[name], name))

    def _guesses(self, scheme: Tunable, evolution: Evolution) -> Sequence[Parameters]:
        if evolution.guesses is None:
            return [scheme.parameters]
        return evolution.guesses(self._scenario.catalogue.time_unit_ms, self._scenario.cluster.exec_cap)

    def _swept(self, scheme: Tunable, sweep: GridSearch, on_round: Callable[[], object]) -> Parameters:
        tries = sweep.tries(self.tuned)
        closest = np.argsort(self._costs(scheme, tries, sweep.episode_key))[:_FINALISTS]
        on_round()
        finalists = dict.fromkeys([*sweep.always_finalists, *(tries[index] for index in closest)])
        return self._best(scheme, list(finalists), sweep.final_scale)

    def _evolved(self, scheme: Tunable, evolution: Evolution, on_round: Callable[[], object]) -> Parameters:
        """CMA-ES with fresh episodes in each generation. The defaults stay if nothing beats them."""
        from cmaes import CMA

        generations, population = _search_size(scheme)
        first, *rivals = self._guesses(scheme, evolution)
        lowest, highest, steps = np.array(list(scheme.ranges.values())).T
        bounds, seed = np.array([lowest / steps, highest / steps]).T, self._traffic.seed % 2**32
        search = CMA(
            np.clip(first, lowest, highest) / steps, 1.0, bounds, seed=seed, population_size=population
        )
        means = []
        for generation in range(generations):
            points = [search.ask() for _ in range(population)]
            costs = self._costs(
                scheme, [_rounded(scheme, each * steps) for each in points], f"srpt {generation}"
            )
            search.tell(list(zip(points, costs, strict=True)))
            means.append(search.mean * steps)
            on_round()
        finalists = (scheme.parameters, *rivals, means[-1], np.mean(means[-generations // 3 :], axis=0))
        return self._best(scheme, [_rounded(scheme, each) for each in finalists], _FINAL_SCALE)

    def _best(self, scheme: Tunable, tries: Sequence[Parameters], scale: int) -> Parameters:
        best = tries[int(np.argmin(self._costs(scheme, tries, "final", scale)))]
        return scheme.with_parameters(best).parameters

    def _costs(self, scheme: Tunable, tries: Sequence[Parameters], key: str, scale: int = 1) -> list[float]:
        jobs = scale * self._jobs * (_PYTHON_SHARE_OF_JOBS if isinstance(scheme, PythonScheme) else 1)
        purpose, count = f"tune {key}", math.ceil(jobs / self._traffic.jobs)
        arrivals = draw_episodes(self._scenario.workload, self._traffic, count, purpose)
        episodes = self._scenario.episodes(arrivals, purpose)
        if self._objective.reads_job_attributes:
            episodes = list(map(with_times_alone, episodes))

        def cost(parameters: Parameters) -> float:
            tried = scheme.with_parameters(parameters)
            run = tried if isinstance(tried, PythonScheme) else partial(run_heuristic, heuristic=tried)
            return sum(
                call_users_code("in tuning", self._objective.cost, run(each), role="objective")
                for each in episodes
            )

        # A user's own scheduler need not be safe to share between threads.
        return list(map(cost, tries)) if isinstance(scheme, PythonScheme) else map_in_threads(cost, tries)


def _search_size(scheme: Tunable) -> tuple[int, int]:
    """Generations, and the tries in each."""
    is_python = isinstance(scheme, PythonScheme)
    return (_PYTHON_GENERATIONS, _PYTHON_POPULATION) if is_python else (_GENERATIONS, _POPULATION)


def _rounded(scheme: Tunable, parameters: Parameters) -> list[float]:
    """As they are printed, so that passing them as a flag gives the same schedule."""
    return [
        float(np.clip(np.round(value, max(2, 1 - math.floor(math.log10(step)))), lowest, highest))
        for value, (lowest, highest, step) in zip(parameters, scheme.ranges.values(), strict=True)
    ]
