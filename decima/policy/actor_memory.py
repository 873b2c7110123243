"""The `memory` of the policy's `decide(view, memory)`: its weights, its tape, and what it has seen so far."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.features.memory import FeatureMemory
from decima.policy.tape import Activations, Tape
from decima.policy.weights import Layers
from spark_env.heuristics.memory import Memory
from spark_env.jit import Record, Records, inlined_kernel, record
from spark_env.jit.random_numbers import uniform
from spark_env.view.layout import ClusterView

ACTOR_OPTIONS = record(
    hold_back=np.bool_,
    parallelism_control=np.bool_,
    class_choice=np.bool_,
    explore=np.bool_,
    explore_chance=np.float64,
    record=np.bool_,
    seed=np.int64,
    critic_unit_ms=np.float64,
    teacher=np.int64,  # The address of its compiled `decide`, or 0 for none.
    teacher_holds_back=np.float64,
)
EMBEDDED_JOB = record(
    dag=np.int64,  # Its latest slot, or NONE if none of its stages is on this tape.
    decisions=np.int64,  # The view's count of decisions when it was embedded.
    embedded_at_ms=np.int64,
)
STAGE_DRAW, COUNT_DRAW, TEACHER_DRAW, _DRAWS = range(4)
EXPLORE_DRAW = TEACHER_DRAW  # A pupil explores at every decision, so no episode needs both.


class ActorMemory(NamedTuple):
    """All that the actor reads and writes in one episode, beside the view."""

    options: Record
    layers: Layers
    tape: Tape
    activations: Activations
    features: FeatureMemory
    jobs: Records
    """An EMBEDDED_JOB for each job of the view."""
    stage_slots: NDArray[np.int32]
    """The slot of each stage's latest embedding, by the stage's row."""
    teacher: Memory


@inlined_kernel
def draw(view: ClusterView, memory: ActorMemory, purpose: int) -> float:
    """The open decision's uniform random number for this purpose."""
    return uniform(memory.options.seed, _DRAWS * view.state.decisions + purpose)
