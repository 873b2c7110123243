"""Finds the strongest heuristic for a scenario and tunes it, in a few seconds.

Default tables, the table that ends a training run, and a warm start's teacher all take it from here. The time
is kept by an estimate of the work and not by a clock, so that every machine finds the same heuristic.
"""

import math
from typing import NamedTuple

from decima.schedulers.schemes import HeuristicScheme, load_scheme
from decima.schedulers.settings import SchemeOptions, TuneOptions, untuned_schemes
from decima.schedulers.tuning import FINAL_SCALE, Tuner
from decima.schedulers.tuning_episodes import tuning_episodes
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.episode import Episode
from spark_env.support.progress import progress_bar

_SECONDS_FOR_A_TRY = 0.02
"""What one try of some parameters may take, with the default `tuning_jobs`. There are about 250."""
_FEWEST_JOBS = 4
_GENERATIONS, _FINALISTS = 12, 3
_FORECASTER, _FORECASTERS_ALLOWANCE = "just_in_time", 5
"""This heuristic can be a hundred times slower than the others. Its tries may take a few times as long."""
_ALPHAS = (-1.5, -1.0, -0.5, 0.5, 1.0)


class _Effort(NamedTuple):
    """Roughly how many seconds of one core a simulation takes, for each of its jobs."""

    usual_s: float
    forecasting_s: float


def strongest_heuristic(
    scenario: Scenario, objective: Objective, tuning_jobs: int = TuneOptions.tuning_jobs
) -> HeuristicScheme:
    """The winner of a contest among all heuristics that may suit, on episodes that no evaluation uses.

    A first round finds the best caps, and a second the best heuristics. The best of those that have caps is
    tuned further. The final is between that, the second round's best, and the untuned rows of a table.
    """
    try_s = _SECONDS_FOR_A_TRY * tuning_jobs / TuneOptions.tuning_jobs
    with progress_bar("finding the strongest heuristic"):
        longest, effort = _affordable_episode(scenario, try_s)
        jobs = max(1, min(tuning_jobs, int(try_s / _paced_s(effort))))
        tuner = Tuner(scenario, objective, jobs, longest)
        rows = [
            _named(name).under(scenario.cluster.rules)
            for name in untuned_schemes(scenario.cluster, objective)
        ]

        srpt, *others = map(_named, ("srpt", _FORECASTER, *objective.baselines))
        leading = _named(objective.baselines[0]) if len(objective.baselines) in (1, 2) else srpt
        caps = [scheme.parameters for scheme in tuner.ranked(tuner.guesses(leading), "caps", 2)[:2]]
        capped = [scheme.with_parameters(values) for scheme in (srpt, *others) for values in caps]
        uncapped = [tuner.untuned(scheme)[-1] for scheme in (srpt, *others)]
        ranked = tuner.ranked([*uncapped, *rows, *capped, *_sharers_and_packers(scenario)], "heats", 2)

        start = next(scheme for scheme in ranked if scheme in capped)
        job_s = effort.forecasting_s if start.name == _FORECASTER else effort.usual_s
        generations = min(_GENERATIONS, math.floor(_GENERATIONS * 1.5 * try_s / (max(jobs, longest) * job_s)))
        evolved = tuner.evolved(start, generations) if generations > 2 else []
        best_rows = [scheme for scheme in ranked if scheme in rows][:2]
        return tuner.ranked([*ranked[:_FINALISTS], *best_rows, *evolved], "final", FINAL_SCALE)[0]


def _named(name: str) -> HeuristicScheme:
    scheme = load_scheme(name, SchemeOptions())
    assert isinstance(scheme, HeuristicScheme)
    return scheme


def _sharers_and_packers(scenario: Scenario) -> list[HeuristicScheme]:
    sharers = [_named("weighted_fair").with_parameters([alpha]) for alpha in _ALPHAS]
    packers = [
        name for name, heuristic in HEURISTICS.items() if heuristic.for_classes and name != _FORECASTER
    ]
    return [*sharers, *map(_named, packers)] if scenario.cluster.classes else sharers


def _affordable_episode(scenario: Scenario, try_s: float) -> tuple[int, _Effort]:
    """The most jobs that one episode of a try may have. It is found by doubling, as a backlog slows all."""
    longest = _FEWEST_JOBS
    while True:
        episodes = tuning_episodes(scenario, "effort", max(longest, 2 * _FEWEST_JOBS), longest)
        effort, jobs = _effort(episodes), max(len(episode.arrivals.time_ms) for episode in episodes)
        if jobs < longest or 2 * jobs * _paced_s(effort) > 1.5 * try_s:
            return min(jobs, longest), effort
        longest *= 2


def _paced_s(effort: _Effort) -> float:
    return max(effort.usual_s, effort.forecasting_s / _FORECASTERS_ALLOWANCE)


def _effort(episodes: list[Episode]) -> _Effort:
    """From how many tasks, decisions and waiting jobs these episodes have under srpt."""
    usual_us = forecasts_us = 0.0
    for episode in episodes:
        outcome, jobs = _named("srpt")(episode), episode.catalogue.jobs[episode.arrivals.job_in_workload]
        jobs_scanned = outcome.decisions * max(1.0, outcome.job_ms / max(1, outcome.end_ms))
        usual_us += 700 + 0.09 * jobs["unstarted_tasks"].sum() + 0.5 * outcome.decisions + 0.03 * jobs_scanned
        forecasts_us += 0.015 * jobs_scanned * min(1000, jobs["unfinished_stages"].mean())
    per_job = 1e6 * sum(len(episode.arrivals.time_ms) for episode in episodes)
    return _Effort(usual_us / per_job, (usual_us + forecasts_us) / per_job)
