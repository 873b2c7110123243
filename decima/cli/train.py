"""The train command."""

import shlex
from pathlib import Path

from decima.cli.dispatch import INTERRUPTED, command_started_at, invocation
from decima.evaluation.closing import START, ClosingComparison
from decima.evaluation.headings import heading
from decima.schedulers.schemes import PolicyScheme
from decima.schedulers.settings import TuneOptions
from decima.support.flag_text import as_flags, scenario_flags
from decima.training.algorithm.budget import BudgetSpent, TimeBudget
from decima.training.algorithm.convergence import BEHIND_LOSS, VALIDATIONS_BEHIND, Verdict
from decima.training.algorithm.events import Stopped, StopReason
from decima.training.algorithm.state import TrainingState
from decima.training.runs.folder import BEST
from decima.training.runs.kept_weights import kept_weights
from decima.training.runs.resolving import RunSpec, resolve_run
from decima.training.runs.run import flags_to_resume, network_flag, run_training
from decima.training.runs.settings import RunOptions
from decima.training.settings import TrainConfig
from spark_env.jit.heartbeat import listening
from spark_env.scenario.scenario import Scenario
from spark_env.support.errors import InputError
from spark_env.support.raw_settings import RawSettings

_NO_ROOM = "The time budget left no room for"


def run(flags: RawSettings) -> int:
    spec = resolve_run(flags)
    config, options, workload = spec.config, spec.options, spec.workload
    scenario = Scenario.of(config.scenario, workload)
    closing = ClosingComparison(scenario, config.recipe)
    print(heading(scenario, list(closing.arrivals.values())))
    print(_recipe_line(config, options))

    budget = TimeBudget(options.time_budget, command_started_at.get())
    folder, stopped = run_training(spec, budget=budget)
    print(_why_it_stopped(config, stopped))
    kept = kept_weights(folder / BEST) if (folder / BEST).exists() else None
    if stopped.reason != StopReason.INTERRUPTED:
        print(_validation_line(config, stopped.state))
        if stopped.iteration:
            print(_learning_curves(folder, budget))
        if kept and kept.is_policy:
            print(_closing_comparison(closing, spec, folder, budget, with_advice=not kept.caveat))
            model = shlex.join(["--saved_model", str(folder / BEST), *network_flag(spec)])
            objective = as_flags(TuneOptions(learn_obj=config.recipe.learn_obj))
            print(
                "Next:", invocation("evaluate"), model, *objective, *scenario_flags(scenario.spec, workload)
            )
    if kept is None:
        print(f"There is no {BEST} yet, as no trained weights have been validated.")
    elif kept.caveat:
        print(_caveat_lines(kept.caveat, config, stopped))
    if stopped.reason in (StopReason.INTERRUPTED, StopReason.TIME_BUDGET):
        print(f"To go on: {invocation('train')} {flags_to_resume(spec, folder)}")
    return INTERRUPTED if stopped.reason == StopReason.INTERRUPTED else 0


def _recipe_line(config: TrainConfig, options: RunOptions) -> str:
    recipe = config.recipe
    plays = f"{recipe.rollouts} pairs of rollouts" if recipe.weight_noise else f"{recipe.rollouts} rollouts"
    line = f"Model: {options.model}, {recipe.units} sequences x {plays} an update"
    if config.mix:
        return f"{line}, drawn from its own mix of settings"
    if 0 < recipe.piece_jobs < config.scenario.traffic.num_stream_dags:
        return f"{line}, on {recipe.piece_jobs}-job pieces of the stream (--piece_jobs 0 for whole episodes)"
    return line


def _why_it_stopped(config: TrainConfig, stopped: Stopped) -> str:
    checks = config.checks
    flat = (
        f"reward and entropy drifted less than {checks.convergence_sigmas:g} standard deviations "
        f"over the last {checks.convergence_window}"
    )
    causes = {
        StopReason.CONVERGED: flat,
        StopReason.COLLAPSED: f"{flat}, but the policy has become much worse than its best; try a lower --lr",
        StopReason.NUM_EP: "it ran the iterations asked for",
        StopReason.TIME_BUDGET: "the time budget is spent",
        StopReason.INTERRUPTED: "the run is saved",
    }
    if stopped.verdict == Verdict.NEVER_LEARNED:
        causes[StopReason.COLLAPSED] = f"{flat}, but RL never learned: it did not improve on its start"
    if stopped.verdict == Verdict.FELL_BEHIND:
        causes[StopReason.COLLAPSED] = (
            f"the last {VALIDATIONS_BEHIND} validations were all over {BEHIND_LOSS:.0%} worse than the best, "
            f"which {BEST} keeps; try a lower --lr"
        )
    done = config.recipe.rl_done(stopped.iteration)
    return f"Stopped ({stopped.reason}) after {done:,} RL iterations: {causes[stopped.reason]}."


def _validation_line(config: TrainConfig, state: TrainingState) -> str:
    if state.final_validation is None:
        weights = "latest" if state.iteration else "starting"
        skipped = "the closing validation" if state.validations else "any validation"
        return f"{_NO_ROOM} {skipped}, so {BEST} holds the {weights} weights, unvalidated."
    start = state.validation_at(config.recipe.warm_start_iterations)
    before = f"{start.relative_cost:.3f} before RL, " if start else ""
    line = (
        f"Validation cost as a share of dynamic_partition's: {before}{state.best.relative_cost:.3f} at best."
    )
    if state.is_validated:
        return line
    return f"{line}\n{_NO_ROOM} the closing validation; {BEST} is the best before it."


def _caveat_lines(caveat: str, config: TrainConfig, stopped: Stopped) -> str:
    done, warm_start = stopped.iteration, config.recipe.warm_start_iterations
    if done < warm_start:
        cause = f"The run stopped inside its warm start, after {done:,} of {warm_start:,} iterations"
    elif done == warm_start:
        cause = "The run stopped before RL"
    else:
        cause = "No validation has found that RL improved the weights"
    return f"{cause}, so there is no verdict on learning.\n{BEST} holds {caveat}."


def _learning_curves(folder: Path, budget: TimeBudget) -> str:
    if budget.is_spent:
        command = f"{invocation('plot')} --model_folder {shlex.quote(str(folder))}"
        return f"{_NO_ROOM} the learning curves. To draw them: {command}"
    from decima.evaluation.plots.learning import draw_learning_curves

    try:
        return f"Learning curves: {draw_learning_curves(folder)[0]}"
    except InputError as error:
        return f"No learning curves: {error}"


def _closing_comparison(
    closing: ClosingComparison, spec: RunSpec, folder: Path, budget: TimeBudget, *, with_advice: bool
) -> str:
    start = spec.pretrained and PolicyScheme(START, False, spec.pretrained)
    try:
        budget.check()
        with listening(budget.check):
            closing.add_policy_and_untuned(str(folder / BEST), spec.config.architecture.network, start)
            closing.add_strongest_tuned()
        advice = f"{closing.advice()}\n" if with_advice else ""
    except BudgetSpent:
        if not closing.outcomes:
            return f"{_NO_ROOM} the comparison with the heuristics."
        advice = f"{_NO_ROOM} tuning a heuristic, which may then win; evaluate does that.\n"
    return f"\n{BEST} on episodes that it has not seen.\n{closing.table()}\n{advice}"
