"""Gives a generated shape its tasks and their times."""

import math
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_env.support.limits import MAX_DURATION_MS
from spark_env.workload.jobs import Stage
from spark_env.workload.shapes import Node

_Times: TypeAlias = NDArray[np.float64]

_MOST_TASKS_FOR_EACH_EXECUTOR = 20
_SAMPLE_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / 16) for rank in range(16)])


class StartUp(NamedTuple):
    """What a family's executors lose to starting."""

    first_task: float
    """What an executor's first task of a stage takes longer, in that stage's tasks."""
    cold_ms: float
    """What its first task of a job takes longer again."""
    slowdown: float
    """A task's time when its job has the whole cluster, over its time when it runs alone."""
    rarity: int = 1
    """Steady samples for each of the slower kinds. The rarer those are, the less estimates allow for them."""


class Scale(NamedTuple):
    executors: int
    tasks: float
    """The tasks of a usual stage."""
    task_ms: float
    job_spread: float
    """The standard deviation of the logarithm of a job's size."""
    task_spread: float
    """The same for a task's time within its stage."""
    start_up: StartUp | None = None


def log_uniform(random: np.random.Generator, lowest: float, highest: float) -> float:
    return math.exp(random.uniform(math.log(lowest), math.log(highest)))


def sized_stages(nodes: list[Node], size: float, scale: Scale, random: np.random.Generator) -> list[Stage]:
    # A scheduler must not learn that the order of a job's stages says which matter.
    order = random.permutation(len(nodes)).tolist()
    place = {node: position for position, node in enumerate(order)}
    return [
        _stage(nodes[node], [place[parent] for parent in nodes[node].parents], size, scale, random)
        for node in order
    ]


def _stage(node: Node, parents: list[int], size: float, scale: Scale, random: np.random.Generator) -> Stage:
    """Scale a node to its job's size. A larger job has both more tasks and longer ones."""
    tasks = min(scale.tasks * node.width * math.sqrt(size), _MOST_TASKS_FOR_EACH_EXECUTOR * scale.executors)
    spread = np.exp(scale.task_spread * _SAMPLE_QUANTILES - scale.task_spread**2 / 2)
    samples_ms = scale.task_ms * node.length * math.sqrt(size) * spread
    if scale.start_up is None:
        return Stage(max(1, round(tasks)), _bounded(samples_ms), parents=parents)
    first_task, cold_ms, slowdown, rarity = scale.start_up

    def by_level(alone_ms: _Times) -> dict[int, _Times]:
        return {1: _bounded(alone_ms), scale.executors: _bounded(alone_ms * slowdown)}

    first_ms = samples_ms[rarity // 2 :: rarity] * (1 + first_task * random.lognormal(0, 0.7))
    return Stage(
        max(1, round(tasks)),
        by_level(samples_ms),
        parents=parents,
        first_task_ms=by_level(first_ms),
        cold_task_ms=by_level(first_ms + cold_ms * random.lognormal(0, 0.5)),
    )


def _bounded(samples_ms: _Times) -> _Times:
    return samples_ms.clip(1, MAX_DURATION_MS // 2)
