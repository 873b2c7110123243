"""All that a run remembers. It is saved whole in last.npz, and a resumed run goes on from it alone."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from decima.policy.checkpoint import Checkpoint
from decima.policy.settings import Architecture
from decima.policy.weights import Floats, Policy, is_graph_weight, random_policy, with_added_blocks
from decima.training.algorithm.optimiser import Adam
from decima.training.settings import TrainConfig
from spark_env.support.errors import InputError
from spark_env.support.randomness import generator

_LEAST_GAIN_ON_START = 0.01
_PLAIN_FIELDS = ("began_trained", "iteration", "jobs", "decisions", "average_cost_rate")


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

    @classmethod
    def initial(cls, config: TrainConfig, pretrained: Policy | None = None) -> "TrainingState":
        if pretrained:
            _, weights = with_added_blocks(pretrained, config.architecture)
        else:
            _, weights = random_policy(
                config.architecture, generator(config.scenario.traffic.seed, "weights")
            )
        if not config.recipe.graph_embedding:
            weights = np.where(is_graph_weight(config.architecture), np.float32(0), weights)
        return cls(
            weights, weights, weights, Adam.at_rest(len(weights)), began_trained=pretrained is not None
        )

    @property
    def best(self) -> Validation:
        """A checkpoint that the run began from is kept unless it is beaten by more than luck would give."""
        start, best = self.validations[0], min(self.validations, key=lambda each: each.relative_cost)
        is_slight = best.relative_cost > start.relative_cost * (1 - _LEAST_GAIN_ON_START)
        return start if self.began_trained and is_slight else best

    @property
    def final_validation(self) -> Validation | None:
        """That of the weights to keep if the run ends here, or None to keep the latest weights.

        If only the random starting weights were validated, the latest are the better bet.
        """
        knows_trained_weights = any(self.began_trained or each.iteration for each in self.validations)
        return self.best if self.is_validated or knows_trained_weights else None

    @property
    def is_validated(self) -> bool:
        return bool(self.validations) and self.validations[-1].iteration == self.iteration

    def validation_at(self, iteration: int) -> Validation | None:
        return next((each for each in self.validations if each.iteration == iteration), None)

    def validated(self, validation: Validation) -> "TrainingState":
        state = replace(self, validations=(*self.validations, validation))
        return replace(state, best_weights=self.averaged_weights) if state.best is validation else state

    def to_checkpoint(self, architecture: Architecture, metadata: dict[str, Any]) -> Checkpoint:
        progress = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        progress |= {
            "adam_steps": self.adam.steps,
            "validations": [each._asdict() for each in self.validations],
        }
        arrays: dict[str, np.ndarray] = {
            "live_weights": self.weights,
            "best_weights": self.best_weights,
            "adam_momentum": self.adam.momentum,
            "adam_mean_square": self.adam.mean_square,
            "recent_rewards": np.array(self.recent_rewards),
            "recent_entropies": np.array(self.recent_entropies),
        }
        return Checkpoint(
            Policy(architecture, self.averaged_weights), metadata | {"progress": progress}, arrays
        )

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "TrainingState":
        arrays = checkpoint.arrays
        try:
            progress = checkpoint.metadata["progress"]
            return cls(
                weights=arrays["live_weights"],
                averaged_weights=checkpoint.policy.weights,
                best_weights=arrays["best_weights"],
                adam=Adam(arrays["adam_momentum"], arrays["adam_mean_square"], progress["adam_steps"]),
                recent_rewards=tuple(arrays["recent_rewards"].tolist()),
                recent_entropies=tuple(arrays["recent_entropies"].tolist()),
                validations=tuple(Validation(**each) for each in progress["validations"]),
                **{name: progress[name] for name in _PLAIN_FIELDS},
            )
        except (KeyError, TypeError):
            raise InputError("holds a policy but no run to resume; fine-tune it with --saved_model") from None
