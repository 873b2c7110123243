"""How fast episodes run."""

import dataclasses
import statistics
import time
from collections.abc import Iterator

from decima.benchmark.figure import CLUSTER, STREAM, Measured
from decima.config import JobSource, Schemes
from decima.evaluation.episodes import draw_episodes, with_noise
from decima.evaluation.schemes import LEARNED, Scheme, load_schemes
from decima.sources import load_workload
from spark_env.simulator.catalogue import pack
from spark_env.simulator.episode import Episode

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
                1e6 * _cpu_s(scheme, episodes) / jobs,
                "CPU us a job",
                "flat",
            )


def _cpu_s(scheme: Scheme, episodes: list[Episode]) -> float:
    scheme(episodes[0]._replace(horizon_ms=0))  # Loads the compiled code.
    times = []
    for _ in range(_REPEATS):
        started = time.process_time()
        for each in episodes:
            scheme(each)
        times.append(time.process_time() - started)
    return statistics.median(times)
