"""The episodes that a run trains and validates on, each a pure function of its key."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from decima.schedulers.schemes import Scheme
from decima.training.algorithm.calibration import calibrated
from decima.training.settings import MixEntry, TrainConfig
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.objectives.objective import Objective
from spark_env.scenario.job_attributes import with_drawn_attributes, with_times_alone
from spark_env.scenario.scenario import PackedScenario, Scenario
from spark_env.simulator.episode import Episode
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError
from spark_env.support.randomness import Key, generator
from spark_env.workload.families import generate_family
from spark_env.workload.generator import generate_workload
from spark_env.workload.jobs import Workload

_MIN_VALIDATION_EPISODES = 2
_CALIBRATION_JOBS = 1500


class _Generated(NamedTuple):
    """Generated jobs that an entry of the mix asks for in place of the run's."""

    family: str | None
    seed: int
    rules: str | None


class WorkerSetup(NamedTuple):
    """All that an agent is told, once."""

    config: TrainConfig
    scenario: PackedScenario
    mix_scenario: PackedScenario | None
    generated: dict[_Generated, PackedScenario]
    objectives: tuple[Objective, ...] = ()
    """The objective of each entry of the mix, fitted to its costs. Mean and makespan need no fitting."""
    teacher: Scheme | None = None
    """What the warm start imitates, or None for the best of several heuristics on each episode."""

    @property
    def mix(self) -> tuple[MixEntry, ...]:
        return self.config.mix or (MixEntry(),)

    def objective(self, entry_index: int, episode: Episode) -> Objective:
        if not self.objectives:
            return self.config.recipe.objective(episode.catalogue.time_unit_ms)
        return replace(self.objectives[entry_index], time_unit_ms=episode.catalogue.time_unit_ms)

    def with_attributes(self, episode: Episode) -> Episode:
        """Add weights, deadlines and times alone. That may simulate, so whoever runs the episode does it."""
        episode = with_drawn_attributes(episode, self.config.scenario.traffic)
        reads_attributes = self.config.recipe.objective(1.0).reads_job_attributes
        return with_times_alone(episode) if reads_attributes else episode


def build_setup(config: TrainConfig, workload: Workload, mix_workload: Workload | None = None) -> WorkerSetup:
    if (mix_workload is not None) != any(entry.uses_mix_workload for entry in config.mix):
        raise InputError("mix_workload and a mix entry with uses_mix_workload need each other")
    spec, generated = config.scenario, {}
    for kind in dict.fromkeys(kind for entry in config.mix for kind in _generated_kinds(entry)):
        jobs = generate_family(kind.family, kind.seed) if kind.family else generate_workload(kind.seed)
        cluster = replace(spec.cluster, **jobs.cluster, rules=kind.rules or spec.cluster.rules)
        generated[kind] = Scenario.of(replace(spec, cluster=cluster), jobs).packed
    mix_scenario = Scenario.of(spec, mix_workload).packed if mix_workload else None
    setup = WorkerSetup(config, Scenario.of(spec, workload).packed, mix_scenario, generated)
    if not config.recipe.objective(1.0).reads_job_attributes:
        return setup
    count = min(_CALIBRATION_JOBS, config.checks.validation_jobs)
    by_entry = (_whole_episodes(setup, entry, "calibrate", count) for entry in range(len(setup.mix)))
    objectives = (
        calibrated(config.recipe, list(map(setup.with_attributes, episodes))) for episodes in by_entry
    )
    return setup._replace(objectives=tuple(objectives))


def _generated_kinds(entry: MixEntry) -> list[_Generated]:
    kinds = product(entry.family or [None], entry.seeds, entry.rules or [None])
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
    random = generator(*key, "arrivals")
    if kinds := _generated_kinds(entry):
        scenario = setup.generated[kinds[int(random.integers(len(kinds)))]]
    else:
        scenario = setup.mix_scenario if entry.uses_mix_workload and setup.mix_scenario else setup.scenario
    return scenario.draw(key, random, entry, piece_jobs)
