"""Splits an episode among the Spark drivers that it replays, and joins their outcomes.

An application on its recorded executors shares nothing with its neighbours. So each is simulated by itself,
and its scheduler sees only that driver's cluster and jobs, as it would in the plug-in.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Records
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.arrivals import Recording
from spark_env.simulator.catalogue import time_unit_of
from spark_env.simulator.episode import Episode
from spark_env.support.limits import MAX_SPANS
from spark_env.view.layout import NONE


class DriverEpisode(NamedTuple):
    """One driver's part of an episode, as if its log had been imported alone."""

    episode: Episode
    positions: NDArray[np.intp]
    """Where its jobs are among the whole episode's arrivals."""


def run_each_driver(episode: Episode, run: Callable[[Episode], Outcome]) -> Outcome:
    """Play a whole episode with a function that plays one driver's."""
    drivers = split_by_driver(episode)
    return join_outcomes(episode, drivers, [run(driver.episode) for driver in drivers])


def split_by_driver(episode: Episode) -> list[DriverEpisode]:
    """List the episode's drivers by their first arrival. Where jobs share a cluster, there is one."""
    recording = episode.recording
    if recording is None or len(recording.slot_counts) <= 1:
        return [DriverEpisode(episode, np.arange(len(episode.arrivals.time_ms)))]
    in_order = np.argsort(recording.application, kind="stable")
    groups = np.split(in_order, np.cumsum(np.bincount(recording.application))[:-1])
    return [DriverEpisode(_episode_of(episode, recording, positions), positions) for positions in groups]


def _episode_of(episode: Episode, recording: Recording, positions: NDArray[np.intp]) -> Episode:
    episode = episode.only(positions)
    catalogue = episode.catalogue.only(episode.arrivals.job_in_workload)
    slot_counts = recording.slot_counts[recording.application[positions[0]]]
    followers = recording.follower[positions]
    return episode._replace(
        catalogue=catalogue._replace(time_unit_ms=time_unit_of(catalogue.jobs["work_ms"].tolist())),
        cluster=replace(episode.cluster, exec_cap=int(slot_counts[:, 1].max())),
        arrivals=episode.arrivals._replace(job_in_workload=np.arange(len(positions))),
        recording=recording._replace(
            follower=np.where(followers == NONE, NONE, np.searchsorted(positions, followers)),
            gap_ms=recording.gap_ms[positions],
            application=np.zeros(len(positions), np.int32),
            slot_counts=(slot_counts,),
        ),
    )


def join_outcomes(episode: Episode, drivers: Sequence[DriverEpisode], outcomes: Sequence[Outcome]) -> Outcome:
    """Make one outcome from those of these drivers, with their jobs in the episode's order."""
    if len(outcomes) == 1:
        return outcomes[0]
    in_episode_order = np.argsort(np.concatenate([driver.positions for driver in drivers]))
    by_job: dict[str, Any] = {
        name: np.concatenate([getattr(outcome, name) for outcome in outcomes])[in_episode_order]
        for name in ("arrival_ms", "completion_ms", "job_attributes")
    }
    totals: dict[str, Any] = {
        name: sum(getattr(outcome, name) for outcome in outcomes)
        for name in ("job_ms", "busy_ms", "slot_ms", "decisions")
    }
    # A chart has only the cluster's rows, but a list of tasks must have them all.
    all_slots = sum(driver.episode.cluster.exec_cap for driver in drivers)
    executors = all_slots if episode.spans_are_tasks else episode.cluster.exec_cap
    spans = _join_spans(drivers, [outcome.spans for outcome in outcomes], executors)
    return Outcome(**by_job, **totals, end_ms=max(outcome.end_ms for outcome in outcomes), spans=spans)


def _join_spans(drivers: Sequence[DriverEpisode], by_driver: Sequence[Records], executors: int) -> Records:
    """Number the drivers' slots as one cluster's. A slot keeps its number until another one needs it.

    Drivers that now overlap more than in the log can have more than `executors` busy. The rest are left out.
    """
    spans, counts = np.concatenate(by_driver, dtype=by_driver[0].dtype), list(map(len, by_driver))
    if not len(spans):
        return spans
    spans["job"] = np.concatenate(
        [driver.positions[part["job"]] for driver, part in zip(drivers, by_driver, strict=True)]
    )
    slots = spans["executor"].astype(np.int64) * len(drivers) + np.repeat(np.arange(len(drivers)), counts)
    by_start = np.lexsort((spans["end_ms"], spans["start_ms"]))[:MAX_SPANS]
    spans, numbers = spans[by_start], []
    number_of: dict[int, int] = {}
    holders, free_from_ms = [NONE] * executors, np.full(executors, NONE)
    for slot, (start_ms, end_ms) in zip(
        slots[by_start].tolist(), spans[["start_ms", "end_ms"]].tolist(), strict=True
    ):
        if slot not in number_of or holders[number_of[slot]] != slot:
            number_of[slot] = int(free_from_ms.argmin())
        if free_from_ms[number := number_of[slot]] <= start_ms:
            holders[number], free_from_ms[number] = slot, end_ms
            numbers.append(number)
        else:
            numbers.append(NONE)
    spans["executor"] = numbers
    return spans[spans["executor"] != NONE]
