"""A run's state as the checkpoint last.npz, from which alone the run is resumed."""

from typing import Any

import numpy as np

from decima.policy.checkpoint import Checkpoint
from decima.policy.settings import Architecture
from decima.policy.weights import Policy
from decima.training.algorithm.optimiser import Adam
from decima.training.algorithm.state import TrainingState, Validation
from decima.training.runs.without_later_settings import with_implied_progress
from spark_env.support.errors import InputError

_SCALARS = ("began_trained", "iteration", "jobs", "decisions", "average_cost_rate", "has_comparable_costs")


def as_checkpoint(state: TrainingState, architecture: Architecture, metadata: dict[str, Any]) -> Checkpoint:
    progress = {name: getattr(state, name) for name in _SCALARS}
    progress["adam_steps"] = state.adam.steps
    progress["validations"] = [validation._asdict() for validation in state.validations]
    arrays: dict[str, np.ndarray] = {
        "live_weights": state.weights,
        "best_weights": state.best_weights,
        "adam_momentum": state.adam.momentum,
        "adam_mean_square": state.adam.mean_square,
        "recent_rewards": np.array(state.recent_rewards),
        "recent_entropies": np.array(state.recent_entropies),
    }
    return Checkpoint(Policy(architecture, state.averaged_weights), metadata | {"progress": progress}, arrays)


def state_in(checkpoint: Checkpoint) -> TrainingState:
    arrays = checkpoint.arrays
    try:
        progress = with_implied_progress(checkpoint.metadata)
        return TrainingState(
            weights=arrays["live_weights"],
            averaged_weights=checkpoint.policy.weights,
            best_weights=arrays["best_weights"],
            adam=Adam(arrays["adam_momentum"], arrays["adam_mean_square"], progress["adam_steps"]),
            recent_rewards=tuple(arrays["recent_rewards"].tolist()),
            recent_entropies=tuple(arrays["recent_entropies"].tolist()),
            validations=tuple(Validation(**fields) for fields in progress["validations"]),
            **{name: progress[name] for name in _SCALARS},
        )
    except (KeyError, TypeError):
        raise InputError("holds a policy but no run to resume; fine-tune it with --saved_model") from None
