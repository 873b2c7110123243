"""Plays an episode several times with the exploring policy, and records it for the gradient."""

from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.policy.actor import ActingMode, Actor
from decima.policy.batch import Batch, to_batch
from decima.policy.own_network.acting import KerasActor
from decima.policy.own_network.lockstep import tapes_in_turn
from decima.policy.playing import RELAY, play
from decima.policy.tape import TAPE_SLOTS, Tape
from decima.policy.weights import Policy
from decima.schedulers.schemes import Scheme
from decima.training.algorithm.sampling import Sample, sample
from spark_env.heuristics.heuristic import Heuristic
from spark_env.jit import Records
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode, outcome, start
from spark_env.support.randomness import generator

KEPT_BATCH_BYTES = 256 * 2**20
"""Beyond this, no batches are kept, and the rollouts are played again when they are needed."""
_ENTROPY_SAMPLE_SLOTS = 1024

JOB_VALUE = np.dtype([("job", np.int32), ("decision", np.int32), ("value", np.float32)])


class Rollout(NamedTuple):
    outcome: Outcome
    times_ms: NDArray[np.int64]
    """[decisions + 1]: the time of each decision, and then of the episode's end."""
    values: NDArray[np.float64]
    """[decisions]: the critic's estimates, or 0 without a critic."""
    job_slots: Records
    """A JOB_VALUE for each job in the system at each decision, if they were asked for."""


def play_rollouts(
    episode: Episode,
    policy: Policy,
    mode: ActingMode,
    count: int,
    *,
    keep_job_slots: bool,
    least_keep_chance: float = 1.0,
    teacher: Heuristic | Scheme | None = None,
) -> tuple[list[Rollout], Iterable[Sample]]:
    """Play the rollouts, and sample their decisions in order, one sample for each full tape.

    `teacher` takes the place of the mode's, which can only be a compiled one.
    """
    if teacher is None or isinstance(teacher, Heuristic):
        mode, scheme = mode._replace(teacher=teacher), None
    else:
        mode, scheme = mode._replace(teacher=RELAY), teacher

    slots = TAPE_SLOTS if policy.architecture.is_built_in else count * TAPE_SLOTS

    def sampled(number: int, tape: Tape) -> Sample:
        return sample(tape, least_keep_chance, generator(*episode.key, "sample", number))

    def numbered_tapes(endings: list[_Ending]) -> Iterator[tuple[int, Tape]]:
        return enumerate(_tapes(episode, policy, mode, slots, count, endings, scheme))

    endings: list[_Ending] = []
    times_ms, values, job_slots = [], [], [np.empty(0, JOB_VALUE)]
    samples: list[Sample] = []
    decisions_so_far = batch_bytes = 0
    for number, tape in numbered_tapes(endings):
        decisions = tape.decisions[: tape.used["decisions"]]
        times_ms.append(decisions["time_ms"].copy())
        values.append(decisions["value"].copy())
        if keep_job_slots:
            job_slots.append(tape.jobs[: tape.used["jobs"]][list(JOB_VALUE.names or ())].astype(JOB_VALUE))
            job_slots[-1]["decision"] += decisions_so_far
        decisions_so_far += len(decisions)
        if batch_bytes <= KEPT_BATCH_BYTES:
            samples.append(sampled(number, tape))
            batch_bytes += samples[-1].bytes
        if batch_bytes > KEPT_BATCH_BYTES:
            samples.clear()
    rollouts = _by_rollout(endings, *map(np.concatenate, (times_ms, values, job_slots)))
    return rollouts, samples or starmap(sampled, numbered_tapes([]))


def opening_batch(episode: Episode, policy: Policy, tape_slots: int) -> Batch:
    """The first decisions of the episode's first rollout: as many as fill a tape of this size."""
    return to_batch(opening(episode, policy, tape_slots))


def opening_entropy(episode: Episode, policy: Policy) -> float:
    """The policy's entropy, estimated from the probabilities of the first choices that it samples."""
    tape = opening(episode, policy, _ENTROPY_SAMPLE_SLOTS)
    return -float(np.mean(np.log(tape.decisions["probability"][: tape.used["decisions"]])))


def opening(episode: Episode, policy: Policy, tape_slots: int, *, with_values: bool = False) -> Tape:
    mode = ActingMode(explore=True, record=True, estimate_values=with_values)
    return next(_tapes(episode, policy, mode, tape_slots, 1, []))


class _Ending(NamedTuple):
    outcome: Outcome
    decisions: int
    """The decisions of this rollout and all before it."""


def _tapes(
    episode: Episode,
    policy: Policy,
    mode: ActingMode,
    tape_slots: int,
    count: int,
    endings: list[_Ending],
    teacher: Scheme | None = None,
) -> Iterator[Tape]:
    """Yield the rollouts' decisions in order, a tape at a time. Each rollout adds its ending."""
    if policy.architecture.is_built_in:
        return _one_by_one(episode, Actor(policy, mode, tape_slots), count, endings, teacher)
    return _in_step(episode, KerasActor(policy, mode, tape_slots), count, endings, teacher)


def _in_step(
    episode: Episode, actor: KerasActor, count: int, endings: list[_Ending], teacher: Scheme | None
) -> Iterator[Tape]:
    sims, decisions = [start(episode) for _ in range(count)], np.zeros(count, int)
    teachers = [teacher.decider(sim, episode) for sim in sims] if teacher else []
    for rollout, tape in tapes_in_turn(actor, sims, list(map(episode.action_seed, range(count))), teachers):
        decisions[rollout] += tape.used["decisions"]
        yield tape
    endings += map(_Ending, map(outcome, sims), decisions.cumsum().tolist())


def _one_by_one(
    episode: Episode, actor: Actor, count: int, endings: list[_Ending], teacher: Scheme | None
) -> Iterator[Tape]:
    earlier_decisions = 0
    for rollout in range(count):
        sim = start(episode)
        ask_teacher = teacher.decider(sim, episode) if teacher else None
        for tape in play(actor, sim, episode.action_seed(rollout), ask_teacher):
            earlier_decisions += tape.used["decisions"]
            yield tape
        endings.append(_Ending(outcome(sim), int(earlier_decisions + actor.tape.used["decisions"])))
    if actor.tape.used["decisions"]:
        yield actor.tape


def _by_rollout(
    endings: list[_Ending], times_ms: NDArray[np.int64], values: NDArray[np.float64], job_slots: Records
) -> list[Rollout]:
    rollouts, first = [], 0
    by_rollout = np.split(job_slots, np.searchsorted(job_slots["decision"], [end for _, end in endings[:-1]]))
    for (result, end), slots in zip(endings, by_rollout, strict=True):
        slots["decision"] -= first
        rollouts.append(
            Rollout(result, np.append(times_ms[first:end], result.end_ms), values[first:end], slots)
        )
        first = end
    return rollouts
