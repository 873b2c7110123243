"""Measures how long each of an episode's jobs would take if no other job ran on its executors."""

import numpy as np
from numpy.typing import NDArray

from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.simulator.arrivals import Arrivals, Recording
from spark_env.simulator.drivers import split_by_driver
from spark_env.simulator.episode import Episode
from spark_env.simulator.state import NEVER
from spark_env.simulator.stepping import run_heuristic
from spark_env.view.layout import NONE

_FAR_FUTURE_MS = 2**60
_FIRST_WINDOW = 8


def times_alone_ms(episode: Episode) -> NDArray[np.int64]:
    """Give each job's time alone, with the task times that it has in this episode. It is at least 1 ms."""
    times_ms = np.empty(len(episode.arrivals.time_ms), np.int64)
    for part, positions in split_by_driver(episode._replace(horizon_ms=NEVER, job_attributes=None)):
        recording = part.recording
        if recording and np.count_nonzero(recording.follower == NONE) == 1:
            times_ms[positions] = _times_ms(part)  # The queries of one script never meet.
        elif recording and recording.slot_counts:
            times_ms[positions] = _on_recorded_executors(part, recording.slot_counts[0], _FIRST_WINDOW)
        else:
            times_ms[positions] = _times_ms(_ages_apart(part))
    return np.maximum(times_ms, 1)


def _times_ms(episode: Episode) -> NDArray[np.int64]:
    outcome = run_heuristic(episode, HEURISTICS[BASELINE])
    return outcome.completion_ms - outcome.arrival_ms


def _ages_apart(episode: Episode) -> Episode:
    """Let each job arrive ages after the one before it. It keeps its place, and so its task times."""
    jobs = episode.arrivals.job_in_workload
    time_ms = np.arange(len(jobs)) * (_FAR_FUTURE_MS // len(jobs))
    return episode._replace(arrivals=Arrivals(time_ms, jobs), recording=None)


def _on_recorded_executors(
    episode: Episode, slot_counts: NDArray[np.int64], window: int
) -> NDArray[np.int64]:
    """Run the queries ages apart, each on the slots that came and went from its recorded arrival on.

    All later changes for every query would be quadratic. So each gets a `window` of them, and those that
    outlast theirs run again with a longer one.
    """
    (arrival_ms, jobs, _), apart = episode.arrivals, _ages_apart(episode)
    counts = np.vstack([[-_FAR_FUTURE_MS, 0], slot_counts])
    in_force = np.searchsorted(counts[:, 0], arrival_ms) - 1
    changes = np.minimum(in_force[:, None] + np.arange(window), len(counts) - 1)
    after_ms = np.clip(counts[changes, 0] - arrival_ms[:, None], -1, _FAR_FUTURE_MS // len(jobs) // 2)
    slots = counts[changes, 1]
    slots[:, -1] = counts[-1, 1]  # The last count is never 0, so every query ends.
    windows = np.stack([apart.arrivals.time_ms[:, None] + after_ms, slots], axis=-1).reshape(-1, 2)
    zeros = np.zeros(len(jobs), np.int32)
    recording = Recording({}, np.full_like(zeros, NONE), zeros.astype(np.int64), zeros, (windows,))
    times_ms = _times_ms(apart._replace(recording=recording))
    if (outlasted := (changes[:, -1] < len(counts) - 1) & (times_ms >= after_ms[:, -1])).any():
        times_ms[outlasted] = _on_recorded_executors(episode.only(outlasted), slot_counts, 4 * window)
    return times_ms
