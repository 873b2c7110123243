"""Shows a run's progress as a bar."""

import sys

from tqdm import tqdm

from decima.training.algorithm.events import Event, IterationDone, Stopped
from decima.training.algorithm.stopping import Limits
from decima.training.settings import TrainConfig
from spark_env.support.notices import notice


class ProgressBar:
    def __init__(self, config: TrainConfig, limits: Limits) -> None:
        self._config, self._limits = config, limits
        self._bar: tqdm = None

    def __call__(self, event: Event) -> None:
        match event:
            case IterationDone():
                self._show(event)
            case Stopped() if self._bar is not None:
                self._bar.close()

    def _show(self, event: IterationDone) -> None:
        state, report = event.state, event.report
        if report.non_finite_units:
            notice(f"iteration {state.iteration}: {report.non_finite_units} non-finite gradients not applied")
        total = self._expected_iterations(state.iteration)
        if self._bar is None:
            # In a log file, every redraw stays.
            interval_s = 0.2 if sys.stderr.isatty() else 15
            self._bar = tqdm(
                initial=state.iteration - 1,
                total=total,
                mininterval=interval_s,
                maxinterval=60,
                smoothing=0.1,
            )
        self._bar.total = total
        self._bar.set_description("warm start" if event.schedule.imitate else "RL", refresh=False)
        best = state.best.relative_cost
        self._bar.set_postfix_str(
            f"reward {report.reward:.2f}, entropy {report.entropy:.2f}, best {best:.3f}", False
        )
        self._bar.update()

    def _expected_iterations(self, done: int) -> int:
        """The run's last iteration or, with no fixed end, the next at which it could be judged converged."""
        recipe, checks = self._config.recipe, self._config.checks
        if self._limits.rl_iterations is not None:
            return recipe.warm_start_iterations + self._limits.rl_iterations
        earliest = max(recipe.rl_iterations(done), recipe.lr_decay_iterations, checks.convergence_window)
        return recipe.warm_start_iterations + earliest + -earliest % checks.validation_interval
