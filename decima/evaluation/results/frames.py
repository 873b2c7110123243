"""Results as pandas data frames. pandas is slow to import, so this module is loaded only when asked for."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from decima.evaluation.compare import Comparison
from decima.evaluation.statistics import jct_s, runs_by_row


def jobs_frame(comparison: Comparison) -> pd.DataFrame:
    return pd.concat(_episode_frames(comparison), ignore_index=True)


def _episode_frames(comparison: Comparison) -> Iterator[pd.DataFrame]:
    names = np.array([job.name for job in comparison.workload.jobs], object)
    for scheme, runs in runs_by_row(comparison.outcomes, comparison.groups).items():
        for run in runs:
            for (episode, arrivals), outcome in zip(
                comparison.arrivals.items(), comparison.outcomes[run], strict=True
            ):
                yield pd.DataFrame(
                    {
                        "scheme": scheme,
                        "run": run,
                        "episode": episode,
                        "job": np.arange(len(outcome.arrival_ms)),
                        "name": names[arrivals.job_in_workload],
                        "arrival_ms": outcome.arrival_ms,
                        "completion_ms": outcome.completion_ms,
                        "jct_s": jct_s(outcome),
                        "weight": outcome.weight,
                        "deadline_ms": np.where(np.isinf(outcome.deadline_ms), np.nan, outcome.deadline_ms),
                        "time_alone_ms": outcome.time_alone_ms,
                    }
                )
