"""How a workload's own arrivals are replayed: which queries wait for which, and on whose executors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Recording(NamedTuple):
    """The scripts and executors of a replay. Its arrays are by position in the episode's arrivals."""

    scripts: dict[str, bool]
    """Whether each application, by name, is replayed as a script."""
    follower: NDArray[np.int32]
    gap_ms: NDArray[np.int64]
    application: NDArray[np.int32]
    slot_counts: tuple[NDArray[np.int64], ...]
    """Each application's rows of a time and its slots from then on. It is empty if all share one cluster."""
