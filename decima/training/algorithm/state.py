"""All that a run remembers. A resumed run goes on from this alone."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from decima.policy.networks import random_weights
from decima.policy.settings import Architecture
from decima.policy.weights import Floats, Policy, is_graph_weight, with_added_blocks
from decima.training.algorithm.optimiser import Adam
from decima.training.settings import TrainConfig
from spark_env.support.randomness import generator

_LEAST_GAIN_ON_START = 0.01


class Validation(NamedTuple):
    iteration: int
    relative_cost: float
    """The objective, as a share of the reference heuristic's. Lower is better."""
    mean_jct_s: float


@dataclass(frozen=True)
class TrainingState:
    weights: Floats
    averaged_weights: Floats
    """A moving average of `weights`. This is the policy that is validated and saved."""
    best_weights: Floats
    adam: Adam
    began_trained: bool
    iteration: int = 0
    """Iterations done, the warm start's included."""
    jobs: int = 0
    decisions: int = 0
    average_cost_rate: float = 0.0
    recent_rewards: tuple[float, ...] = ()
    recent_entropies: tuple[float, ...] = ()
    validations: tuple[Validation, ...] = ()
    has_comparable_costs: bool = True
    """False while `validations` hold an earlier release's figure for the objective."""

    @classmethod
    def initial(cls, config: TrainConfig, pretrained: Policy | None = None) -> "TrainingState":
        if pretrained:
            _, weights = with_added_blocks(pretrained, config.architecture)
        else:
            weights = random_start(config.architecture, config.scenario.traffic.seed)
        if not config.recipe.graph_embedding:
            weights = np.where(is_graph_weight(config.architecture), np.float32(0), weights)
        return cls(
            weights, weights, weights, Adam.at_rest(len(weights)), began_trained=pretrained is not None
        )

    @property
    def best(self) -> Validation:
        """The best validation. A checkpoint that the run began from must be beaten by more than luck."""
        start, best = self.validations[0], min(self.validations, key=attrgetter("relative_cost"))
        is_slight = best.relative_cost > start.relative_cost * (1 - _LEAST_GAIN_ON_START)
        return start if self.began_trained and is_slight else best

    @property
    def final_validation(self) -> Validation | None:
        """The validation of the weights to keep if the run ends here, or None to keep the latest.

        If only the random starting weights were validated, the latest are the better bet.
        """
        knows_trained_weights = any(self.began_trained or done.iteration for done in self.validations)
        return self.best if self.is_validated or knows_trained_weights else None

    @property
    def is_validated(self) -> bool:
        return bool(self.validations) and self.validations[-1].iteration == self.iteration

    def validation_at(self, iteration: int) -> Validation | None:
        return next((done for done in self.validations if done.iteration == iteration), None)

    def rescaled(self, best_cost: float) -> "TrainingState":
        """The state with its best validation at this cost, and the others in proportion."""
        factor = best_cost / self.best.relative_cost
        validations = (done._replace(relative_cost=factor * done.relative_cost) for done in self.validations)
        return replace(self, validations=tuple(validations), has_comparable_costs=True)

    def validated(self, validation: Validation) -> "TrainingState":
        state = replace(self, validations=(*self.validations, validation))
        return replace(state, best_weights=self.averaged_weights) if state.best is validation else state

    def after_warm_start(self) -> "TrainingState":
        """The state that RL starts from. A warm start that has made validation worse is dropped."""
        start, latest = self.validations[0], self.validations[-1]
        if latest.relative_cost <= start.relative_cost:
            return self
        validations = (*self.validations[:-1], start._replace(iteration=latest.iteration))
        weights = self.best_weights
        return replace(self, weights=weights, averaged_weights=weights, validations=validations)

    @property
    def is_back_at_start(self) -> bool:
        return (
            self.is_validated and self.best.iteration == 0 and np.array_equal(self.weights, self.best_weights)
        )


def random_start(architecture: Architecture, seed: int) -> Floats:
    """The weights with which a run of this seed begins, unless it is given a checkpoint."""
    return random_weights(architecture, generator(seed, "weights"))
