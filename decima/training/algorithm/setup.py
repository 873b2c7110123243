"""The episodes that a run trains and validates on, each a pure function of its key."""

import dataclasses
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from decima.training.algorithm.calibration import calibrated
from decima.training.algorithm.teachers import TunedTeacher
from decima.training.settings import MixEntry, TrainConfig
from spark_env.cluster.settings import Cluster
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.scenario.arrivals import draw_arrivals, interval_at_load
from spark_env.scenario.job_attributes import with_drawn_attributes, with_times_alone
from spark_env.simulator.catalogue import Catalogue, pack
from spark_env.simulator.episode import Episode
from spark_env.simulator.fit import check_fit
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError, located
from spark_env.support.randomness import Key, generator
from spark_env.workload.jobs import Workload
from spark_env.workload.settings import JobSource
from spark_env.workload.sources import load_workload

_T = TypeVar("_T")
_DRAWN_CLUSTER_SETTINGS = ("exec_cap", "moving_delay", "level_mixing", "reoffer")
_MOST_BACKLOG_JOBS = 5
_MIN_VALIDATION_EPISODES = 2
_CALIBRATION_JOBS = 1500


class JobsAndCluster(NamedTuple):
    """Jobs, and the cluster that they were packed for."""

    catalogue: Catalogue
    cluster: Cluster


class _Generated(NamedTuple):
    family: str | None
    seed: int
    rules: str | None


class WorkerSetup(NamedTuple):
    """All that an agent is told, once."""

    config: TrainConfig
    catalogue: Catalogue
    generated: dict[_Generated, JobsAndCluster]
    mix_catalogue: Catalogue | None
    objectives: tuple[Objective, ...] = ()
    """By entry of the mix, each fitted to the size of its costs. A plain objective needs none."""
    tuned_teacher: TunedTeacher | None = None

    @property
    def teacher(self) -> str | TunedTeacher:
        return self.tuned_teacher or self.config.recipe.teacher

    @property
    def mix(self) -> tuple[MixEntry, ...]:
        return self.config.mix or (MixEntry(),)

    def objective(self, entry_index: int, episode: Episode) -> Objective:
        if not self.objectives:
            return self.config.recipe.objective(episode.catalogue.time_unit_ms)
        return dataclasses.replace(self.objectives[entry_index], time_unit_ms=episode.catalogue.time_unit_ms)

    def with_attributes(self, episode: Episode) -> Episode:
        """This may simulate the episode, so it is left to whoever runs it."""
        episode = with_drawn_attributes(episode, self.config.scenario.traffic)
        reads_attributes = self.config.recipe.objective(1.0).reads_job_attributes
        return with_times_alone(episode) if reads_attributes else episode


def build_setup(config: TrainConfig, workload: Workload) -> WorkerSetup:
    def packed(jobs: Workload, cluster: Cluster = config.scenario.cluster) -> Catalogue:
        catalogue = pack(jobs, cluster)
        with located(jobs.origin):
            check_fit(catalogue, cluster)
        return catalogue

    generated = {}
    for kind in dict.fromkeys(kind for entry in config.mix for kind in _generated_kinds(entry)):
        jobs = load_workload(JobSource(family=kind.family, generator_seed=kind.seed))
        cluster = config.scenario.cluster
        cluster = dataclasses.replace(cluster, **jobs.cluster, rules=kind.rules or cluster.rules)
        generated[kind] = JobsAndCluster(packed(jobs, cluster), cluster)
    second = config.recipe.mix_workload
    if (second is not None) != any(entry.uses_mix_workload for entry in config.mix):
        raise InputError("mix_workload and a mix entry with uses_mix_workload need each other")
    mix_catalogue = packed(load_workload(JobSource(workload=second))) if second else None
    setup = WorkerSetup(config, packed(workload), generated, mix_catalogue)
    if not config.recipe.objective(1.0).reads_job_attributes:
        return setup
    count = min(_CALIBRATION_JOBS, config.checks.validation_jobs)
    by_entry = (_whole_episodes(setup, entry, "calibrate", count) for entry in range(len(setup.mix)))
    objectives = (calibrated(config.recipe, list(map(setup.with_attributes, each))) for each in by_entry)
    return setup._replace(objectives=tuple(objectives))


