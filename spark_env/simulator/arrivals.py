"""Which jobs of the workload arrive in an episode, and when."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Arrivals(NamedTuple):
    """One episode's jobs, in arrival order."""

    time_ms: NDArray[np.int64]
    job_in_workload: NDArray[np.int64]
    job_attributes: NDArray[np.float64] | None = None
    """[jobs, 2]: the weight and the deadline that an arrivals file gives each, or NaN."""

    def first(self, jobs: int) -> "Arrivals":
        """Keep only the earliest jobs."""
        job_attributes = None if self.job_attributes is None else self.job_attributes[:jobs]
        return Arrivals(self.time_ms[:jobs], self.job_in_workload[:jobs], job_attributes)
