"""Which jobs of the workload arrive in an episode and when, and how recorded ones are replayed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Arrivals(NamedTuple):
    """One episode's jobs, in arrival order."""

    time_ms: NDArray[np.int64]
    job_in_workload: NDArray[np.int64]
    job_attributes: NDArray[np.float64] | None = None
    """[jobs, 2]: the weight and the deadline that an arrivals file gives each, or NaN."""


class Recording(NamedTuple):
    """Which queries of a replay wait for which, and on whose executors. Its arrays go by arrival."""

    scripts: dict[str, bool]
    """Whether each application, by name, is replayed as a script."""
    follower: NDArray[np.int32]
    gap_ms: NDArray[np.int64]
    application: NDArray[np.int32]
    slot_counts: tuple[NDArray[np.int64], ...]
    """Each application's rows of a time and its slots from then on. It is empty if all share one cluster."""
