"""What `simulate` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Records
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_SPANS

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Schedule:
    """One episode's jobs, in arrival order."""

    names: tuple[str, ...]
    arrival_ms: NDArray[np.int64]
    completion_ms: NDArray[np.int64]
    _tasks: Records = field(default=None, repr=False, compare=False)

    @property
    def mean_jct_s(self) -> float:
        return float(np.mean(self.completion_ms - self.arrival_ms) / 1000)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each task, in the order of their starts. A wide task has one for each of its slots."""
        import pandas as pd

        if len(self._tasks) >= MAX_SPANS:
            raise InputError(f"a schedule keeps fewer than {MAX_SPANS:,} tasks; simulate fewer jobs")
        tasks = pd.DataFrame({name: self._tasks[name].astype(np.int64) for name in self._tasks.dtype.names})
        tasks["name"] = np.array(self.names, object)[tasks["job"]]
        tasks["stage"] = tasks["row"] - tasks.groupby("job")["row"].transform("min")
        columns = ["job", "name", "stage", "executor", "start_ms", "end_ms"]
        return tasks[columns].sort_values(["start_ms", "executor"], ignore_index=True)
