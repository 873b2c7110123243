"""Packs what Spark's rules run: each job's task sets, with the recorded tasks where there are any."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.jit import Records
from spark_env.simulator.spark.state import TASK, TASK_SET
from spark_env.support.errors import located, shown
from spark_env.view.layout import NONE
from spark_env.workload.durations import NO_SAMPLES, Samples
from spark_env.workload.jobs import Job, Stage
from spark_env.workload.recording import DEFAULT_POOL, FIFO


class RecordedPool(NamedTuple):
    """The pool that a query ran in, and how its application ordered pools."""

    name: str = DEFAULT_POOL
    application_mode: str = FIFO
    default_pool_mode: str = FIFO


class SparkCatalogue(NamedTuple):
    """What Spark's rules add to a `Catalogue`."""

    task_sets: Records
    """A task set for each of the catalogue's stages."""
    tasks: Records
    end_delay_ms: NDArray[np.int64]
    """What the driver takes to end each job."""
    pools: tuple[RecordedPool, ...]
    fingerprints: tuple[str | None, ...]
    """What the plug-in would know each job by. One that is not from a log is known when it comes again."""


def as_task_sets(job: Job) -> Job:
    """Give the job a stage for each recorded attempt at one."""
    if job.spark is None:
        return job
    stages = [
        Stage(len(attempt.task_ms), attempt.task_ms, parents=attempt.after) for attempt in job.spark.task_sets
    ]
    with located(f"job {shown(job.name)}: spark"):
        return Job(job.name, stages, arrival_ms=job.arrival_ms, spark=job.spark, **job.job_attributes)


def pack_task_sets(jobs: Sequence[Job]) -> SparkCatalogue:
    sets = [task_set for job in jobs for task_set in _task_sets(job)]
    task_sets, counts = np.zeros(len(sets), TASK_SET), np.array([len(task_set.holds_ms) for task_set in sets])
    task_sets["first_task"] = np.where(counts > 0, np.cumsum(counts) - counts, NONE)
    for name in ("delay_ms", "task_slots", "job_leader", "spark_stage"):
        task_sets[name] = [getattr(task_set, name) for task_set in sets]
    task_sets["name_rank"] = np.unique([task_set.name for task_set in sets], return_inverse=True)[1]
    tasks = np.zeros(counts.sum(), TASK)
    tasks["hold_ms"] = np.concatenate([task_set.holds_ms for task_set in sets])
    tasks["pause_ms"] = np.concatenate([task_set.pauses_ms for task_set in sets])
    end_delay_ms = np.array([job.spark.end_delay_ms if job.spark else 0 for job in jobs], np.int64)
    fingerprints = (job.spark.fingerprint if job.spark else str(index) for index, job in enumerate(jobs))
    return SparkCatalogue(task_sets, tasks, end_delay_ms, tuple(map(_pool, jobs)), tuple(fingerprints))


class _TaskSet(NamedTuple):
    holds_ms: Samples
    """How long each task holds its slots. It is empty if the times are drawn."""
    pauses_ms: Samples
    spark_stage: int
    delay_ms: int = 0
    task_slots: int = 1
    job_leader: int = 0
    name: str = ""


def _task_sets(job: Job) -> list[_TaskSet]:
    if job.spark is None:
        listed = map(_sample_for_each_task, job.stages)
        return [_TaskSet(holds_ms, np.zeros_like(holds_ms), index) for index, holds_ms in enumerate(listed)]
    leaders: dict[int, int] = {}
    return [
        _TaskSet(
            attempt.task_ms,
            attempt.pause_ms,
            attempt.spark_stage,
            attempt.delay_ms,
            attempt.task_slots,
            job_leader=leaders.setdefault(attempt.spark_job, index),
            name=f"{attempt.spark_stage}.",
        )
        for index, attempt in enumerate(job.spark.task_sets)
    ]


def _sample_for_each_task(stage: Stage) -> Samples:
    """Give the stage's samples if there is one for each task. Drawing from those would lose its straggler."""
    kinds = (stage.cold_task_ms, stage.first_task_ms, stage.task_ms)
    samples = np.concatenate([level for kind in kinds for level in kind.values()])
    return samples if len(samples) == stage.tasks and max(map(len, kinds)) == 1 else NO_SAMPLES


def _pool(job: Job) -> RecordedPool:
    if job.spark is None:
        return RecordedPool()
    return RecordedPool(job.spark.pool, job.spark.application.mode, job.spark.application.default_pool_mode)
