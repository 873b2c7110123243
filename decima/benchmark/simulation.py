"""How fast episodes run."""

import dataclasses
import statistics
import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from decima.api import env_agent
from decima.benchmark.figure import CLUSTER, STREAM, Measured
from decima.evaluation.schemes import LEARNED, Scheme, load_schemes
from decima.options import Schemes
from spark_env.config import JobSource
from spark_env.episodes import draw_episodes, with_noise
from spark_env.simulator.catalogue import pack
from spark_env.simulator.episode import Episode
from spark_env.sources import load_workload

_SCHEMES = ("dynamic_partition", LEARNED)
_REPEATS = 3
_STREAM_LENGTHS = (500, 5_000, 50_000)
_STABLE_LOAD = 0.7


def episode(source: JobSource) -> Iterator[Measured]:
    workload = load_workload(source)
    episodes = with_noise(
        pack(workload, CLUSTER.warmup_delay), CLUSTER, draw_episodes(workload, STREAM, 40), STREAM.seed
    )
    for name, scheme in load_schemes(Schemes(test_schemes=_SCHEMES)).items():
        target = "" if name == LEARNED else "about 20"
        yield Measured(
            f"201-job episode, {name}", 1000 * _cpu_s(scheme, episodes) / len(episodes), "CPU ms", target
        )


def scaling(source: JobSource) -> Iterator[Measured]:
    workload, jobs = load_workload(source), max(_STREAM_LENGTHS)
    interval_ms = workload.mean_work_ms / (_STABLE_LOAD * CLUSTER.exec_cap)
    for name, scheme in load_schemes(Schemes(test_schemes=_SCHEMES)).items():
        for length in _STREAM_LENGTHS:
            traffic = dataclasses.replace(STREAM, num_stream_dags=length - 1, stream_interval=interval_ms)
            episodes = with_noise(
                pack(workload, CLUSTER.warmup_delay),
                CLUSTER,
                draw_episodes(workload, traffic, jobs // length),
                STREAM.seed,
            )
            yield Measured(
                f"{length:,}-job streams, {name}",
                1e6 * _cpu_s(scheme, episodes, repeats=1) / jobs,
                "CPU us a job",
                "flat",
            )


def env_steps(source: JobSource) -> Iterator[Measured]:
    """Wrappers and resets included. The actions are recorded first, so that choosing them does not count."""
    settings: dict[str, Any] = (
        vars(source)
        | vars(CLUSTER)
        | {"num_init_dags": STREAM.num_init_dags, "num_stream_dags": STREAM.num_stream_dags}
    )
    graph, flat = (
        gymnasium.make(name, **settings) for name in ("SparkScheduling-v0", "SparkSchedulingFlat-v0")
    )
    masks, random = flat.get_wrapper_attr("action_masks"), np.random.default_rng(0)
    for name, env, act in (
        ("Graph env, dynamic_partition's actions", graph, env_agent("dynamic_partition", graph)),
        (
            "Flat env with its masks, random legal actions",
            flat,
            lambda: 1 + random.choice(np.flatnonzero(masks()[1:])),
        ),
    ):
        actions, terminated = [], False
        env.reset(seed=STREAM.seed)
        while not terminated:
            actions.append(act())
            terminated = env.step(actions[-1])[2]
        started = time.process_time()
        for _ in range(_REPEATS):
            env.reset(seed=STREAM.seed)
            for action in actions:
                if env is flat:
                    masks()
                env.step(action)
        yield Measured(
            name, _REPEATS * len(actions) / (time.process_time() - started), "steps a CPU second", "20,000"
        )


def _cpu_s(scheme: Scheme, episodes: list[Episode], repeats: int = _REPEATS) -> float:
    scheme(episodes[0]._replace(horizon_ms=0))  # Loads the compiled code.
    times = []
    for _ in range(repeats):
        started = time.process_time()
        for each in episodes:
            scheme(each)
        times.append(time.process_time() - started)
    return statistics.median(times)
