"""What `train` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from decima.policy.settings import BUILT_IN
from decima.training.algorithm.events import StopReason
from decima.training.runs.metrics import read_metrics

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TrainingRun:
    """A run that has stopped, and where its files are."""

    folder: Path
    checkpoint: Path
    """best.npz. As a scheduler or a path, the run stands for that."""
    stop_reason: StopReason
    iterations: int
    network: str = BUILT_IN

    def __fspath__(self) -> str:
        return str(self.checkpoint)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each iteration, with the columns of metrics.jsonl."""
        import pandas as pd

        return pd.DataFrame(read_metrics(self.folder)).set_index("iteration")
