"""Jobs, a cluster and a way for jobs to arrive. Commands, the Python API and the envs all start here."""

import dataclasses
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from spark_env.arrivals import Arrivals, at_speed, read_arrivals, recorded_arrivals
from spark_env.cluster import Cluster
from spark_env.config import JobSource, Pace, Replay, Traffic
from spark_env.episodes import draw_episode, draw_episodes, traffic_like, with_noise
from spark_env.errors import InputError, located
from spark_env.settings import section_from
from spark_env.simulator.catalogue import pack
from spark_env.simulator.episode import Episode
from spark_env.simulator.fit import check_fit
from spark_env.sources import load_workload, with_workload_settings
from spark_env.workload import Workload

SECTIONS = (JobSource, Cluster, Traffic, Pace, Replay)
_DEFAULT_EPISODES = 10
DRAWING_SETTINGS = ("num_init_dags", "num_stream_dags", "stream_interval", "load")


class Scenario:
    """`settings` has the names of the flags. Its `workload` may also be a `Workload`."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        settings = {name: value for name, value in settings.items() if value is not None}
        given = settings.get("workload")
        self.workload = (
            given if isinstance(given, Workload) else load_workload(section_from(JobSource, settings))
        )
        values = with_workload_settings(settings, self.workload)
        self.cluster, self.traffic = section_from(Cluster, values), section_from(Traffic, values)
        self.catalogue = pack(self.workload, self.cluster.warmup_delay)
        with located(self.workload.origin):
            check_fit(self.catalogue, self.cluster)

        replay = section_from(Replay, settings)
        self.replays_recording = (
            replay.arrivals is None
            and self.workload.has_arrivals
            and not any(name in settings for name in DRAWING_SETTINGS)
        )
        self._replayed: dict[int, Arrivals] = {}
        if replay.arrivals is not None:
            if "load" in settings:
                raise InputError(
                    "load draws new arrivals; to change the pace of given ones, use arrival_speed"
                )
            self._replayed = read_arrivals(Path(replay.arrivals), self.workload)
        elif self.replays_recording:
            self._replayed = {0: recorded_arrivals(self.workload)}
        elif replay.arrival_speed != 1:
            raise InputError("arrival_speed is for replayed arrivals; set the pace of drawn ones with load")
        if self._replayed:
            self._replayed = {
                number: at_speed(each, replay.arrival_speed) for number, each in self._replayed.items()
            }
            self.traffic = traffic_like(list(self._replayed.values()), self.traffic)

    @property
    def most_jobs(self) -> int:
        """In any one episode."""
        return max((len(each.time_ms) for each in self._replayed.values()), default=self.traffic.jobs)

    def arrivals(self, count: int | None = None) -> dict[int, Arrivals]:
        """The first episodes' arrivals, by number."""
        if self.replays_recording:
            return dict.fromkeys(range(count or _DEFAULT_EPISODES), self._replayed[0])
        if self._replayed:
            return dict(islice(self._replayed.items(), count))
        return draw_episodes(self.workload, self.traffic, count or _DEFAULT_EPISODES)

    def episode(self, position: int, seed: int) -> Episode:
        """One of an evaluation's episodes, counted from 0. An arrivals file starts over after its last."""
        if self.replays_recording:
            arrivals = {position: self._replayed[0]}
        elif self._replayed:
            arrivals = dict([list(self._replayed.items())[position % len(self._replayed)]])
        else:
            arrivals = {
                position: draw_episode(self.workload, dataclasses.replace(self.traffic, seed=seed), position)
            }
        return with_noise(self.catalogue, self.cluster, arrivals, seed)[0]
