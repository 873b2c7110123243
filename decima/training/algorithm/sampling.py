"""Samples the decisions that the gradient is computed on (docs/research/algorithm.md).

A choice that the policy was sure of has almost no gradient, but costs as much as any other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.batch import Batch, arrays_in, to_batch
from decima.policy.tape import Tape
from decima.policy.thinning import thinned
from decima.policy.weights import Floats

_LEAST_DOUBT_ALWAYS_KEPT = 0.15
"""Leaving out choices that were in more doubt than this adds more noise than it saves time."""


class Sample(NamedTuple):
    """A batch of some of a tape's decisions. The weights run over the whole tape, with 0 for the rest."""

    batch: Batch
    decision_weights: Floats
    job_weights: Floats

    @property
    def bytes(self) -> int:
        return sum(
            array.nbytes for array in (*arrays_in(self.batch), self.decision_weights, self.job_weights)
        )


def keep_chances(probabilities: NDArray[np.float64], least_chance: float) -> NDArray[np.float64]:
    """The chance of keeping each choice, given its probability under the policy.

    q = clip((1 - probability) / 0.15, least_chance, 1)
    """
    return np.clip((1 - probabilities) / _LEAST_DOUBT_ALWAYS_KEPT, least_chance, 1)


def sample(tape: Tape, least_chance: float, random: np.random.Generator) -> Sample:
    """Keep each decision with its chance q.

    A kept one counts 1 / q times, so sums keep their expected value (Horvitz and Thompson, 1952).
    """
    chances = keep_chances(tape.decisions["probability"][: tape.used["decisions"]], least_chance)
    chances[:1] = 1  # No batch may be empty.
    is_kept = random.random(len(chances)) < chances
    weights = (is_kept / chances).astype(np.float32)
    batch = to_batch(thinned(tape, is_kept))
    return Sample(batch, weights, weights[tape.jobs["decision"][: tape.used["jobs"]]])
