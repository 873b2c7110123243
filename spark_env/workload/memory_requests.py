"""Draws memory requests for traces and generated jobs, which have none, as in the paper."""

from spark_env.support.randomness import generator
from spark_env.workload.jobs import Workload


def draw_memory(workload: Workload, seed: int) -> Workload:
    """Give each stage a request from (0, 1] that depends only on the seed and its job's name."""
    for job in workload.jobs:
        draws = generator(seed, "memory", job.name).integers(1, 1001, len(job.stages))
        for stage, thousandths in zip(job.stages, draws.tolist(), strict=True):
            stage.memory = thousandths / 1000
    return workload
