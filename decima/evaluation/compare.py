"""Runs every scheme on every episode."""

from collections.abc import Mapping
from typing import NamedTuple

from tqdm import tqdm

from decima.evaluation.episodes import with_noise
from decima.evaluation.schemes import Scheme
from spark_env.arrivals import Arrivals
from spark_env.cluster import Cluster
from spark_env.simulator.catalogue import pack
from spark_env.simulator.episode import Outcome
from spark_env.workload import Workload


class Comparison(NamedTuple):
    workload: Workload
    cluster: Cluster
    arrivals: dict[int, Arrivals]
    """By episode number."""
    outcomes: dict[str, list[Outcome]]
    """By scheme, in the order of `arrivals`."""


def compare(
    workload: Workload,
    cluster: Cluster,
    arrivals: dict[int, Arrivals],
    schemes: Mapping[str, Scheme],
    seed: int,
    pictured_episodes: int = 0,
) -> Comparison:
    outcomes: dict[str, list[Outcome]] = {name: [] for name in schemes}
    episodes = with_noise(pack(workload, cluster.warmup_delay), cluster, arrivals, seed)
    for position, episode in enumerate(tqdm(episodes, unit="episode", delay=2, leave=False, disable=None)):
        for name, scheme in schemes.items():
            outcomes[name].append(scheme(episode, record_spans=position < pictured_episodes))
    return Comparison(workload, cluster, arrivals, outcomes)
