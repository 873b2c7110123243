"""The actor's working memory, which is also the record from which gradients are computed.

A *slot* is a row of one of the tape's arrays. A stage keeps its slot, and its embedding, until it or a stage
below it changes. A *DAG* is one job at one moment. Its *members* are the slots of its shortlist or, with no
shortlist, of all its unfinished stages. Decisions share a DAG until its job changes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.settings import Architecture
from decima.policy.weights import Floats, feature_widths
from spark_env.jit import Record, Records, inlined_kernel, new_record, record
from spark_env.support.errors import InputError
from spark_env.view.layout import ClusterView
from spark_env.view.stages import active_jobs

TAPE_SLOTS = 16_384
"""A tape's usual size. TensorFlow's tensors stay near the processor's cache, and its overhead is spread."""
MAX_TAPE_BYTES = 2**30
MAX_COUNTS = 64  # The ladder of executor counts reaches a million in fewer steps. Each class has its own.
_MEMBERS_A_STAGE = 4

# Rows of the scratch arrays.
HIDDEN, SECOND_HIDDEN, MEAN_CHILD, MEAN_JOB, HOME_JOB, SUMMARY, COUNT_CONTEXT, SCRATCH_ROWS = range(8)

USED = record(
    stages=np.int64,
    edges=np.int64,
    members=np.int64,
    dags=np.int64,
    jobs=np.int64,
    candidates=np.int64,
    counts=np.int64,
    decisions=np.int64,
    has_whole_jobs=np.int64,  # 1 if each decision has slots of its own for all of its stages and counts.
)
STAGE_SLOT = record(height=np.int32, dag=np.int32)  # The DAG for which it was embedded.
EDGE_SLOT = record(parent=np.int32, child=np.int32)
MEMBER_SLOT = record(dag=np.int32, stage=np.int32)
JOB_SLOT = record(
    job=np.int32,
    dag=np.int32,
    decision=np.int32,
    is_home=np.bool_,
    value_scale=np.float32,
    value=np.float64,
)
# Only a user's network leaves its logits on the tape.
CANDIDATE_SLOT = record(row=np.int32, stage=np.int32, job=np.int32, logit=np.float32)
COUNT_SLOT = record(
    decision=np.int32, candidate=np.int32, executors=np.int32, exec_class=np.int32, logit=np.float32
)
DECISION_SLOT = record(
    time_ms=np.int64,
    value=np.float64,
    probability=np.float64,
    may_hold_back=np.bool_,
    candidate=np.int32,  # NONE when the offer was held back, and then so is the count.
    count=np.int32,
    logit=np.float32,  # Of holding back.
    # Where simulations share the tape, it holds all of their decisions until it is thinned.
    simulation=np.int32,
    is_recorded=np.bool_,
)


class Tape(NamedTuple):
    """Slots of each kind, and their features. `used` says how many of each kind are filled."""

    used: Record
    stages: Records
    edges: Records
    members: Records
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
    dags: Floats
    jobs: Floats
    critic_jobs: Floats
    scratch: Floats
    critic_scratch: Floats
    stage_probabilities: NDArray[np.float64]
    """Those of the latest decision's candidates, and then that of holding back."""
    count_probabilities: NDArray[np.float64]


class Slots(NamedTuple):
    """How many of each kind a tape has, or a decision may take. Any stage may be a candidate."""

    stages: int
    edges: int
    jobs: int
    counts: int


@inlined_kernel
def slots_needed(view: ClusterView) -> Slots:
    stages = edges = 0
    for job_id in active_jobs(view):
        job = view.jobs[job_id]
        stages += job.unfinished_stages
        edges += view.stages[job.end_stage - 1].end_child - view.stages[job.first_stage].first_child
    return Slots(stages, edges, view.state.active_jobs, MAX_COUNTS * len(view.classes))


@inlined_kernel
def has_room(tape: Tape, needed: Slots) -> bool:
    used = tape.used
    return (
        max(used.stages, used.candidates) + needed.stages <= len(tape.stages)
        and used.members + needed.stages <= len(tape.members)
        and used.edges + needed.edges <= len(tape.edges)
        and max(used.dags, used.jobs) + needed.jobs <= len(tape.jobs)
        and used.counts + needed.counts <= len(tape.counts)
        and used.decisions < len(tape.decisions)
    )


def grown(slots: Slots, needed: Slots) -> Slots:
    """The slots, raised to hold two decisions at least, or no embedding would ever be used twice."""
    return Slots(*(room if 2 * need <= room else 3 * need for room, need in zip(slots, needed, strict=True)))


def check_tape_fits(architecture: Architecture, needed: Slots) -> None:
    size = tape_bytes(architecture, grown(Slots(0, 0, 0, 0), needed))
    if size > MAX_TAPE_BYTES:
        raise InputError(
            f"the policy would need {size / 2**30:,.2f} GB for the {needed.jobs:,} jobs, {needed.stages:,} "
            f"stages and {needed.edges:,} edges that are in the system at once, and the limit is "
            f"{MAX_TAPE_BYTES / 2**30:g} GB; use fewer jobs at a time, or a heuristic"
        )


def tape_bytes(architecture: Architecture, slots: Slots) -> int:
    def size(*counts: int) -> int:
        tape, activations = new_tape(architecture, Slots(*counts), decisions=0)
        return sum(array.nbytes for array in (*tape, *activations))

    # It is linear in each count, so tapes of one slot tell its size before it is made.
    empty = size(0, 0, 0, 0)
    return empty + sum(
        count * (size(*one) - empty) for count, one in zip(slots, np.eye(4, dtype=int), strict=True)
    )


def new_tape(architecture: Architecture, slots: Slots, decisions: int) -> tuple[Tape, Activations]:
    def floats(rows: int, columns: int) -> Floats:
        return np.empty((rows, columns), np.float32)

    widths, (width, critic_width) = feature_widths(architecture), architecture.compiled_widths
    tape = Tape(
        used=new_record(USED),
        stages=np.empty(slots.stages, STAGE_SLOT),
        edges=np.empty(slots.edges, EDGE_SLOT),
        members=np.empty(_MEMBERS_A_STAGE * slots.stages, MEMBER_SLOT),
        jobs=np.empty(slots.jobs, JOB_SLOT),
        candidates=np.empty(slots.stages, CANDIDATE_SLOT),
        counts=np.empty(slots.counts, COUNT_SLOT),
        decisions=np.empty(decisions, DECISION_SLOT),
        stage_features=floats(slots.stages, widths.stage),
        job_features=floats(slots.jobs, widths.job),
        job_hindsight=floats(slots.jobs, widths.hindsight),
        cluster_features=floats(decisions, widths.cluster),
        coming_arrivals=floats(decisions, widths.coming),
        candidate_features=floats(slots.stages, widths.candidate),
        count_features=floats(slots.counts, widths.counts),
    )
    activations = Activations(
        stages=floats(slots.stages, width),
        dags=floats(slots.jobs, width),
        jobs=floats(slots.jobs, width),
        critic_jobs=floats(slots.jobs, critic_width),
        scratch=floats(SCRATCH_ROWS, width),
        critic_scratch=floats(SCRATCH_ROWS, critic_width),
        stage_probabilities=np.empty(slots.stages + 1),
        count_probabilities=np.empty(slots.counts),
    )
    return tape, activations
