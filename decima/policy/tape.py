"""The actor's working memory, which is also the record from which gradients are computed.

A *view* is one job's unfinished stages at one moment. Decisions share a view until its job changes.
A *slot* is a row of one of the tape's arrays.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.config import Architecture
from decima.policy.weights import Floats, feature_widths
from spark_env.jit import Record, Records
from spark_env.simulator.state import NONE, Simulation, record

MAX_COUNTS = 64
"""The ladder of executor counts reaches a million in fewer steps than this. Each class has its own."""

# Rows of the scratch arrays.
HIDDEN, SECOND_HIDDEN, MEAN_CHILD, MEAN_JOB, HOME_JOB, SUMMARY, COUNT_CONTEXT, SCRATCH_ROWS = range(8)

USED = record(
    stages=np.int64,
    edges=np.int64,
    views=np.int64,
    jobs=np.int64,
    candidates=np.int64,
    counts=np.int64,
    decisions=np.int64,
)
STAGE_SLOT = record(view_slot=np.int32, height=np.int32)
EDGE_SLOT = record(parent=np.int32, child=np.int32)
JOB_SLOT = record(
    job=np.int32,
    view_slot=np.int32,
    decision=np.int32,
    is_home=np.bool_,
    value_scale=np.float32,
    value=np.float64,
)
CANDIDATE_SLOT = record(row=np.int32, stage=np.int32, job=np.int32)
COUNT_SLOT = record(decision=np.int32, executors=np.int32, exec_class=np.int32)
DECISION_SLOT = record(
    time_ms=np.int64,
    value=np.float64,
    probability=np.float64,
    may_hold_back=np.bool_,
    candidate=np.int32,  # NONE when the offer was held back, and then so is the count.
    count=np.int32,
)

JOB_MEMO = record(
    view_slot=np.int64,
    version=np.int64,
    viewed_at_ms=np.int64,
    has_running_tasks=np.bool_,
    runnable_tasks=np.int64,
    runnable_work_ms=np.float64,
    critical_time_ms=np.float64,
    jobs_ahead=np.int64,
    work_ahead_ms=np.float64,
)
ABILITIES = record(
    hold_back=np.bool_, parallelism_control=np.bool_, class_choice=np.bool_, stage_timing=np.bool_
)
HISTORY = record(
    jobs_seen=np.int64, ranked_jobs=np.int64, recent_arrivals=np.float64, recent_as_of_ms=np.int64
)


class Tape(NamedTuple):
    used: Record
    stages: Records
    edges: Records
    jobs: Records
    candidates: Records
    counts: Records
    decisions: Records
    stage_features: Floats
    job_features: Floats
    job_hindsight: Floats
    cluster_features: Floats
    coming_arrivals: Floats
    candidate_features: Floats
    count_features: Floats


class Activations(NamedTuple):
    """What the actor computes on the way, by slot. TensorFlow computes its own."""

    stages: Floats
    views: Floats
    jobs: Floats
    critic_jobs: Floats
    scratch: Floats
    critic_scratch: Floats
    probabilities: NDArray[np.float64]


class Memory(NamedTuple):
    """What the actor keeps between the decisions of one episode."""

    abilities: Record
    history: Record
    jobs: Records
    by_work: NDArray[np.int32]
    stage_slots: NDArray[np.int32]
    class_backlog_ms: NDArray[np.float64]


def new_tape(architecture: Architecture, slots: int) -> tuple[Tape, Activations]:
    def floats(columns: int, rows: int = slots) -> Floats:
        return np.empty((rows, columns), np.float32)

    kinds = (STAGE_SLOT, EDGE_SLOT, JOB_SLOT, CANDIDATE_SLOT, COUNT_SLOT, DECISION_SLOT)
    arrays: list[Records] = [np.empty(slots, kind) for kind in kinds]
    tape = Tape(np.zeros(1, USED)[0], *arrays, *map(floats, feature_widths(architecture)))
    width, critic_width = architecture.width, architecture.critic_width
    activations = Activations(
        stages=floats(width),
        views=floats(width),
        jobs=floats(width),
        critic_jobs=floats(critic_width),
        scratch=floats(width, SCRATCH_ROWS),
        critic_scratch=floats(critic_width, SCRATCH_ROWS),
        probabilities=np.empty(slots + 1),
    )
    return tape, activations


def new_memory(sim: Simulation, architecture: Architecture) -> Memory:
    jobs = np.zeros(len(sim.jobs), JOB_MEMO)
    jobs["view_slot"] = NONE
    return Memory(
        abilities=np.array([tuple(getattr(architecture, name) for name in ABILITIES.names or ())], ABILITIES)[
            0
        ],
        history=np.zeros(1, HISTORY)[0],
        jobs=jobs,
        by_work=np.empty(len(jobs), np.int32),
        stage_slots=np.empty(len(sim.stages), np.int32),
        class_backlog_ms=np.zeros(len(sim.classes)),
    )
