"""The training loop. It knows nothing of logs, bars or files."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

from decima.training.algorithm.diagnostics import measure_kl
from decima.training.algorithm.events import (
    STOP,
    Callback,
    Event,
    IterationDone,
    Started,
    Stopped,
    StopReason,
)
from decima.training.algorithm.schedules import hyperparameters_at
from decima.training.algorithm.setup import WorkerSetup
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.stopping import Limits, convergence_verdict, cut_short, stop_reason
from decima.training.algorithm.unit import Unit, expected_work, run_unit
from decima.training.algorithm.update import update
from decima.training.algorithm.validation import is_validation_due
from decima.workers.pool import Interrupted, WorkerPool


def train(
    setup: WorkerSetup,
    state: TrainingState,
    agents: WorkerPool,
    validate: Callable[[TrainingState], TrainingState],
    limits: Limits,
    callbacks: Sequence[Callback] = (),
    waiting_for: Callable[[str], AbstractContextManager[object]] = nullcontext,
    check_network: Callable[[TrainingState], None] = lambda _: None,
) -> Stopped:
    """Iterate from `state` until there is a reason to stop.

    `state` moves on only once an iteration is whole, so a run cut short anywhere resumes exactly.
    """
    config, reason = setup.config, None
    try:
        if not state.validations:
            with waiting_for("compiling and first validation"):
                state = validate(state)
        reason = _tell(callbacks, Started(state)) or stop_reason(config, state, limits)
        if reason is None:
            with waiting_for("checking the network"):
                check_network(state)

        while reason is None:
            schedule = hyperparameters_at(config.recipe, state.iteration)
            units = [
                Unit(state.weights, state.iteration, number, schedule, state.average_cost_rate)
                for number in range(config.recipe.units)
            ]
            with waiting_for(f"iteration {state.iteration + 1}"):
                # Collect rollouts and their gradients, and update the weights.
                results = agents.map(run_unit, units, size=partial(expected_work, setup))
                updated, report = update(config, state, schedule, results)
                if not schedule.explores_weights:
                    report = report.with_kl(measure_kl(agents, units[0], updated.weights))

            if is_validation_due(config, updated.iteration):
                with waiting_for("validation"):
                    updated = validate(updated)
                if schedule.imitate:
                    updated = updated.after_warm_start()

            # Report, and check for convergence and the other reasons to stop.
            reason = _tell(callbacks, IterationDone(updated, schedule, report))
            state = updated
            reason = reason or stop_reason(config, state, limits)

        with waiting_for("closing validation"):
            closed = state if state.is_validated else validate(state)
        stopped = Stopped(closed, state, reason, convergence_verdict(config, state))
    except Interrupted as interruption:
        stopped = cut_short(state, interruption, limits, reason)
    except BaseException as error:
        for callback in callbacks:
            with suppress(Exception):  # Save what can be saved, but report the first error.
                callback(cut_short(state, error, limits, reason))
        raise
    _tell(callbacks, stopped)
    return stopped


def _tell(callbacks: Sequence[Callback], event: Event) -> StopReason | None:
    """Tell every callback of the event, even if an earlier one asks to stop."""
    replies = [callback(event) for callback in callbacks]
    return StopReason.CALLBACK if any(reply is STOP for reply in replies) else None
