"""Packs a workload into the arrays from which episodes are built."""

import hashlib
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.settings import Cluster
from spark_env.jit import Records
from spark_env.objectives.outcome import DEFAULT_ATTRIBUTES
from spark_env.simulator.fixed import LEVEL
from spark_env.simulator.spark.packing import SparkCatalogue, as_task_sets, pack_task_sets
from spark_env.simulator.state import HIDDEN_STAGE_STATE
from spark_env.support.errors import InputError, located, shown
from spark_env.support.limits import MAX_STAGE_TASKS
from spark_env.view.classes import fits
from spark_env.view.layout import JOB, NONE, STAGE, STEADY
from spark_env.workload.durations import Levels, fill_missing
from spark_env.workload.jobs import Job, Workload

# Makes the time unit about a second on TPC-H, whose median job is 500 executor-seconds.
TIME_UNITS_IN_MEDIAN_JOB = 500
# Where a few jobs hold most of the work, it is they that set the scale of waiting.
MOST_TIME_UNITS_IN_MEAN_JOB = 1500


class Catalogue(NamedTuple):
    """Every job of a workload, as it is on arrival."""

    jobs: Records
    stages: Records
    hidden_state: Records
    """What no scheduler may know of each stage."""
    task_slots: NDArray[np.int32]
    """The slots that one task of each stage takes, and so how many times `stages` counts it."""
    children: NDArray[np.int32]
    levels: Records
    samples: NDArray[np.int32]
    time_unit_ms: float
    """The workload's own time scale, in which the policy and the training recipes measure time."""
    names: tuple[str, ...]
    origin: str
    job_attributes: NDArray[np.float64]
    """[jobs, 2]: each one's stated weight and deadline, or NaN."""
    spark: SparkCatalogue | None = None
    """What Spark's rules add. Under them, the stages above are task sets."""

    def edges_of(self, jobs: NDArray[np.int64]) -> NDArray[np.int32]:
        """Count the edges in each of these jobs' DAGs."""
        first_stages, last_stages = self.jobs["first_stage"][jobs], self.jobs["end_stage"][jobs] - 1
        return self.stages["end_child"][last_stages] - self.stages["first_child"][first_stages]

    def only(self, job_numbers: NDArray[np.int64]) -> "Catalogue":
        """Make a catalogue of these jobs, in this order. Each gets a copy of its stages, even if repeated."""
        jobs = self.jobs.take(job_numbers)
        counts = jobs["unfinished_stages"].astype(np.int64)
        first_rows = np.cumsum(counts) - counts
        rows = np.arange(counts.sum()) + np.repeat(jobs["first_stage"] - first_rows, counts)
        jobs["first_stage"], jobs["end_stage"] = first_rows, first_rows + counts
        spark = self.spark and self.spark._replace(
            task_sets=self.spark.task_sets.take(rows),
            end_delay_ms=self.spark.end_delay_ms[job_numbers],
            pools=tuple(self.spark.pools[job] for job in job_numbers),
            fingerprints=tuple(self.spark.fingerprints[job] for job in job_numbers),
        )
        return self._replace(
            jobs=jobs,
            stages=self.stages.take(rows),
            hidden_state=self.hidden_state.take(rows),
            task_slots=self.task_slots[rows],
            names=tuple(self.names[job] for job in job_numbers),
            job_attributes=self.job_attributes[job_numbers],
            spark=spark,
        )

    def provenance(self) -> dict[str, str]:
        """Say which jobs these are, for the files that record a run."""
        return {"origin": self.origin, "fingerprint": self.fingerprint()}

    def fingerprint(self, *, with_attributes: bool = True) -> str:
        """Hash the jobs. Runs store this and resume only if it matches, so its value must never change."""
        digest = hashlib.sha256()
        stages = self.stages
        columns = [stages["tasks"] // self.task_slots, stages["nominal_ms"], stages["end_child"]]
        columns += [self.hidden_state["level_bounds"], stages["cpu"], stages["memory"]]
        if self.spark:
            columns += [self.spark.task_sets["delay_ms"], self.spark.tasks, self.spark.end_delay_ms]
        if with_attributes and not np.isnan(self.job_attributes).all():
            columns.append(self.job_attributes)
        for column in (*columns, self.jobs["end_stage"], self.children, self.levels, self.samples):
            digest.update(column.tobytes())
        return digest.hexdigest()[:16]


def pack(workload: Workload, cluster: Cluster) -> Catalogue:
    """Pack a workload for this cluster's rules."""
    with located(workload.origin):
        if not cluster.has_spark_rules:
            catalogue = _pack_stages(workload, cluster.warmup_delay)
            if cluster.classes:
                _check_fit(catalogue, cluster)
            return catalogue
        catalogue = _pack_stages(Workload(list(map(as_task_sets, workload.jobs)), workload.origin), 0)
    # The driver counts as one more parent, which finishes when it submits the stage.
    catalogue.stages["unfinished_parents"] += 1
    return catalogue._replace(spark=pack_task_sets(workload.jobs))


def time_unit_of(works_ms: Sequence[float]) -> float:
    """Give the time unit, in ms, of jobs with this much work each."""
    return max(
        max(statistics.median(works_ms), 1.0) / TIME_UNITS_IN_MEDIAN_JOB,
        sum(works_ms) / len(works_ms) / MOST_TIME_UNITS_IN_MEAN_JOB,
    )


def _pack_stages(workload: Workload, warmup_delay: int) -> Catalogue:
    source = [stage for job in workload.jobs for stage in job.stages]
    stages, hidden_state = np.zeros(len(source), STAGE), np.zeros(len(source), HIDDEN_STAGE_STATE)
    task_slots = np.array([slots for job in workload.jobs for slots in job.task_slots], np.int32)
    tasks = task_slots * np.array([stage.tasks for stage in source], np.int64)
    if tasks.max() > MAX_STAGE_TASKS:
        raise InputError(
            f"a stage's tasks take {tasks.max():,} slots in all, and the limit is {MAX_STAGE_TASKS:,}"
        )
    stages["tasks"] = stages["uncovered"] = tasks
    stages["unfinished_parents"] = stages["uncovered_parents"] = [len(stage.parents) for stage in source]
    stages["nominal_ms"] = [stage.nominal_task_ms for stage in source]
    stages["cpu"] = [stage.cpu or 0 for stage in source]
    stages["memory"] = [stage.memory or 0 for stage in source]
    hidden_state["oldest_promise"] = NONE
    children = _pack_graphs(workload, stages)
    kinds = [
        kind
        for stage in source
        for kind in fill_missing(stage.cold_task_ms, stage.first_task_ms, stage.task_ms, warmup_delay)
    ]
    levels, samples = _pack_durations(kinds, stages, hidden_state)
    return Catalogue(
        jobs=_pack_jobs(workload, tasks),
        stages=stages,
        hidden_state=hidden_state,
        task_slots=task_slots,
        children=children,
        levels=levels,
        samples=samples,
        time_unit_ms=time_unit_of([job.work_ms for job in workload.jobs]),
        names=tuple(job.name for job in workload.jobs),
        origin=workload.origin,
        job_attributes=np.array([[job.weight, job.deadline_ms] for job in workload.jobs], np.float64),
    )


def _pack_jobs(workload: Workload, stage_tasks: NDArray[np.integer]) -> Records:
    jobs = np.zeros(len(workload.jobs), JOB)
    stage_counts = [len(job.stages) for job in workload.jobs]
    jobs["end_stage"] = np.cumsum(stage_counts)
    jobs["first_stage"] = jobs["end_stage"] - stage_counts
    jobs["unfinished_stages"] = jobs["uncovered_stages"] = stage_counts
    jobs["work_ms"] = jobs["unstarted_work_ms"] = [job.work_ms for job in workload.jobs]
    jobs["unstarted_tasks"] = np.add.reduceat(stage_tasks, jobs["first_stage"])
    jobs["completion_ms"] = jobs["first"] = jobs["last"] = NONE
    jobs["weight"], jobs["deadline_ms"] = DEFAULT_ATTRIBUTES["weight"], DEFAULT_ATTRIBUTES["deadline_ms"]
    return jobs


def _pack_graphs(workload: Workload, stages: Records) -> NDArray[np.int32]:
    """Fill in each stage's place in its DAG, and return the children of all."""
    children = [of_stage for job in workload.jobs for of_stage in _children(job)]
    heights = [job.heights() for job in workload.jobs]
    stages["height"] = np.concatenate(heights)
    stages["sinks_first"] = np.concatenate([np.argsort(of_job, kind="stable") for of_job in heights])
    child_counts = list(map(len, children))
    stages["end_child"] = np.cumsum(child_counts)
    stages["first_child"] = stages["end_child"] - child_counts
    return np.array([child for of_stage in children for child in of_stage], np.int32)


def _children(job: Job) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in job.stages]
    for child, stage in enumerate(job.stages):
        for parent in stage.parents:
            children[parent].append(child)
    return children


