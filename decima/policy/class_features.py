"""What a policy with `class_choice` also sees. Changing any of it means raising FEATURES_VERSION.

Classes appear only through how much of the cluster could stand in for them, so one set of weights serves
any number of classes and any unit of memory.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.features import scaled_count, scaled_work
from spark_env.jit import Record, inlined_kernel, kernel
from spark_env.simulator.classes import best_fit, includes, open_classes, smallest_of
from spark_env.simulator.stages import active_jobs, rows_of
from spark_env.simulator.state import Simulation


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
def _executors_in(sim: Simulation, classes: int) -> int:
    executors = 0
    for exec_class in range(len(sim.classes)):
        executors += sim.classes[exec_class].executors * includes(classes, exec_class)
    return executors


@kernel
def _stand_ins(sim: Simulation, exec_class: int) -> int:
    """The executors that can run whatever this class can."""
    own, executors = sim.classes[exec_class], 0
    for other_class in range(len(sim.classes)):
        other = sim.classes[other_class]
        executors += other.executors * (other.memory >= own.memory and other.cpu >= own.cpu)
    return executors


@inlined_kernel
def _waste(sim: Simulation, stage: Record, exec_class: int) -> float:
    return math.log(_executors_in(sim, stage.fitting_classes) / _stand_ins(sim, exec_class))


@kernel
def _time_on_fitting_ms(sim: Simulation, stage: Record) -> float:
    return (stage.tasks - stage.started) * stage.nominal_ms / _executors_in(sim, stage.fitting_classes)


@inlined_kernel
def stage_fit(sim: Simulation, stage: Record) -> StageFit:
    return StageFit(
        fitting_share=2.0 * _executors_in(sim, stage.fitting_classes) / len(sim.executors) - 1.0,
        time_on_fitting=scaled_work(sim, _time_on_fitting_ms(sim, stage)) + 1.5,
    )


@inlined_kernel
def job_fit(sim: Simulation, job: Record) -> JobFit:
    time_ms = 0.0
    for row in rows_of(job):
        time_ms += _time_on_fitting_ms(sim, sim.stages[row])
    return JobFit(scaled_work(sim, time_ms) + 1.0)


@inlined_kernel
def cluster_fit(sim: Simulation, backlog_ms: NDArray[np.float64]) -> ClusterFit:
    """Also fills `backlog_ms`: the unstarted work that fits each class best, for each of its executors."""
    for exec_class in range(len(sim.classes)):
        backlog_ms[exec_class] = 0.0
    for job_id in active_jobs(sim):
        for row in rows_of(sim.jobs[job_id]):
            stage = sim.stages[row]
            if stage.started < stage.tasks:
                best = smallest_of(sim, stage.fitting_classes)
                backlog_ms[best] += (
                    (stage.tasks - stage.started) * stage.nominal_ms / sim.classes[best].executors
                )
    scarcity = offer_ms = worst_ms = 0.0
    for exec_class in range(len(sim.classes)):
        share = sim.classes[exec_class].offered / sim.state.offer
        scarcity += share * math.log(len(sim.executors) / _stand_ins(sim, exec_class))
        offer_ms, worst_ms = offer_ms + share * backlog_ms[exec_class], max(worst_ms, backlog_ms[exec_class])
    return ClusterFit(scarcity, scaled_work(sim, offer_ms) + 1.0, scaled_work(sim, worst_ms) + 1.0)


@inlined_kernel
def candidate_fit(sim: Simulation, row: int) -> CandidateFit:
    stage, usable = sim.stages[row], 0
    for exec_class in range(len(sim.classes)):
        usable += sim.classes[exec_class].offered * includes(open_classes(sim, stage), exec_class)
    return CandidateFit(
        scaled_count(usable), usable / sim.state.offer, _waste(sim, stage, best_fit(sim, row))
    )


@inlined_kernel
def count_fit(
    sim: Simulation, row: int, exec_class: int, executors: int, backlog_ms: NDArray[np.float64]
) -> CountFit:
    return CountFit(
        is_best_fit=1.0 * (exec_class == best_fit(sim, row)),
        waste=_waste(sim, sim.stages[row], exec_class),
        scarcity=math.log(len(sim.executors) / _stand_ins(sim, exec_class)),
        backlog=scaled_work(sim, backlog_ms[exec_class]) + 1.0,
        class_left=scaled_count(sim.classes[exec_class].offered - executors),
    )
