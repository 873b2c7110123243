"""Scores the non-exploring policy on fixed episodes, against the reference heuristic."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from decima.policy.networks import run_episodes
from decima.policy.weights import Floats, Policy
from decima.training.algorithm.setup import WorkerSetup, validation_episodes
from decima.training.algorithm.state import TrainingState, Validation
from decima.training.settings import TrainConfig
from decima.workers.pool import WorkerPool
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import Objective, Scores, relative_cost
from spark_env.objectives.outcome import Outcome
from spark_env.objectives.times import MeanCompletionTime
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.users_code import call_users_code

_SHARES = 4


class _Share(NamedTuple):
    """The part of one entry's validation episodes that an agent plays."""

    weights: Floats | None
    """The policy's weights, or None for the reference heuristic."""
    entry_index: int
    number: int


class _Played(NamedTuple):
    """An episode's outcome, and the objective in the time unit of its jobs."""

    objective: Objective
    outcome: Outcome


def is_validation_due(config: TrainConfig, iteration: int) -> bool:
    """Whether this is the end of the warm start, or of an interval of RL."""
    rl_iterations = config.recipe.rl_iterations(iteration)
    return rl_iterations >= 0 and rl_iterations % config.checks.validation_interval == 0


class Validator:
    """Validates a run's weights. It plays the reference heuristic only once, as the episodes never change."""

    def __init__(self, setup: WorkerSetup, agents: WorkerPool) -> None:
        self._setup, self._agents = setup, agents
        self._reference: list[float] = []

    def __call__(self, state: TrainingState) -> TrainingState:
        """The state, with a validation of its averaged weights added."""
        if not state.has_comparable_costs:  # Only the best weights are left to be validated again.
            state = state.rescaled(self._validate(state.best_weights, state.best.iteration).relative_cost)
        return state.validated(self._validate(state.averaged_weights, state.iteration))

    def _validate(self, weights: Floats, iteration: int) -> Validation:
        shares = self._shares(weights)
        if not self._reference:
            # With this one share, an agent compiles the actor while the others compile the heuristic.
            _, *reference = self._agents.map(_run_share, [shares[0], *self._shares(None)])
            self._reference = _figures_by_entry(reference)
        played = self._agents.map(_run_share, shares)
        ratios = list(map(relative_cost, _figures_by_entry(played), self._reference))
        mean_ratio = np.average(ratios, weights=[entry.weight for entry in self._setup.mix])
        mean_jct_s = MeanCompletionTime(1000.0).figure_of([outcome for _, outcome in chain(*played)])
        return Validation(iteration, float(mean_ratio), mean_jct_s)

    def _shares(self, weights: Floats | None) -> list[_Share]:
        return [
            _Share(weights, entry, number)
            for entry in range(len(self._setup.mix))
            for number in range(_SHARES)
        ]


def _figures_by_entry(shares: list[list[_Played]]) -> list[float]:
    return [_figure(chain(*shares[first : first + _SHARES])) for first in range(0, len(shares), _SHARES)]


def _figure(episodes: Iterable[_Played]) -> float:
    """The figure that a table would show. Each workload of a mix is scored in its own time unit."""
    by_unit: dict[float, list[_Played]] = defaultdict(list)
    for played in episodes:
        by_unit[played.objective.time_unit_ms].append(played)
    scores = [
        call_users_code(
            "in validation", alike[0].objective.scores, [outcome for _, outcome in alike], role="objective"
        )
        for alike in by_unit.values()
    ]
    return Scores(*map(np.concatenate, zip(*scores, strict=True))).figure


def _run_share(setup: WorkerSetup, share: _Share) -> list[_Played]:
    episodes = list(
        map(setup.with_attributes, validation_episodes(setup, share.entry_index)[share.number :: _SHARES])
    )
    if share.weights is None:
        outcomes = [run_heuristic(episode, HEURISTICS[BASELINE]) for episode in episodes]
    else:
        outcomes = run_episodes(episodes, Policy(setup.config.architecture, share.weights))
    return list(map(_Played, (setup.objective(share.entry_index, episode) for episode in episodes), outcomes))
