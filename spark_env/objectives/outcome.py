"""What became of an episode's jobs, in whichever world they ran."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

UNFINISHED = -1
JOB_ATTRIBUTES = np.dtype(
    [("weight", np.float64), ("deadline_ms", np.float64), ("time_alone_ms", np.float64)]
)
DEFAULT_ATTRIBUTES = np.array((1.0, np.inf, np.nan), JOB_ATTRIBUTES)


class Outcome(NamedTuple):
    """The times and totals of one episode under one scheduler.

    Its jobs are in the order of the episode's arrivals, which a script's queries may not keep to.
    """

    arrival_ms: NDArray[np.int64]
    completion_ms: NDArray[np.int64]
    """When each job ended, or UNFINISHED if the horizon cut it short."""
    end_ms: int
    job_ms: float
    """The time that all jobs together spent in the system."""
    busy_ms: float
    decisions: int
    spans: NDArray[Any]
    """Each executor's unbroken runs of one job's tasks. Empty unless they were asked for."""
    held_memory_ms: float = 0.0
    """The memory of executors while they ran tasks. It is 0 on a cluster without classes."""
    used_memory_ms: float = 0.0
    slot_ms: float | None = None
    """Under Spark's rules, each driver's slots over time, from its first arrival to its last completion."""
    job_attributes: NDArray[Any] | None = None
    """Each job's JOB_ATTRIBUTES."""

    @property
    def weight(self) -> NDArray[np.float64]:
        """Each job's weight, which is 1 if it has none."""
        return self._attribute("weight")

    @property
    def deadline_ms(self) -> NDArray[np.float64]:
        """Each job's deadline, counted from its arrival. It is infinite for a job that has none."""
        return self._attribute("deadline_ms")

    @property
    def time_alone_ms(self) -> NDArray[np.float64]:
        """What each job would take alone on the cluster. It is NaN if nothing has asked for it."""
        return self._attribute("time_alone_ms")

    def _attribute(self, name: str) -> NDArray[np.float64]:
        if self.job_attributes is None:
            return np.broadcast_to(DEFAULT_ATTRIBUTES[name], len(self.arrival_ms))
        return self.job_attributes[name]
