"""Generates families of jobs that are unlike TPC-H, each with a cluster to suit (docs/research/workloads.md).

A family's name picks the shapes of its DAGs. Its seed draws everything else.
"""

import math
from statistics import NormalDist
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spark_env.support.errors import InputError, shown
from spark_env.support.limits import MAX_DURATION_MS
from spark_env.support.randomness import generator
from spark_env.workload.job_shop import generate_job_shop
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.memory_requests import draw_memory
from spark_env.workload.shapes import SHAPES, Node

MIXED, TINY_AND_HUGE, SLOW_START, JOB_SHOP = "mixed", "tiny_and_huge", "slow_start", "job_shop"
LEFT_OUT = ("deep", "iterative", "gates")
"""No other family has these shapes, so that a policy can be tested on shapes that it has never met."""
FAMILIES = (*SHAPES, MIXED, TINY_AND_HUGE, SLOW_START, JOB_SHOP)

_Times: TypeAlias = NDArray[np.float64]

_JOBS = 32
_MIXED_SHAPES = [shape for shape in SHAPES if shape not in LEFT_OUT]
_SLOW_START_SHAPES = ["short", "chain", "joins"]
_EXECUTORS, _TASK_MS = (4, 1000), (5, 7_200_000)
_MOST_TASKS_FOR_EACH_EXECUTOR = 20
_HUGE_EVERY, _TINY_SIZE = 8, 1e-4
_SAMPLE_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / 16) for rank in range(16)])


class _StartUp(NamedTuple):
    """What a family's executors lose to starting."""

    first_task: float
    """What an executor's first task of a stage takes longer, in that stage's tasks."""
    cold_ms: float
    """What its first task of a job takes longer again."""
    slowdown: float
    """A task's time when its job has the whole cluster, over its time when it runs alone."""


class _Scale(NamedTuple):
    executors: int
    tasks: float
    """The tasks of a usual stage."""
    task_ms: float
    job_spread: float
    """The standard deviation of the logarithm of a job's size."""
    task_spread: float
    """The same for a task's time within its stage."""
    start_up: _StartUp | None = None


def generate_family(name: str, seed: int = 0) -> Workload:
    if name not in FAMILIES:
        raise InputError(f"unknown family {shown(name)}; the families are {', '.join(FAMILIES)}")
    origin = f"the family {name}, seed {seed}"
    if name == JOB_SHOP:
        return generate_job_shop(seed, origin)
    random = generator(seed, "family", name)
    executors = round(_log_uniform(random, *_EXECUTORS))
    scale = _Scale(
        executors,
        tasks=executors * _log_uniform(random, 0.05, 1.5),
        task_ms=_log_uniform(random, *_TASK_MS),
        job_spread=random.choice([0.5, 1.0, 2.0]),
        task_spread=random.choice([0.05, 0.3, 1.0]),
    )
    delay_ms = scale.task_ms * _log_uniform(random, 0.05, 4) * (random.random() < 0.5)
    if name == SLOW_START:
        first_task, cold_tasks = (_log_uniform(random, 0.05, 4) for _ in range(2))
        slowdown = _log_uniform(random, 1, 2.5) if random.random() < 0.5 else 1.0
        scale = scale._replace(start_up=_StartUp(first_task, cold_tasks * scale.task_ms, slowdown))
    cluster = {"exec_cap": executors, "moving_delay": round(delay_ms), "warmup_delay": round(delay_ms / 2)}
    jobs = [_job(name, number, scale, generator(seed, "family", name, number)) for number in range(_JOBS)]
    return draw_memory(Workload(jobs, origin, cluster | {"reoffer": True}), seed)


def _log_uniform(random: np.random.Generator, lowest: float, highest: float) -> float:
    return math.exp(random.uniform(math.log(lowest), math.log(highest)))


def _job(family: str, number: int, scale: _Scale, random: np.random.Generator) -> Job:
    shapes = _SLOW_START_SHAPES if family == SLOW_START else _MIXED_SHAPES
    shape = family if family in SHAPES else str(random.choice(shapes))
    size = random.lognormal(0, scale.job_spread)
    if family == TINY_AND_HUGE and number % _HUGE_EVERY:
        size *= _TINY_SIZE
    nodes = SHAPES[shape](random)
    # A scheduler must not learn that the order of a job's stages says which matter.
    order = random.permutation(len(nodes)).tolist()
    place = {node: position for position, node in enumerate(order)}
    stages = [
        _stage(nodes[node], [place[parent] for parent in nodes[node].parents], size, scale, random)
        for node in order
    ]
    return Job(f"{shape}-{number}", stages)


def _stage(node: Node, parents: list[int], size: float, scale: _Scale, random: np.random.Generator) -> Stage:
    """Scale a node to its job's size. A larger job has both more tasks and longer ones."""
    tasks = min(scale.tasks * node.width * math.sqrt(size), _MOST_TASKS_FOR_EACH_EXECUTOR * scale.executors)
    spread = np.exp(scale.task_spread * _SAMPLE_QUANTILES - scale.task_spread**2 / 2)
    samples_ms = scale.task_ms * node.length * math.sqrt(size) * spread
    if scale.start_up is None:
        return Stage(max(1, round(tasks)), _bounded(samples_ms), parents=parents)
    first_task, cold_ms, slowdown = scale.start_up

    def by_level(alone_ms: _Times) -> dict[int, _Times]:
        return {1: _bounded(alone_ms), scale.executors: _bounded(alone_ms * slowdown)}

    first_ms = samples_ms * (1 + first_task * random.lognormal(0, 0.7))
    return Stage(
        max(1, round(tasks)),
        by_level(samples_ms),
        parents=parents,
        first_task_ms=by_level(first_ms),
        cold_task_ms=by_level(first_ms + cold_ms * random.lognormal(0, 0.5)),
    )


def _bounded(samples_ms: _Times) -> _Times:
    return samples_ms.clip(1, MAX_DURATION_MS // 2)
