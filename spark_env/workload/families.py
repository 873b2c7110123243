"""Generates families of jobs that are unlike TPC-H, each with a cluster to suit (docs/research/workloads.md).

A family's name picks the shapes of its DAGs. Its seed draws everything else.
"""

import numpy as np

from spark_env.support.errors import InputError, shown
from spark_env.support.randomness import generator
from spark_env.workload.job_shop import generate_job_shop
from spark_env.workload.jobs import Job, Workload
from spark_env.workload.memory_requests import draw_memory
from spark_env.workload.shapes import SEEN_SHAPES, SHAPES
from spark_env.workload.sizing import Scale, StartUp, log_uniform, sized_stages
from spark_env.workload.varied import generate_varied

MIXED, TINY_AND_HUGE, SLOW_START = "mixed", "tiny_and_huge", "slow_start"
VARIED, JOB_SHOP = "varied", "job_shop"
FAMILIES = (*SHAPES, MIXED, TINY_AND_HUGE, SLOW_START, VARIED, JOB_SHOP)

_JOBS = 32
_SLOW_START_SHAPES = ["short", "chain", "joins"]
_EXECUTORS, _TASK_MS = (4, 1000), (5, 7_200_000)
_HUGE_EVERY, _TINY_SIZE = 8, 1e-4


def generate_family(name: str, seed: int = 0) -> Workload:
    if name not in FAMILIES:
        raise InputError(f"unknown family {shown(name)}; the families are {', '.join(FAMILIES)}")
    origin = f"the family {name}, seed {seed}"
    if name == JOB_SHOP:
        return generate_job_shop(seed, origin)
    if name == VARIED:
        return draw_memory(generate_varied(seed, origin), seed)
    random = generator(seed, "family", name)
    executors = round(log_uniform(random, *_EXECUTORS))
    scale = Scale(
        executors,
        tasks=executors * log_uniform(random, 0.05, 1.5),
        task_ms=log_uniform(random, *_TASK_MS),
        job_spread=random.choice([0.5, 1.0, 2.0]),
        task_spread=random.choice([0.05, 0.3, 1.0]),
    )
    delay_ms = scale.task_ms * log_uniform(random, 0.05, 4) * (random.random() < 0.5)
    if name == SLOW_START:
        first_task, cold_tasks = (log_uniform(random, 0.05, 4) for _ in range(2))
        slowdown = log_uniform(random, 1, 2.5) if random.random() < 0.5 else 1.0
        scale = scale._replace(start_up=StartUp(first_task, cold_tasks * scale.task_ms, slowdown))
    cluster = {"exec_cap": executors, "moving_delay": round(delay_ms), "warmup_delay": round(delay_ms / 2)}
    jobs = [_job(name, number, scale, generator(seed, "family", name, number)) for number in range(_JOBS)]
    return draw_memory(Workload(jobs, origin, cluster | {"reoffer": True}), seed)


def _job(family: str, number: int, scale: Scale, random: np.random.Generator) -> Job:
    shapes = _SLOW_START_SHAPES if family == SLOW_START else SEEN_SHAPES
    shape = family if family in SHAPES else str(random.choice(shapes))
    size = random.lognormal(0, scale.job_spread)
    if family == TINY_AND_HUGE and number % _HUGE_EVERY:
        size *= _TINY_SIZE
    return Job(f"{shape}-{number}", sized_stages(SHAPES[shape](random), size, scale, random))
