"""Gives an episode's jobs the terms that flags draw, and measures the time that each would take alone."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.scenario.settings import Traffic
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.episode import Episode, stated_attributes, with_default_attributes
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.randomness import generator
from spark_env.workload.job_attributes import DEADLINE, STATED_ATTRIBUTES, WEIGHT
from spark_env.workload.jobs import Workload

_FAR_FUTURE_MS = 2**60


def with_drawn_attributes(episode: Episode, traffic: Traffic) -> Episode:
    """A job that has a weight or a deadline of its own keeps it."""
    if not (traffic.job_weights or traffic.deadline_factors):
        return episode
    job_attributes = stated_attributes(episode)

    def fill(name: str, values: np.ndarray) -> None:
        job_attributes[name] = np.where(np.isnan(job_attributes[name]), values, job_attributes[name])

    if traffic.job_weights:
        fill(WEIGHT, generator(*episode.key, "weights").choice(traffic.job_weights, len(job_attributes)))
    if traffic.deadline_factors:
        factors = generator(*episode.key, "deadlines").choice(traffic.deadline_factors, len(job_attributes))
        job_attributes["time_alone_ms"] = _times_alone_ms(episode)
        fill(DEADLINE, np.ceil(factors * job_attributes["time_alone_ms"]))
    return episode._replace(job_attributes=with_default_attributes(job_attributes))


def with_times_alone(episode: Episode) -> Episode:
    job_attributes = (
        with_default_attributes(stated_attributes(episode))
        if episode.job_attributes is None
        else episode.job_attributes.copy()
    )
    if np.isnan(job_attributes["time_alone_ms"][0]):
        job_attributes["time_alone_ms"] = _times_alone_ms(episode)
    return episode._replace(job_attributes=job_attributes)


def _times_alone_ms(episode: Episode) -> np.ndarray:
    """Each job keeps its place, and so its task times. But it arrives ages after the one before it."""
    jobs = episode.arrivals.job_in_workload
    apart = Arrivals(np.arange(len(jobs)) * (_FAR_FUTURE_MS // len(jobs)), jobs)
    cluster = replace(episode.cluster, dynamic_allocation=False)
    outcome = run_heuristic(Episode(episode.catalogue, cluster, apart, episode.key), HEURISTICS[BASELINE])
    return np.maximum(outcome.completion_ms - outcome.arrival_ms, 1)


def stated_attribute_names(
    workload: Workload, traffic: Traffic, replayed: Iterable[Arrivals] = ()
) -> set[str]:
    """Those that at least one job has."""
    drawn = {WEIGHT: traffic.job_weights, DEADLINE: traffic.deadline_factors}
    listed = [each.job_attributes for each in replayed if each.job_attributes is not None]
    return {
        name
        for column, name in enumerate(STATED_ATTRIBUTES)
        if drawn[name]
        or any(getattr(job, name) is not None for job in workload.jobs)
        or any(not np.isnan(each[:, column]).all() for each in listed)
    }
