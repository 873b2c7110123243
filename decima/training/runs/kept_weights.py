"""Says what a checkpoint holds if RL did not train it, so that nobody takes it for a learned policy."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from decima.policy.checkpoint import load_checkpoint
from decima.training.algorithm.state import random_start


class KeptWeights(NamedTuple):
    caveat: str | None = None
    """What the weights are, as a phrase. None for those that the run's RL has trained."""
    is_policy: bool = True
    """False for weights that are random, or only part of the way through a warm start."""


def kept_weights(path: Path) -> KeptWeights:
    policy, metadata, _ = load_checkpoint(path)
    match metadata.get("validation") or metadata.get("progress") or metadata, metadata.get("settings"):
        case {"iteration": 0}, _ if not policy.architecture.is_built_in:
            # To see if they are random, we would have to import the class that the file names.
            return KeptWeights("the weights that its run started from, unchanged", False)
        case {"iteration": 0}, {"seed": seed}:
            # A run without graph embeddings has zeros in place of some of its random weights.
            is_drawn = policy.weights == random_start(policy.architecture, seed)
            if np.all(is_drawn | (policy.weights == 0)):
                return KeptWeights("the random starting weights, which have had no training", False)
            return KeptWeights("the checkpoint that its run started from, unchanged")
        case {"iteration": int(done)}, {"warm_start_iterations": int(warm_start)} if done <= warm_start:
            progress = f"{done:,} of the warm start's {warm_start:,} iterations"
            caveat = f"weights that only imitate a teacher, after {progress} and no RL"
            return KeptWeights(caveat, is_policy=done == warm_start)
    return KeptWeights()
