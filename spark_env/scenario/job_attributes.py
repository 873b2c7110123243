"""Gives an episode's jobs the weights and deadlines that flags draw, and their times alone."""

from collections.abc import Iterable

import numpy as np

from spark_env.scenario.settings import DRAWN_BY, Traffic
from spark_env.simulator.arrivals import Arrivals
from spark_env.simulator.episode import Episode, attributes_of, stated_attributes, with_default_attributes
from spark_env.simulator.time_alone import times_alone_ms
from spark_env.support.randomness import generator
from spark_env.workload.job_attributes import DEADLINE, STATED_ATTRIBUTES, WEIGHT
from spark_env.workload.jobs import Workload


def with_drawn_attributes(episode: Episode, traffic: Traffic) -> Episode:
    """Draw the weights and deadlines that the traffic asks for. A job that has one of its own keeps it."""
    if not (traffic.job_weights or traffic.deadline_factors):
        return episode
    job_attributes = stated_attributes(episode)

    def fill(name: str, values: np.ndarray) -> None:
        job_attributes[name] = np.where(np.isnan(job_attributes[name]), values, job_attributes[name])

    if traffic.job_weights:
        fill(WEIGHT, generator(*episode.key, "weights").choice(traffic.job_weights, len(job_attributes)))
    if traffic.deadline_factors:
        factors = generator(*episode.key, "deadlines").choice(traffic.deadline_factors, len(job_attributes))
        job_attributes["time_alone_ms"] = times_alone_ms(episode)
        fill(DEADLINE, np.ceil(factors * job_attributes["time_alone_ms"]))
    return episode._replace(job_attributes=with_default_attributes(job_attributes))


def with_times_alone(episode: Episode) -> Episode:
    """Measure each job's time alone, unless that has been done."""
    job_attributes = attributes_of(episode)
    if np.isnan(job_attributes["time_alone_ms"][0]):
        job_attributes["time_alone_ms"] = times_alone_ms(episode)
    return episode._replace(job_attributes=job_attributes)


def stated_attribute_names(
    workload: Workload, traffic: Traffic, replayed: Iterable[Arrivals] = ()
) -> set[str]:
    """Name the attributes, of weight and deadline, that at least one job has."""
    listed = [arrivals.job_attributes for arrivals in replayed if arrivals.job_attributes is not None]
    return {
        name
        for column, name in enumerate(STATED_ATTRIBUTES)
        if getattr(traffic, DRAWN_BY[name])
        or any(getattr(job, name) is not None for job in workload.jobs)
        or any(not np.isnan(table[:, column]).all() for table in listed)
    }
