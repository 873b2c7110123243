"""Advantages and the input-dependent baseline, as pure functions of arrays."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import entry_point

Vector: TypeAlias = NDArray[np.float64]


def lambda_advantages(rewards: Vector, values: Vector, discounts: Vector, lambdas: Vector) -> Vector:
    """Each decision's lambda-return less its value. Entry i covers the time from decision i to the next.

    With no values and every lambda 1, these are plain discounted returns.
    """
    advantages = rewards + discounts * np.append(values[1:], 0.0) - values
    _accumulate_backwards(advantages, discounts * lambdas)
    return advantages


@entry_point
def _accumulate_backwards(terms: Vector, factors: Vector) -> None:
    for index in range(len(terms) - 2, -1, -1):
        terms[index] += factors[index] * terms[index + 1]


def same_moment_baselines(times: Sequence[Vector], advantages: Sequence[Vector]) -> list[Vector]:
    """For each decision of each rollout, the mean advantage of the other rollouts at that moment.

    A rollout's times are those of its decisions and then of its end, after which its advantage is 0.
    """
    curves = []
    for own_times, own in zip(times, advantages, strict=True):
        moments, first_at_moment = np.unique(own_times, return_index=True)
        curves.append((moments, np.append(own, 0.0)[first_at_moment]))
    return [
        np.mean(
            [np.interp(own_times[:-1], *curve, right=0.0) for curve in curves[:own] + curves[own + 1 :]],
            axis=0,
        )
        for own, own_times in enumerate(times)
    ]
