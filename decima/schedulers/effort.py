"""Estimates how long simulations take. It counts work and reads no clock, so every machine agrees."""

from typing import NamedTuple

import numpy as np

from decima.schedulers.tuning_episodes import tuning_episodes
from spark_env.heuristics.srpt import SRPT, under_rules
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic

_FEWEST_JOBS = 4
_FORECAST_ALLOWANCE, _SLOWEST_FORECAST_S = 5, 0.05
"""`just_in_time` may take this many times as long as the others, and at most this long for a job."""
_EPISODE_S, _TASK_S, _DECISION_S, _JOB_SCAN_S, _STAGE_FORECAST_S = 7e-4, 9e-8, 5e-7, 3e-8, 1.5e-8


class Effort(NamedTuple):
    """Roughly how many seconds of one core each job takes, in episodes of up to `longest` jobs."""

    longest: int
    is_cut_short: bool
    """Whether the scenario's own episodes may be longer."""
    usual_s: float
    forecasting_s: float
    """The time under `just_in_time`, which on large jobs can be a hundred times slower than the others."""

    @property
    def can_forecast(self) -> bool:
        return self.forecasting_s <= max(_SLOWEST_FORECAST_S, _FORECAST_ALLOWANCE * self.usual_s)

    def jobs_in(self, seconds: float) -> int:
        """How many jobs a heuristic may be given for this time."""
        forecasts_s = self.forecasting_s / _FORECAST_ALLOWANCE if self.can_forecast else 0.0
        return int(seconds / max(self.usual_s, forecasts_s))


def effort_within(scenario: Scenario, seconds: float) -> Effort:
    """The effort of the longest episodes that take about this time. They are found by doubling."""
    longest = _FEWEST_JOBS
    while True:
        effort = _measured(tuning_episodes(scenario, "effort", 2 * longest, longest), longest)
        if not effort.is_cut_short or effort.jobs_in(seconds) < 1.5 * longest:
            return effort
        longest *= 2


def _measured(episodes: list[Episode], longest: int) -> Effort:
    """The effort of these episodes, from their tasks, and their decisions and backlog under srpt."""
    usual_s, forecasts_s, workload = 0.0, 0.0, episodes[0].catalogue.jobs
    # The jobs with the most work stay the longest, and a few short episodes may well have met none of them.
    stages = np.average(workload["unfinished_stages"], weights=1 + workload["work_ms"])
    for episode in episodes:
        outcome = run_heuristic(episode, under_rules(SRPT, episode.cluster.rules))
        jobs = episode.catalogue.jobs[episode.arrivals.job_in_workload]
        scans = outcome.decisions * max(1.0, outcome.job_ms / max(1, outcome.end_ms))
        usual_s += _EPISODE_S + _TASK_S * jobs["unstarted_tasks"].sum()
        usual_s += _DECISION_S * outcome.decisions + _JOB_SCAN_S * scans
        forecasts_s += _STAGE_FORECAST_S * scans * stages
    sizes = [len(episode.arrivals.time_ms) for episode in episodes]
    return Effort(longest, max(sizes) >= longest, usual_s / sum(sizes), (usual_s + forecasts_s) / sum(sizes))
