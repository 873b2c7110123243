"""Chooses the base as an episode goes on, by a contest between the policy and heuristics in rollouts.

Tuning beforehand would know of jobs that have yet to arrive. The contest runs in *seasons*, each of which
brings back the entrants that were dropped.
"""

import math
from itertools import compress

import numpy as np

from decima.schedulers.lookahead.futures import Base, Futures
from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.registry import HEURISTICS
from spark_env.heuristics.srpt import UNCAPPED, SrptParameters, rough_guesses
from spark_env.jit import Records
from spark_env.objectives.objective import Objective
from spark_env.simulator.catalogue import time_unit_of
from spark_env.simulator.stepping import NO_ANSWER

_HORIZON_FACTOR = 2.5
_FUTURES = range(1000, 1002)
"""Those of a season's first round. They are numbered apart from any that a race uses."""
_SEASON_GROWTH, _LONGEST_SEASON = 3, 200
"""A season ends when the arrivals have grown by this factor or this number."""
_CAP_STEP, _OVER_CAP_SHARE = 0.8, 0.3
_FUTURES_TO_DROP, _FUTURES_TO_LEAD, _MOST_FUTURES = 4, 6, 60
_RECENT_JOBS = 200
_FEWEST_JOBS, _FAR_LARGER = 5, 3
_BEYOND_DOUBT = 2.0
"""This is in standard errors."""
_LEAST_LEAD = 0.01
"""The share by which a challenger must be ahead, as rollouts from a few moments can flatter it."""


class Contest:
    """Plays the entrants on shared futures, and drops those that fall behind the leader."""

    def __init__(self, futures: Futures, objective: Objective) -> None:
        self._futures, self._has_caps = futures, bool(futures.view.state["sends_ahead"])
        names = (*(objective.baselines or ["srpt"]), "just_in_time")
        self._kinds = [HEURISTICS[name] for name in names]
        self._for_makespan = [HEURISTICS["mwkr"]] if objective.needs_whole_episodes else []
        self.best_heuristic = self._kinds[0]._replace(parameters=UNCAPPED)
        # Under Spark's rules no order is much better than the plain one.
        self._default: Base = None if self._has_caps else self.best_heuristic
        self.leader = self._default
        self._largest_work_ms = 0.0
        self._entrants: list[Base] = []
        self._costs = np.empty((0, 0))
        self._next_season = 1

    @property
    def is_open(self) -> bool:
        is_undecided = len(self._entrants) > 1 and self._costs.shape[1] < _MOST_FUTURES
        return is_undecided or self._futures.jobs.count >= self._next_season

    def meet(self, new_jobs: Records) -> None:
        """Go back to the default base if a job is far larger than any before it, so that no win covers it."""
        work_ms = float(new_jobs["work_ms"].max())
        if work_ms > _FAR_LARGER * self._largest_work_ms and self.leader != self._default:
            self.leader, self._next_season = self._default, 1
        self._largest_work_ms = max(self._largest_work_ms, work_ms)

    def play_round(self) -> None:
        """Play each entrant from the open offer."""
        futures, arrivals = self._futures, self._futures.jobs.count
        if arrivals >= self._next_season:
            self._next_season = min(_SEASON_GROWTH * arrivals, arrivals + _LONGEST_SEASON)
            entrants = [self.leader, None, self.best_heuristic, *self._heuristics()]
            self._entrants = list(dict.fromkeys(entrants))
            self._costs = np.empty((len(self._entrants), 0))
        if None in self._entrants:
            futures.answer_of(None)
        horizon_ms, played = futures.horizon_ms(_HORIZON_FACTOR), self._costs.shape[1]
        numbers = range(_FUTURES.start + played, _FUTURES.stop + played)
        costs = [futures.costs(entrant, [NO_ANSWER], numbers, horizon_ms)[0] for entrant in self._entrants]
        self._costs = np.hstack([self._costs, costs])
        self._judge()

    def _judge(self) -> None:
        played, leading = self._costs.shape[1], self._entrants.index(self.leader)
        behind = self._costs - self._costs[leading]
        means, errors = behind.mean(axis=1), behind.std(axis=1, ddof=1) / math.sqrt(played)
        ranked = [self._entrants[place] for place in np.argsort(means, kind="stable")]
        self.best_heuristic = next(filter(None, ranked), self.best_heuristic)
        sure_leads = -means - _BEYOND_DOUBT * errors
        least_lead = _LEAST_LEAD * np.abs(self._costs[leading]).mean()
        has_evidence = played >= _FUTURES_TO_LEAD and self._futures.jobs.count >= _FEWEST_JOBS
        if has_evidence and sure_leads.max() > least_lead:
            self.leader = self._entrants[sure_leads.argmax()]
        elif played >= _FUTURES_TO_DROP:
            kept = means - _BEYOND_DOUBT * errors < -least_lead
            kept[leading] = True
            self._entrants, self._costs = list(compress(self._entrants, kept)), self._costs[kept]

    def _heuristics(self) -> list[Heuristic]:
        """Each kind with no caps, and with caps around the likeliest."""
        choices = [UNCAPPED]
        if self._has_caps:
            caps = self._likeliest_caps()
            choices += [caps._replace(log_cap=caps.log_cap + steps * _CAP_STEP) for steps in (0, 1, -1)]
        return [
            *self._for_makespan,
            *(kind.with_parameters(caps) for kind in self._kinds for caps in choices),
        ]

    def _likeliest_caps(self) -> SrptParameters:
        """Those of the best heuristic so far, or else a guess from the work of the recent jobs."""
        best, view = self.best_heuristic.parameters, self._futures.view
        if isinstance(best, SrptParameters) and best != UNCAPPED:
            return best
        unit_ms = time_unit_of(view.jobs["work_ms"][: self._futures.jobs.count][-_RECENT_JOBS:].tolist())
        guess, *_ = rough_guesses(unit_ms, int(view.state["executors"]))
        return guess._replace(over_cap_share=_OVER_CAP_SHARE)
