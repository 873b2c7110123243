"""The training loop. It knows nothing of logs, bars or files."""

import contextlib
import dataclasses
import time
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from decima.agents.pool import Interrupted, Pool
from decima.config import TrainConfig
from decima.training.convergence import Verdict, is_flat, judge
from decima.training.events import STOP, Callback, Event, IterationDone, Started, Stopped, StopReason
from decima.training.problem import Problem, training_episode
from decima.training.schedules import schedule_at
from decima.training.state import TrainingState, Validation
from decima.training.unit import Unit, run_unit
from decima.training.update import update

_Event = TypeVar("_Event", bound=Event)


class Limits(NamedTuple):
    """When to stop. None of this changes the weights at any iteration."""

    rl_iterations: int | None = None
    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    when_flat: bool = True


def train(
    problem: Problem, state: TrainingState, agents: Pool, limits: Limits, callbacks: Sequence[Callback]
) -> Stopped:
    config, tell = problem.config, _Audience(callbacks)
    try:
        state = tell(Started(state)).state
        while (reason := _stop_reason(config, state, limits, tell.wants_stop)) is None:
            state = tell(iterate(problem, state, agents)).state
    except Interrupted:
        reason = StopReason.INTERRUPTED
    except BaseException:
        with contextlib.suppress(Exception):  # Save what can be saved, but report the first error.
            tell(Stopped(state, state, StopReason.INTERRUPTED, None))
        raise
    with contextlib.suppress(Interrupted):  # Ctrl-C can also come during the closing validation.
        return tell(Stopped(state, state, reason, _verdict(config, state)))
    return tell(Stopped(state, state, StopReason.INTERRUPTED, None))


def iterate(problem: Problem, state: TrainingState, agents: Pool) -> IterationDone:
    config = problem.config
    schedule = schedule_at(config.recipe, state.iteration)
    units = [
        Unit(state.weights, state.iteration, number, schedule, state.average_cost_rate)
        for number in range(config.recipe.units)
    ]
    results = agents.map(run_unit, units, size=lambda unit: _stages_in(problem, unit))
    state, report = update(config, state, schedule, results)
    return IterationDone(state, schedule, report)


class _Audience:
    def __init__(self, callbacks: Sequence[Callback]) -> None:
        self._callbacks, self.wants_stop = callbacks, False

    def __call__(self, event: _Event) -> _Event:
        for callback in self._callbacks:
            reply = callback(event)
            self.wants_stop |= reply is STOP
            if isinstance(reply, Validation):
                event = dataclasses.replace(event, state=event.state.validated(reply))
        return event


def _stages_in(problem: Problem, unit: Unit) -> float:
    episode = training_episode(problem, unit.iteration, unit.number, unit.schedule.reset_prob)
    return (
        episode.catalogue.jobs["unfinished_stages"][episode.arrivals.job_in_workload].sum()
        * episode.cluster.exec_cap**0.5
    )


def _stop_reason(config: TrainConfig, state: TrainingState, limits: Limits, asked: bool) -> StopReason | None:
    if asked:
        return StopReason.CALLBACK
    if (
        limits.rl_iterations is not None
        and config.recipe.rl_iterations(state.iteration) >= limits.rl_iterations
    ):
        return StopReason.NUM_EP
    if limits.when_flat and (verdict := _verdict(config, state)):
        return StopReason.CONVERGED if verdict == Verdict.CONVERGED else StopReason.COLLAPSED
    if limits.deadline is not None and time.monotonic() >= limits.deadline:
        return StopReason.TIME_BUDGET
    return None


def _verdict(config: TrainConfig, state: TrainingState) -> Verdict | None:
    checks, recipe = config.checks, config.recipe
    # Slow progress hides in the noise, so a run is judged only once its learning rate has come down.
    if not state.is_validated or recipe.rl_iterations(state.iteration) < recipe.lr_decay_iterations:
        return None
    if not is_flat(
        state.recent_rewards, state.recent_entropies, checks.convergence_window, checks.convergence_sigmas
    ):
        return None
    costs = [each.relative_cost for each in state.validations if recipe.rl_iterations(each.iteration) >= 0]
    return judge(costs, began_trained=state.began_trained)
