"""Draws episodes' arrivals. Each purpose has keys of its own, so no seed evaluates on what it saw."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spark_env.scenario.arrivals import draw_arrivals
from spark_env.scenario.settings import Traffic
from spark_env.simulator.arrivals import Arrivals
from spark_env.support.limits import MAX_DURATION_MS
from spark_env.support.randomness import generator
from spark_env.workload.job_attributes import STATED_ATTRIBUTES
from spark_env.workload.jobs import Workload

EVALUATE = "evaluate"


def draw_episode(workload: Workload, traffic: Traffic, number: int, purpose: str = EVALUATE) -> Arrivals:
    shape = (len(workload.jobs), traffic.num_init_dags, traffic.num_stream_dags, traffic.stream_interval)
    return draw_arrivals(*shape, generator(traffic.seed, purpose, number, "arrivals"), traffic.burst_size)


def traffic_like(episodes: Sequence[Arrivals], traffic: Traffic) -> Traffic:
    """The batch and Poisson stream that resemble these arrivals."""
    batches = [np.count_nonzero(time_ms == time_ms[0]) for time_ms, _, _ in episodes]
    streams = [len(time_ms) - batch for (time_ms, _, _), batch in zip(episodes, batches, strict=True)]
    span_ms = sum(int(time_ms[-1] - time_ms[0]) for time_ms, _, _ in episodes)
    return dataclasses.replace(
        traffic,
        num_init_dags=round(np.mean(batches)),
        num_stream_dags=int(np.mean(streams)),
        stream_interval=min(span_ms / max(1, sum(streams)), MAX_DURATION_MS),
    )


def with_jobs_like(episodes: Sequence[Arrivals], drawn: Arrivals, random: np.random.Generator) -> Arrivals:
    """The drawn times, with jobs picked from these episodes so that they bring their attributes along."""
    if all(episode.job_attributes is None for episode in episodes):
        return drawn
    jobs = np.concatenate([episode.job_in_workload for episode in episodes])
    job_attributes = np.concatenate(list(map(listed_attributes, episodes)))
    picks = random.integers(len(jobs), size=len(drawn.time_ms))
    return Arrivals(drawn.time_ms, jobs[picks], job_attributes[picks])


def listed_attributes(arrivals: Arrivals) -> NDArray[np.float64]:
    """[jobs, 2]: the weight and the deadline that an arrivals file gives each job, or NaN."""
    if arrivals.job_attributes is None:
        return np.full((len(arrivals.time_ms), len(STATED_ATTRIBUTES)), np.nan)
    return arrivals.job_attributes
