"""The compiled actor: the policy with its tape, deciding on views without TensorFlow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decima.policy.actor_memory import ACTOR_OPTIONS, EMBEDDED_JOB, ActorMemory
from decima.policy.choice import TAPE_IS_FULL, decide
from decima.policy.features.memory import new_feature_memory
from decima.policy.features.registry import needs_time_unit
from decima.policy.tape import TAPE_SLOTS, Slots, Tape, check_tape_fits, grown, new_tape, slots_needed
from decima.policy.weights import Policy, as_layers
from spark_env.heuristics.heuristic import Heuristic
from spark_env.heuristics.memory import new_memory
from spark_env.jit import Record, entry_point, new_record
from spark_env.view.deciding import compiled, decider_address
from spark_env.view.layout import NONE, Answer, ClusterView

_slots_needed = entry_point(slots_needed)


class ActingMode(NamedTuple):
    """How an actor decides. By default it takes the likeliest stage and median count, and records nothing."""

    explore: bool = False
    record: bool = False
    """Keep every decision on the tape, for a gradient."""
    estimate_values: bool = False
    critic_unit_ms: float | None = None
    """The time in which the critic thinks. By default it is the workload's time unit."""
    teacher: Heuristic | None = None
    """Act as usual, but put this heuristic's choices on the tape."""
    teacher_holds_back: float = 0.0
    explore_chance: float = 1.0
    """The share of decisions that may explore and go on the tape."""


class Probabilities(NamedTuple):
    """The probabilities that the policy gave to its options in one decision."""

    by_row: dict[int, float]
    """That of each candidate that it weighed, and under NONE that of declining."""
    of_count: float | None
    """That of the chosen class and count, given the stage. None if the offer was declined."""


class Actor:
    """Decides with one policy, onto one tape. The tape can span several episodes."""

    def __init__(self, policy: Policy, mode: ActingMode = ActingMode(), tape_slots: int = TAPE_SLOTS) -> None:  # noqa: B008
        self.architecture, self.mode, self._layers = policy.architecture, mode, as_layers(policy)
        self._slots, self._decisions = Slots(*[tape_slots] * 4), tape_slots
        self.tape, self.activations = new_tape(self.architecture, self._slots, self._decisions)

    def new_memory(self, view: ClusterView, seed: int) -> ActorMemory:
        """A blank memory for one episode, which writes to this actor's tape."""
        teacher = self.mode.teacher
        teacher_memory = new_memory(view, teacher.parameters if teacher else (), seed)
        options = new_record(
            ACTOR_OPTIONS,
            hold_back=self.architecture.hold_back,
            parallelism_control=self.architecture.parallelism_control,
            class_choice=self.architecture.class_choice,
            explore=self.mode.explore,
            explore_chance=self.mode.explore_chance,
            record=self.mode.record,
            seed=seed,
            critic_unit_ms=self.mode.critic_unit_ms or view.state["time_unit_ms"],
            teacher=decider_address(teacher.decide, view, teacher_memory) if teacher else 0,
            teacher_holds_back=self.mode.teacher_holds_back,
        )
        jobs = np.zeros(len(view.jobs), EMBEDDED_JOB)
        jobs["dag"] = NONE
        blocks = self.architecture.feature_blocks
        features = new_feature_memory(view, blocks, needs_time_unit(blocks), self.architecture.shortlist)
        stage_slots = np.zeros(len(view.stages), np.int32)
        return ActorMemory(
            options, self._layers, self.tape, self.activations, features, jobs, stage_slots, teacher_memory
        )

    def rewind(self, view: ClusterView | None) -> None:
        """Empty the tape, and make it larger if the jobs in the view need that."""
        needed = Slots(0, 0, 0, 0) if view is None else self._slots_for(view)
        if (slots := grown(self._slots, needed)) != self._slots:
            check_tape_fits(self.architecture, needed)
            self._slots = slots
            self.tape, self.activations = new_tape(self.architecture, slots, self._decisions)
        self.tape.used.base.fill(0)

    def rewound(self, view: ClusterView, memory: ActorMemory) -> ActorMemory:
        """The memory of an episode that goes on with an empty tape."""
        self.rewind(view)
        memory.jobs["dag"][view.active[: view.state["active_jobs"]]] = NONE
        return memory._replace(tape=self.tape, activations=self.activations)

    def decider(self, view: ClusterView, seed: int) -> Callable[[], Answer]:
        """A function that answers whatever offer the view shows when it is called, over one episode."""
        return self.decider_with(view, self.new_memory(view, seed))

    def decider_with(self, view: ClusterView, memory: ActorMemory) -> Callable[[], Answer]:
        def answer() -> Answer:
            nonlocal memory
            while (reply := compiled(decide)(view, memory)) == TAPE_IS_FULL:
                memory = self.rewound(view, memory)
            return reply

        return answer

    def latest_probabilities(self) -> Probabilities:
        """The last decision's probabilities. The actor must not record, so that its tape holds only that."""
        decision, candidates = self.tape.decisions[0], int(self.tape.used["candidates"])
        by_stage, by_count = self.activations.stage_probabilities, self.activations.count_probabilities
        rows = self.tape.candidates["row"][:candidates].tolist() + [NONE] * bool(decision["may_hold_back"])
        return Probabilities(
            dict(zip(rows, by_stage[: len(rows)].tolist(), strict=True)),
            None if decision["count"] == NONE else float(by_count[_place_of_count(self.tape, decision)]),
        )

    def _slots_for(self, view: ClusterView) -> Slots:
        return _slots_needed(view)


def _place_of_count(tape: Tape, decision: Record) -> int:
    """The chosen count's place among its candidate's."""
    return int(np.count_nonzero(tape.counts["candidate"][: decision["count"]] == decision["candidate"]))
