"""Decides when a run stops, and names the reason."""

from typing import NamedTuple

from decima.training.algorithm.budget import TimeBudget
from decima.training.algorithm.convergence import Verdict, is_flat, judge, keeps_falling_behind
from decima.training.algorithm.events import Stopped, StopReason
from decima.training.algorithm.state import TrainingState
from decima.training.settings import TrainConfig
from decima.workers.pool import Interrupted


class Limits(NamedTuple):
    """When to stop. None of this changes the weights at any iteration."""

    rl_iterations: int | None = None
    budget: TimeBudget = TimeBudget()
    when_flat: bool = True


def stop_reason(config: TrainConfig, state: TrainingState, limits: Limits) -> StopReason | None:
    """Why no further iteration should begin, if there is a reason."""
    done = config.recipe.rl_iterations(state.iteration)
    if limits.rl_iterations is not None and done >= limits.rl_iterations:
        return StopReason.NUM_EP
    if limits.when_flat and (verdict := convergence_verdict(config, state)):
        return StopReason.CONVERGED if verdict == Verdict.CONVERGED else StopReason.COLLAPSED
    return StopReason.TIME_BUDGET if limits.budget.is_in_reserve else None


def convergence_verdict(config: TrainConfig, state: TrainingState) -> Verdict | None:
    """Judge the run, once a validation finds reward and entropy flat, or the run falling behind."""
    checks, recipe = config.checks, config.recipe
    costs = [done.relative_cost for done in state.validations if recipe.rl_iterations(done.iteration) >= 0]
    if not (state.is_validated and costs):
        return None
    if keeps_falling_behind(costs):
        return Verdict.FELL_BEHIND
    # Slow progress hides in the noise, so a run is judged only once its learning rate has come down.
    if recipe.rl_iterations(state.iteration) < recipe.lr_decay_iterations:
        return None
    if not is_flat(
        state.recent_rewards, state.recent_entropies, checks.convergence_window, checks.convergence_sigmas
    ):
        return None
    return judge(costs, began_trained=state.began_trained)


def cut_short(
    state: TrainingState, cause: BaseException, limits: Limits, reason: StopReason | None
) -> Stopped:
    """The end of a run whose work was abandoned. `reason` is set if only its closing validation was left."""
    if isinstance(cause, Interrupted) and limits.budget.is_spent:
        return Stopped(state, state, reason or StopReason.TIME_BUDGET)
    if isinstance(cause, Interrupted | KeyboardInterrupt | SystemExit):
        return Stopped(state, state, StopReason.INTERRUPTED)
    return Stopped(state, state, StopReason.FAILED, error=cause)
