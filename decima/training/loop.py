"""The training loop. It knows nothing of logs, bars or files."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from decima.config import TrainConfig
from decima.training.agents import Agents, AgentsFailed, Interrupted
from decima.training.convergence import Verdict, is_flat, judge
from decima.training.events import Callback, Event, IterationDone, Started, Stopped, StopReason
from decima.training.problem import Problem, training_episode
from decima.training.schedules import schedule_at
from decima.training.state import TrainingState
from decima.training.unit import Unit, run_unit
from decima.training.update import update
from decima.training.validation import Validator


class Limits(NamedTuple):
    """When to stop. None of this changes the weights at any iteration."""

    rl_iterations: int | None = None
    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    when_flat: bool = True


def train(
    problem: Problem, state: TrainingState, agents: Agents, limits: Limits, callbacks: Sequence[Callback]
) -> Stopped:
    def tell(event: Event) -> None:
        for callback in callbacks:
            callback(event)

    config, validate = problem.config, Validator(problem, agents)
    tell(Started(state))
    try:
        if not state.validations:
            state = state.validated(validate(state.averaged_weights, state.iteration))
        while (reason := _stop_reason(config, state, limits)) is None:
            done = iterate(problem, state, agents, validate)
            state = done.state
            tell(done)
        closing = (
            state
            if state.is_validated
            else state.validated(validate(state.averaged_weights, state.iteration))
        )
    except Interrupted:
        reason, closing = StopReason.INTERRUPTED, state
    except AgentsFailed:
        tell(Stopped(state, state, StopReason.INTERRUPTED, None))
        raise
    stopped = Stopped(state, closing, reason, _verdict(config, state))
    tell(stopped)
    return stopped


def iterate(problem: Problem, state: TrainingState, agents: Agents, validate: Validator) -> IterationDone:
    config = problem.config
    schedule = schedule_at(config.recipe, state.iteration)
    units = [
        Unit(state.weights, state.iteration, number, schedule, state.average_cost_rate)
        for number in range(config.recipe.units)
    ]
    results = agents.map(run_unit, units, size=lambda unit: _stages_in(problem, unit))
    state, report = update(config, state, schedule, results)
    rl_iterations = config.recipe.rl_iterations(state.iteration)
    if rl_iterations >= 0 and rl_iterations % config.checks.validation_interval == 0:
        state = state.validated(validate(state.averaged_weights, state.iteration))
    return IterationDone(state, schedule, report)


def _stages_in(problem: Problem, unit: Unit) -> float:
    episode = training_episode(problem, unit.iteration, unit.number, unit.schedule.reset_prob)
    return (
        episode.catalogue.jobs["unfinished_stages"][episode.arrivals.job_in_workload].sum()
        * episode.cluster.exec_cap**0.5
    )


def _stop_reason(config: TrainConfig, state: TrainingState, limits: Limits) -> StopReason | None:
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
