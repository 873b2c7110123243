"""Jobs, a cluster and a way for jobs to arrive. Training, tuning, evaluation and the envs all start here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, starmap
from typing import Any, Self, TypeVar

import numpy as np

from spark_env.cluster.settings import Cluster
from spark_env.objectives.registry import check_job_attributes
from spark_env.scenario.arrivals import (
    at_speed,
    draw_arrivals,
    interval_at_load,
    read_arrivals,
    recorded_arrivals,
)
from spark_env.scenario.attribute_checks import attributes_read_by, faults_left_by
from spark_env.scenario.episodes import EVALUATE, draw_episode, traffic_like, with_jobs_like
from spark_env.scenario.job_attributes import stated_attribute_names, with_drawn_attributes
from spark_env.scenario.replaying import recording_of
from spark_env.scenario.settings import ScenarioSpec, Traffic, Variation
from spark_env.simulator.arrivals import Arrivals, Recording
from spark_env.simulator.catalogue import Catalogue, pack
from spark_env.simulator.episode import Episode
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_EVALUATION_JOBS
from spark_env.support.randomness import Key, generator
from spark_env.workload.job_attributes import AttributeReader, Faults, first_faults, refuse_malformed
from spark_env.workload.jobs import Workload

_T = TypeVar("_T")
_DEFAULT_EPISODES = 10
_MOST_BACKLOG_JOBS = 5


@dataclass(frozen=True, eq=False)
class PackedScenario:
    """The part of a scenario that draws episodes. It holds only arrays, so it is cheap to send to agents."""

    spec: ScenarioSpec
    catalogue: Catalogue = field(repr=False)

    @property
    def cluster(self) -> Cluster:
        return self.spec.cluster

    @property
    def traffic(self) -> Traffic:
        return self.spec.traffic

    def draw(self, key: Key, random: np.random.Generator, variation: Variation, piece_jobs: int) -> Episode:
        """Draw an episode with one of the variation's values for each setting that it lists.

        A stream longer than `piece_jobs` gives only a piece of that length, unless that is 0.
        """

        def one_of(values: Sequence[_T], otherwise: _T) -> _T:
            return values[int(random.integers(len(values)))] if values else otherwise

        drawn: dict[str, Any] = {name: one_of(values, None) for name, values in variation.of_cluster.items()}
        cluster, traffic = replace(self.cluster, **drawn) if drawn else self.cluster, self.traffic
        mean_work_ms = self.catalogue.jobs["work_ms"].mean()
        intervals_ms = [interval_at_load(mean_work_ms, load, cluster.exec_cap) for load in variation.load]
        interval_ms = one_of(intervals_ms, traffic.stream_interval)
        batch_jobs = one_of(variation.num_init_dags, traffic.num_init_dags)
        stream_jobs = one_of(variation.num_stream_dags, traffic.num_stream_dags)
        burst_size = one_of(variation.burst_size, traffic.burst_size)
        if 0 < piece_jobs < stream_jobs:
            # Only a stream's first piece opens with its batch. The others open with a small backlog.
            if random.random() >= piece_jobs / stream_jobs:
                batch_jobs = int(random.integers(1, _MOST_BACKLOG_JOBS + 1))
            stream_jobs = piece_jobs
        jobs = len(self.catalogue.jobs)
        arrivals = draw_arrivals(jobs, batch_jobs, stream_jobs, interval_ms, random, burst_size)
        return Episode(self.catalogue, cluster, arrivals, key)


@dataclass(frozen=True, eq=False)
class Scenario(PackedScenario):
    """A spec with its files read, which gives episodes."""

    workload: Workload
    replayed: dict[int, Arrivals] = field(repr=False)
    """The arrivals to replay, by episode number. Empty if arrivals are drawn."""
    attribute_faults: Faults = field(repr=False)
    """The first malformed weight and deadline that an episode could meet."""
    recording: Recording | None = field(default=None, repr=False)
    """How the queries ran, if the workload's own arrivals are replayed under Spark's rules."""

    @classmethod
    def of(cls, spec: ScenarioSpec, workload: Workload) -> Self:
        catalogue = pack(workload, spec.cluster)
        replayed = {0: recorded_arrivals(workload)} if spec.replays_recording else {}
        reader, speed = AttributeReader(spec.replay.arrivals, from_text=True), spec.replay.arrival_speed
        if spec.replay.arrivals is not None:
            replayed = read_arrivals(spec.replay.arrivals, workload, reader)
        replayed = {number: at_speed(arrivals, speed) for number, arrivals in replayed.items()}
        faults = first_faults([reader.faults, faults_left_by(replayed.values(), workload)])
        if replayed:  # Tuning draws episodes like the replayed ones.
            spec = replace(spec, traffic=traffic_like(list(replayed.values()), spec.traffic))
        recording = None
        if spec.replays_recording and spec.cluster.has_spark_rules:
            recording = recording_of([workload.jobs[job] for job in replayed[0].job_in_workload], spec.replay)
        return cls(spec, catalogue, workload, replayed, faults, recording)

    @property
    def packed(self) -> PackedScenario:
        return PackedScenario(self.spec, self.catalogue)

    @property
    def most_jobs(self) -> int:
        """The most jobs in any one episode."""
        return max((len(arrivals.time_ms) for arrivals in self.replayed.values()), default=self.traffic.jobs)

    @property
    def job_attributes(self) -> set[str]:
        """The names of the attributes, weight and deadline, that at least one job has."""
        return stated_attribute_names(self.workload, self.traffic, self.replayed.values())

    def check_attributes(self, attributes: Collection[str], reader: str) -> None:
        """Refuse a malformed value of the attributes that `reader`, such as a scheme's label, would use."""
        refuse_malformed(self.attribute_faults, attributes, reader)

    def check_objective(self, learn_obj: str) -> None:
        """Refuse an objective that would read a malformed attribute, or needs one that no job has."""
        self.check_attributes(attributes_read_by(learn_obj), f"learn_obj {learn_obj}")
        check_job_attributes(learn_obj, self.job_attributes)

    def check_figures(self) -> None:
        """Refuse results whose weighted mean or share of late jobs would leave some jobs' values out."""
        self.check_attributes(self.job_attributes, "the results")

    def resized(self, executors: int) -> Self:
        """The same arrivals on another number of executors, which all jobs share."""
        cluster = replace(self.cluster, exec_cap=executors)
        return replace(self, spec=replace(self.spec, cluster=cluster, on_recorded_executors=False))

    def at_load(self, load: float) -> Self:
        """The same jobs, arriving faster or slower."""
        interval_ms = interval_at_load(self.workload.mean_work_ms, load, self.cluster.exec_cap)
        return replace(self, spec=self.spec.with_traffic(stream_interval=interval_ms))

    def arrivals(self, count: int | None = None) -> dict[int, Arrivals]:
        """The first episodes' arrivals, by number."""
        if self.spec.replays_recording:
            return dict.fromkeys(range(count or _DEFAULT_EPISODES), self.replayed[0])
        if self.replayed:
            return dict(islice(self.replayed.items(), count))
        count = count or _DEFAULT_EPISODES
        if (jobs := count * self.traffic.jobs) > MAX_EVALUATION_JOBS:
            raise InputError(
                f"{count:,} episodes have {jobs:,} jobs, and the limit is {MAX_EVALUATION_JOBS:,}"
            )
        return {number: draw_episode(self.workload, self.traffic, number) for number in range(count)}

    def arrivals_at(self, position: int) -> dict[int, Arrivals]:
        """The arrivals of one episode, counted from 0. An arrivals file starts over after its last."""
        if self.spec.replays_recording:
            return {position: self.replayed[0]}
        if self.replayed:
            return dict([list(self.replayed.items())[position % len(self.replayed)]])
        return {position: draw_episode(self.workload, self.traffic, position)}

    def episodes(self, arrivals: Mapping[int, Arrivals], purpose: str = EVALUATE) -> list[Episode]:
        """Give each numbered episode its own draw of task durations."""
        recording = self.recording if purpose == EVALUATE else None  # Tuning draws its arrivals.
        if recording and not self.spec.on_recorded_executors:
            recording = recording._replace(slot_counts=())

        def episode(number: int, jobs: Arrivals) -> Episode:
            key = (self.traffic.seed, purpose, number)
            if purpose != EVALUATE:
                jobs = with_jobs_like(list(self.replayed.values()), jobs, generator(*key, "jobs"))
            bare = Episode(self.catalogue, self.cluster, jobs, key, recording=recording)
            return with_drawn_attributes(bare, self.traffic)

        return list(starmap(episode, arrivals.items()))

    def episode(self, position: int, seed: int) -> Episode:
        """One of the episodes of an evaluation with this seed."""
        seeded = replace(self, spec=self.spec.with_traffic(seed=seed))
        return seeded.episodes(seeded.arrivals_at(position))[0]
