"""Jobs, a cluster and a way for jobs to arrive. Training, tuning, evaluation and the envs all start here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice, starmap
from typing import Self

from spark_env.cluster.settings import Cluster
from spark_env.scenario.arrivals import at_speed, interval_at_load, read_arrivals, recorded_arrivals
from spark_env.scenario.episodes import EVALUATE, draw_episode, draw_episodes, traffic_like, with_jobs_like
from spark_env.scenario.job_attributes import stated_attribute_names, with_drawn_attributes
from spark_env.scenario.replaying import recording_of
from spark_env.scenario.settings import ScenarioSpec, Traffic
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.catalogue import Catalogue, pack
from spark_env.simulator.episode import Episode
from spark_env.simulator.fit import check_fit
from spark_env.simulator.spark.recording import Recording
from spark_env.support.errors import located
from spark_env.support.randomness import generator
from spark_env.workload.jobs import Workload

_DEFAULT_EPISODES = 10


@dataclass(frozen=True, eq=False)
class Scenario:
    """A spec with its files read, which gives episodes."""

    spec: ScenarioSpec
    workload: Workload
    catalogue: Catalogue = field(repr=False)
    replayed: dict[int, Arrivals] = field(repr=False)
    """By episode number. Empty if arrivals are drawn."""
    recording: Recording | None = field(default=None, repr=False)
    """If the workload's own arrivals are replayed under Spark's rules."""

    @classmethod
    def of(cls, spec: ScenarioSpec, workload: Workload) -> Self:
        catalogue = pack(workload, spec.cluster)
        with located(workload.origin):
            check_fit(catalogue, spec.cluster)
        replayed = {0: recorded_arrivals(workload)} if spec.replays_recording else {}
        if spec.replay.arrivals is not None:
            replayed = read_arrivals(spec.replay.arrivals, workload)
        replayed = {number: at_speed(each, spec.replay.arrival_speed) for number, each in replayed.items()}
        if replayed:  # Tuning draws episodes like the replayed ones.
            spec = replace(spec, traffic=traffic_like(list(replayed.values()), spec.traffic))
        if not (spec.replays_recording and spec.cluster.has_spark_rules):
            return cls(spec, workload, catalogue, replayed)
        in_order = [workload.jobs[job] for job in replayed[0].job_in_workload]
        return cls(spec, workload, catalogue, replayed, recording_of(in_order, spec.replay))

    @property
    def cluster(self) -> Cluster:
        return self.spec.cluster

    @property
    def traffic(self) -> Traffic:
        return self.spec.traffic

    @property
    def most_jobs(self) -> int:
        """In any one episode."""
        return max((len(each.time_ms) for each in self.replayed.values()), default=self.traffic.jobs)

    @property
    def job_attributes(self) -> set[str]:
        """Those of a weight and a deadline that at least one job has."""
        return stated_attribute_names(self.workload, self.traffic, self.replayed.values())

    def resized(self, executors: int) -> Self:
        """The same arrivals on another number of executors, which all jobs share."""
        cluster = replace(self.cluster, exec_cap=executors)
        return replace(self, spec=replace(self.spec, cluster=cluster, on_recorded_executors=False))

    def at_load(self, load: float) -> Self:
        """The same jobs, arriving faster or slower."""
        interval_ms = interval_at_load(self.workload.mean_work_ms, load, self.cluster.exec_cap)
        return replace(
            self, spec=replace(self.spec, traffic=replace(self.traffic, stream_interval=interval_ms))
        )

    def arrivals(self, count: int | None = None) -> dict[int, Arrivals]:
        """The first episodes' arrivals, by number."""
        if self.spec.replays_recording:
            return dict.fromkeys(range(count or _DEFAULT_EPISODES), self.replayed[0])
        if self.replayed:
            return dict(islice(self.replayed.items(), count))
        return draw_episodes(self.workload, self.traffic, count or _DEFAULT_EPISODES)

    def arrivals_at(self, position: int) -> dict[int, Arrivals]:
        """Those of one episode, counted from 0. An arrivals file starts over after its last."""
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

        def episode(number: int, own: Arrivals) -> Episode:
            key = (self.traffic.seed, purpose, number)
            if purpose != EVALUATE:
                own = with_jobs_like(list(self.replayed.values()), own, generator(*key, "jobs"))
            plain = Episode(self.catalogue, self.cluster, own, key, recording=recording)
            return with_drawn_attributes(plain, self.traffic)

        return list(starmap(episode, arrivals.items()))

    def episode(self, position: int, seed: int) -> Episode:
        """One of the episodes of an evaluation with this seed."""
        seeded = replace(self, spec=replace(self.spec, traffic=replace(self.traffic, seed=seed)))
        return seeded.episodes(seeded.arrivals_at(position))[0]
