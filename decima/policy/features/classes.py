"""The block `classes`, which `class_choice` adds: which executors fit what.

Classes appear only through how much of the cluster could stand in for them, so one set of weights serves
any number of classes and any unit of memory.
"""

import math
from typing import NamedTuple

from decima.policy.features.block import Count, FeatureBlock
from decima.policy.features.memory import FeatureMemory
from decima.policy.features.scales import scaled_count, scaled_units_of_work
from spark_env.jit import Record, inlined_kernel, kernel, one_if
from spark_env.view.classes import best_fit, executors_in, includes, open_classes
from spark_env.view.layout import ClusterView
from spark_env.view.stages import active_jobs

_UNITS_IN_TIME_ALONE = 30.0


class StageFit(NamedTuple):
    fitting_share: float
    time_on_fitting: float


class JobFit(NamedTuple):
    time_on_fitting: float


class ClusterFit(NamedTuple):
    offer_scarcity: float
    offer_backlog: float
    worst_backlog: float


class CandidateFit(NamedTuple):
    usable: float
    usable_share: float
    least_waste: float


class CountFit(NamedTuple):
    is_best_fit: float
    waste: float
    scarcity: float
    backlog: float
    class_left: float


@kernel
def _stand_ins(view: ClusterView, exec_class: int) -> int:
    """The executors that can run whatever this class can."""
    replaced, executors = view.classes[exec_class], 0
    for other_class in range(len(view.classes)):
        other = view.classes[other_class]
        executors += other.executors * (other.memory >= replaced.memory and other.cpu >= replaced.cpu)
    return executors


@inlined_kernel
def _waste(view: ClusterView, stage: Record, exec_class: int) -> float:
    return math.log(executors_in(view, stage.fitting_classes) / _stand_ins(view, exec_class))


@inlined_kernel
def _scaled_wait(view: ClusterView, memory: FeatureMemory, wait_ms: float, time_alone_ms: float) -> float:
    """Scale a wait by the workload's time unit if other blocks use that, and otherwise by a job's time."""
    job_unit_ms = max(time_alone_ms, 1e-3) / _UNITS_IN_TIME_ALONE
    return scaled_units_of_work(wait_ms / (view.state.time_unit_ms if memory.has_time_unit else job_unit_ms))


@inlined_kernel
def _scaled_backlog(view: ClusterView, memory: FeatureMemory, backlog_ms: float) -> float:
    return _scaled_wait(view, memory, backlog_ms, memory.usual.time_alone_ms) + 1.0


@inlined_kernel
def _stage_fit(view: ClusterView, memory: FeatureMemory, stage: Record) -> StageFit:
    time_ms = memory.tallies[stage.row].time_on_fitting_ms
    return StageFit(
        fitting_share=2.0 * executors_in(view, stage.fitting_classes) / view.state.executors - 1.0,
        time_on_fitting=_scaled_wait(view, memory, time_ms, memory.jobs[stage.job].time_alone_ms) + 1.5,
    )


@inlined_kernel
def _job_fit(view: ClusterView, memory: FeatureMemory, job_id: int) -> JobFit:
    return JobFit(_scaled_backlog(view, memory, memory.jobs[job_id].time_on_fitting_ms))


@inlined_kernel
def _cluster_fit(view: ClusterView, memory: FeatureMemory, _: None) -> ClusterFit:
    """The cluster's columns. It stores each class's backlog: the work that fits it best, per executor."""
    backlog_ms = memory.class_backlog_ms
    scarcity = offer_ms = worst_ms = 0.0
    for exec_class in range(len(view.classes)):
        work_ms = 0.0
        for job_id in active_jobs(view):
            work_ms += memory.work_by_class_ms[job_id, exec_class]
        backlog_ms[exec_class] = work_ms / view.classes[exec_class].executors
        share = view.classes[exec_class].offered / view.state.offer
        scarcity += share * math.log(view.state.executors / _stand_ins(view, exec_class))
        offer_ms, worst_ms = offer_ms + share * backlog_ms[exec_class], max(worst_ms, backlog_ms[exec_class])
    return ClusterFit(
        scarcity, _scaled_backlog(view, memory, offer_ms), _scaled_backlog(view, memory, worst_ms)
    )


@inlined_kernel
def _candidate_fit(view: ClusterView, memory: FeatureMemory, stage: Record) -> CandidateFit:
    usable = 0
    for exec_class in range(len(view.classes)):
        usable += view.classes[exec_class].offered * includes(open_classes(view, stage), exec_class)
    return CandidateFit(
        scaled_count(usable), usable / view.state.offer, _waste(view, stage, best_fit(view, stage.row))
    )


@inlined_kernel
def _count_fit(view: ClusterView, memory: FeatureMemory, count: Count) -> CountFit:
    stage, exec_class, executors, _ = count
    return CountFit(
        is_best_fit=one_if(exec_class == best_fit(view, stage.row)),
        waste=_waste(view, stage, exec_class),
        scarcity=math.log(view.state.executors / _stand_ins(view, exec_class)),
        backlog=_scaled_backlog(view, memory, memory.class_backlog_ms[exec_class]),
        class_left=scaled_count(view.classes[exec_class].offered - executors),
    )


BLOCK = FeatureBlock(
    cluster=_cluster_fit,
    stage=_stage_fit,
    job=_job_fit,
    candidate=_candidate_fit,
    counts=_count_fit,
    needs_time_unit=False,
)
