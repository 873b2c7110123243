"""Draws random numbers in compiled code, each from a seed and an index, with no state."""

import numpy as np

from spark_env.jit import inlined_kernel

_GOLDEN_GAP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


@inlined_kernel
def substream(seed: int, index: int) -> int:
    """Draw the seed's `index`-th SplitMix64 output, cut to 63 bits: random bits, and a seed in its turn."""
    bits = np.uint64(seed) + np.uint64(index + 1) * _GOLDEN_GAP
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inlined_kernel
def uniform(seed: int, index: int) -> float:
    """Draw the seed's `index`-th number in [0, 1)."""
    return (substream(seed, index) >> 10) * 2.0**-53
