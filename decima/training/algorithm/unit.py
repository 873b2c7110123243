"""The unit of work: one arrival sequence, its rollouts, and the gradient that they give."""

from typing import NamedTuple

from decima.policy.weights import Floats, Policy
from decima.training.algorithm.actor_critic import explore_choices
from decima.training.algorithm.piece import Piece, UnitResult, affordable_piece
from decima.training.algorithm.schedules import Hyperparameters
from decima.training.algorithm.setup import WorkerSetup, training_entry, training_episode
from decima.training.algorithm.weight_noise import explore_weights
from spark_env.simulator.episode import Episode


class Unit(NamedTuple):
    weights: Floats
    iteration: int
    number: int
    schedule: Hyperparameters
    average_cost_rate: float

    def episode(self, setup: WorkerSetup) -> Episode:
        return training_episode(setup, self.iteration, self.number, self.schedule.reset_prob)


def expected_work(setup: WorkerSetup, unit: Unit) -> float:
    episode = unit.episode(setup)
    stages = episode.catalogue.jobs["unfinished_stages"][episode.arrivals.job_in_workload].sum()
    return stages * episode.cluster.exec_cap**0.5


def run_unit(setup: WorkerSetup, unit: Unit) -> UnitResult:
    recipe, policy = setup.config.recipe, Policy(setup.config.architecture, unit.weights)
    episode, reference = affordable_piece(setup.with_attributes(unit.episode(setup)), recipe)
    objective = setup.objective(training_entry(setup, unit.iteration, unit.number), episode)
    piece = Piece(episode, objective, reference)
    if unit.schedule.explores_weights:
        return explore_weights(piece, policy, recipe)
    return explore_choices(setup, piece, policy, unit.schedule, unit.average_cost_rate)