def _generated_kinds(entry: MixEntry) -> list[_Generated]:
    kinds = product(entry.family or [None], entry.generator_seed, entry.rules or [None])
    return list(map(_Generated._make, kinds))


def training_entry(setup: WorkerSetup, iteration: int, unit: int) -> int:
    """Which entry of the mix the unit trains on."""
    return _entry_and_random(setup, _training_key(setup, iteration, unit))[0]


def _training_key(setup: WorkerSetup, iteration: int, unit: int) -> Key:
    return setup.config.scenario.traffic.seed, "train", iteration, unit


def _entry_and_random(setup: WorkerSetup, key: Key) -> tuple[int, np.random.Generator]:
    random, weights = generator(*key, "kind"), np.array([entry.weight for entry in setup.mix])
    return int(np.searchsorted(weights.cumsum(), random.random() * weights.sum())), random


def training_episode(setup: WorkerSetup, iteration: int, unit: int, reset_prob: float) -> Episode:
    key = _training_key(setup, iteration, unit)
    entry_index, random = _entry_and_random(setup, key)
    episode = _draw_episode(setup, setup.mix[entry_index], key, setup.config.recipe.piece_jobs)
    if reset_prob == 0:
        return episode
    horizon_ms = int(episode.arrivals.time_ms[0]) + int(random.geometric(reset_prob))
    cut = episode._replace(horizon_ms=min(horizon_ms, episode.horizon_ms))
    # Spark's driver may not have submitted a stage by then, which would leave no decision to learn from.
    is_empty = episode.cluster.has_spark_rules and not run_heuristic(cut, HEURISTICS[BASELINE]).busy_ms
    return episode if is_empty else cut


def validation_episodes(setup: WorkerSetup, entry_index: int) -> list[Episode]:
    """Whole episodes of one entry of the mix, the same at every validation."""
    return _whole_episodes(setup, entry_index, "validate", setup.config.checks.validation_jobs)


def _whole_episodes(setup: WorkerSetup, entry_index: int, purpose: str, jobs_of_mix: int) -> list[Episode]:
    wanted_jobs = jobs_of_mix / len(setup.mix)
    episodes: list[Episode] = []
    while wanted_jobs > 0 or len(episodes) < _MIN_VALIDATION_EPISODES:
        key = (setup.config.scenario.traffic.seed, purpose, entry_index, len(episodes))
        episodes.append(_draw_episode(setup, setup.mix[entry_index], key, piece_jobs=0))
        wanted_jobs -= len(episodes[-1].arrivals.time_ms)
    return episodes


def _draw_episode(setup: WorkerSetup, entry: MixEntry, key: Key, piece_jobs: int) -> Episode:
    traffic, random = setup.config.scenario.traffic, generator(*key, "arrivals")

    def one_of(options: Sequence[_T], otherwise: _T) -> _T:
        return options[int(random.integers(len(options)))] if options else otherwise

    own = setup.mix_catalogue if entry.uses_mix_workload and setup.mix_catalogue else setup.catalogue
    generated = [setup.generated[kind] for kind in _generated_kinds(entry)]
    catalogue, cluster = one_of(generated, JobsAndCluster(own, setup.config.scenario.cluster))
    drawn: dict[str, Any] = {
        name: one_of(values, None) for name in _DRAWN_CLUSTER_SETTINGS if (values := getattr(entry, name))
    }
    cluster = dataclasses.replace(cluster, **drawn) if drawn else cluster
    mean_work_ms = catalogue.jobs["work_ms"].mean()
    intervals_ms = [interval_at_load(mean_work_ms, load, cluster.exec_cap) for load in entry.load]
    interval_ms = one_of(intervals_ms, traffic.stream_interval)
    batch_jobs = one_of(entry.num_init_dags, traffic.num_init_dags)
    stream_jobs = one_of(entry.num_stream_dags, traffic.num_stream_dags)
    burst_size = one_of(entry.burst_size, traffic.burst_size)
    if 0 < piece_jobs < stream_jobs:
        # Only a stream's first piece opens with its batch. The others open with a small backlog.
        if random.random() >= piece_jobs / stream_jobs:
            batch_jobs = int(random.integers(1, _MOST_BACKLOG_JOBS + 1))
        stream_jobs = piece_jobs
    return Episode(
        catalogue,
        cluster,
        draw_arrivals(len(catalogue.jobs), batch_jobs, stream_jobs, interval_ms, random, burst_size),
        key,
    )
