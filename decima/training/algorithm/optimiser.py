"""Adam in numpy, so that the trainer's own process never pays for loading TensorFlow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.training.algorithm.returns import Vector

_MOMENTUM_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.99, 1e-8
_MAX_NORM = 1.0


class Adam(NamedTuple):
    """The optimiser of Kingma and Ba (2015), as an immutable value."""

    momentum: Vector
    mean_square: Vector
    steps: int

    @classmethod
    def at_rest(cls, size: int) -> "Adam":
        return cls(np.zeros(size), np.zeros(size), 0)

    def after(self, gradient: Vector) -> "Adam":
        return Adam(
            _MOMENTUM_DECAY * self.momentum + (1 - _MOMENTUM_DECAY) * gradient,
            _SQUARE_DECAY * self.mean_square + (1 - _SQUARE_DECAY) * gradient**2,
            self.steps + 1,
        )

    def direction(self) -> Vector:
        """The step to take, before the learning rate."""
        momentum = self.momentum / (1 - _MOMENTUM_DECAY**self.steps)
        return -momentum / (np.sqrt(self.mean_square / (1 - _SQUARE_DECAY**self.steps)) + _EPSILON)


def clip_by_group(gradient: Vector, in_group: NDArray[np.bool_]) -> Vector:
    """Limit the norm inside and outside the group separately, so that neither drowns the other."""
    inside, outside = (
        max(1.0, np.sqrt(np.sum(part**2)) / _MAX_NORM) for part in (gradient[in_group], gradient[~in_group])
    )
    return gradient / np.where(in_group, inside, outside)
