"""The family `varied`, in which every trait of the jobs and the cluster is drawn apart from the others."""

import math
from typing import NamedTuple

import numpy as np

from spark_env.support.randomness import generator
from spark_env.workload.jobs import Job, Workload
from spark_env.workload.shapes import SEEN_SHAPES, SHAPES, Node, series_parallel
from spark_env.workload.sizing import Scale, StartUp, log_uniform, sized_stages

_SHAPES = {name: SHAPES[name] for name in SEEN_SHAPES} | {"series_parallel": series_parallel}
# Small jobs are the commonest in real clusters, and the quickest to learn from.
_SHAPE_CHOICES = [*_SHAPES, "short", "short", "chain", "series_parallel", "series_parallel"]


class _Traits(NamedTuple):
    shapes: list[str]
    width_contrast: float
    """The power to which the shapes' widths are raised. At 0, a job's stages all have as many tasks."""
    length_contrast: float
    width_spread: float
    """The standard deviation of the logarithm of a job's width, beside that which follows its size."""
    length_spread: float


def generate_varied(seed: int, origin: str) -> Workload:
    random = generator(seed, "family", "varied")
    scale = _draw_scale(random)
    traits = _Traits(
        random.choice(_SHAPE_CHOICES, random.integers(1, 4)).tolist(),
        width_contrast=random.choice([0.0, 0.5, 1.0, 1.4]),
        length_contrast=random.choice([0.3, 1.0, 1.0, 1.8]),
        width_spread=random.choice([0.0, 0.5, 1.0]),
        length_spread=random.choice([0.2, 0.7, 1.4]),
    )
    moving_ms, warmup_ms = (scale.task_ms * log_uniform(random, 0.01, 4) for _ in range(2))
    travels = random.random() < 0.6
    cluster = {
        "exec_cap": scale.executors,
        "moving_delay": round(moving_ms * travels),
        "warmup_delay": round(math.sqrt(moving_ms * warmup_ms) / 2 * travels),
        "reoffer": True,
    }
    jobs = [_job(number, traits, scale, random) for number in range(random.integers(8, 25))]
    return Workload(jobs, origin, cluster)


def _draw_scale(random: np.random.Generator) -> Scale:
    executors, task_ms = round(log_uniform(random, 4, 250)), log_uniform(random, 20, 600_000)
    start_up = StartUp(
        first_task=log_uniform(random, 0.05, 3),
        cold_ms=task_ms * log_uniform(random, 0.02, 3),
        slowdown=log_uniform(random, 1, 2.5) if random.random() < 0.4 else 1.0,
        rarity=random.choice([1, 4, 8]),
    )
    return Scale(
        executors,
        tasks=executors * log_uniform(random, 0.02, 2.5),
        task_ms=task_ms,
        job_spread=random.choice([0.2, 0.8, 1.6]),
        task_spread=random.choice([0.0, 0.1, 0.3, 0.6, 1.0]),
        start_up=start_up if random.random() < 0.4 else None,
    )


def _job(number: int, traits: _Traits, scale: Scale, random: np.random.Generator) -> Job:
    shape = str(random.choice(traits.shapes))
    size, width, length = random.lognormal(0, [scale.job_spread, traits.width_spread, traits.length_spread])
    nodes = [
        Node(
            node.parents,
            node.width and width * node.width**traits.width_contrast,
            length * node.length**traits.length_contrast,
        )
        for node in _SHAPES[shape](random)
    ]
    return Job(f"{shape}-{number}", sized_stages(nodes, size, scale, random))
