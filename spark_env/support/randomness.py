"""Randomness keyed by what it is for, never by which process draws it or in what order."""

import hashlib

import numpy as np

Key = tuple[int | str, ...]
"""A path such as (seed, "train", iteration, unit)."""


def stream(*key: int | str) -> int:
    """The non-negative 63-bit seed that a key stands for."""
    digest = hashlib.blake2b("/".join(map(str, key)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def generator(*key: int | str) -> np.random.Generator:
    return np.random.default_rng(stream(*key))