def _pack_durations(
    kinds: list[Levels], stages: Records, hidden_state: Records
) -> tuple[Records, NDArray[np.int32]]:
    """Pack the levels and samples, and fill in estimates. `kinds` is each stage's cold, first and steady."""
    level_samples = [samples for kind in kinds for samples in kind.values()]
    levels = np.zeros(len(level_samples), LEVEL)
    levels["executors"] = [level for kind in kinds for level in kind]
    levels["samples"] = [len(samples) for samples in level_samples]
    levels["first_sample"] = np.cumsum(levels["samples"], dtype=np.int64) - levels["samples"]
    samples = np.concatenate(level_samples)

    bounds = np.cumsum([0, *map(len, kinds)])
    hidden_state["level_bounds"] = np.lib.stride_tricks.sliding_window_view(bounds, 4)[::3]
    level_means = np.add.reduceat(samples, levels["first_sample"], dtype=np.int64) / levels["samples"]
    stages["mean_ms"] = (np.add.reduceat(level_means, bounds[:-1]) / np.diff(bounds)).reshape(-1, 3)
    narrowest = hidden_state["level_bounds"][:, STEADY]
    widest = hidden_state["level_bounds"][:, STEADY + 1] - 1
    stages["slowdown"] = (level_means[widest] + 1) / (level_means[narrowest] + 1)
    return levels, samples


def _check_fit(catalogue: Catalogue, cluster: Cluster) -> None:
    """Refuse a stage that no class of executor can run."""
    fitting = [fits(catalogue.stages, cpu, memory) for _, cpu, memory in cluster.classes]
    misfits = np.flatnonzero(~np.any(fitting, axis=0))
    if not len(misfits):
        return
    row = misfits[0]
    stage, job = catalogue.stages[row], np.searchsorted(catalogue.jobs["end_stage"], row, "right")
    classes = ", ".join(f"cpu {cpu:g} and memory {memory:g}" for _, cpu, memory in cluster.classes)
    raise InputError(
        f"job {shown(catalogue.names[job])}: stage {row - catalogue.jobs['first_stage'][job]}: "
        f"asks for cpu {stage['cpu']:g} and memory {stage['memory']:g}, and fits no executor ({classes})"
        + (f"; nor do {len(misfits) - 1:,} other stages" if len(misfits) > 1 else "")
    )
