"""Scores the non-exploring policy on fixed episodes, against the reference heuristic."""

from typing import NamedTuple

import numpy as np

from decima.policy.playing import run_policy
from decima.policy.weights import Floats, Policy
from decima.training.algorithm.setup import WorkerSetup, validation_episodes
from decima.training.algorithm.state import TrainingState, Validation
from decima.training.settings import TrainConfig
from decima.workers.pool import WorkerPool
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import relative_cost
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic

_SHARES = 4


class _Share(NamedTuple):
    weights: Floats | None
    """None stands for the reference heuristic."""
    entry_index: int
    number: int


class _Totals(NamedTuple):
    cost: float
    job_ms: float
    jobs: int


def is_validation_due(config: TrainConfig, iteration: int) -> bool:
    """At the end of the warm start, and at every interval of RL."""
    rl_iterations = config.recipe.rl_iterations(iteration)
    return rl_iterations >= 0 and rl_iterations % config.checks.validation_interval == 0


class Validator:
    """Runs the reference heuristic only once, as the episodes never change."""

    def __init__(self, setup: WorkerSetup, agents: WorkerPool) -> None:
        self._setup, self._agents = setup, agents
        self._reference: list[_Totals] = []

    def __call__(self, state: TrainingState) -> TrainingState:
        """The state, with a validation of its averaged weights added."""
        return state.validated(self._validate(state.averaged_weights, state.iteration))

    def _validate(self, weights: Floats, iteration: int) -> Validation:
        shares = self._shares(weights)
        if not self._reference:
            # With this one share, an agent compiles the actor while the others compile the heuristic.
            _, *reference_totals = self._agents.map(_run_share, [shares[0], *self._shares(None)])
            self._reference = _by_entry(reference_totals)
        totals = _by_entry(self._agents.map(_run_share, shares))
        ratios = [
            relative_cost(own.cost, reference.cost)
            for own, reference in zip(totals, self._reference, strict=True)
        ]
        mean_ratio = np.average(ratios, weights=[entry.weight for entry in self._setup.mix])
        mean_jct_ms = sum(each.job_ms for each in totals) / sum(each.jobs for each in totals)
        return Validation(iteration, float(mean_ratio), mean_jct_ms / 1000)

    def _shares(self, weights: Floats | None) -> list[_Share]:
        return [
            _Share(weights, entry, number)
            for entry in range(len(self._setup.mix))
            for number in range(_SHARES)
        ]


def _by_entry(totals: list[_Totals]) -> list[_Totals]:
    return [
        _Totals(*each)
        for each in np.reshape(totals, (-1, _SHARES, len(_Totals._fields))).sum(axis=1).tolist()
    ]


def _run_share(setup: WorkerSetup, share: _Share) -> _Totals:
    def run(episode: Episode) -> _Totals:
        if share.weights is None:
            result = run_heuristic(episode, HEURISTICS[BASELINE])
        else:
            result = run_policy(episode, Policy(setup.config.architecture, share.weights))
        cost = setup.objective(share.entry_index, episode).cost(result)
        return _Totals(cost, result.job_ms, len(result.arrival_ms))

    episodes = validation_episodes(setup, share.entry_index)[share.number :: _SHARES]
    return _Totals(*np.sum([_Totals(0, 0, 0), *map(run, map(setup.with_attributes, episodes))], axis=0))
