"""The train command."""

import dataclasses
import math
import shlex
from pathlib import Path
from typing import Any

from decima.cli.dispatch import INTERRUPTED, invocation
from decima.cli.flags import as_flags
from decima.config import JobSource, RunOptions, Schemes, TrainConfig
from decima.evaluation.compare import compare
from decima.evaluation.episodes import draw_episodes
from decima.evaluation.report import UNTUNED_SRPT, comparison_table, heading
from decima.evaluation.schemes import load_schemes
from decima.evaluation.statistics import figures_by_scheme
from decima.policy.checkpoint import find_checkpoint, load_checkpoint
from decima.policy.weights import Policy
from decima.recipes import config_as_values, config_from, overridden, read_model, section_from
from decima.sources import load_workload, recorded_settings, with_workload_settings
from decima.training.convergence import Verdict
from decima.training.events import Stopped, StopReason
from decima.training.run import run_training
from decima.training.run_folder import BEST, CONFIG, PATH_SETTINGS, read_saved_settings
from spark_env.arrivals import Arrivals
from spark_env.errors import InputError, located, shown
from spark_env.workload import Workload

_CLOSING_JOBS, _MOST_CLOSING_EPISODES = 2000, 100
_KEPT_ON_RESUME = ("model", "saved_model", "num_ep", "early_stop", "model_save_interval", "num_saved_models")


def run(flags: dict[str, Any]) -> int:
    options = section_from(RunOptions, flags)
    if options.resume:
        (config, options), pretrained = _resumed(options, flags), None
        workload = load_workload(config.source)
    else:
        options = dataclasses.replace(
            options, model=options.model or ("fine_tune" if options.saved_model else "default")
        )
        config, pretrained, workload = _fresh(options, flags)
    closing_count = min(_MOST_CLOSING_EPISODES, math.ceil(_CLOSING_JOBS / config.traffic.jobs))
    closing_episodes = draw_episodes(workload, config.traffic, closing_count)
    print(heading(workload, config.cluster, list(closing_episodes.values())))
    print(_recipe_line(config, options))

    folder, stopped = run_training(config, options, workload, pretrained)
    print(_why_it_stopped(config, stopped))
    if stopped.reason != StopReason.INTERRUPTED:
        _close(config, workload, closing_episodes, folder, stopped)
    if stopped.reason in (StopReason.INTERRUPTED, StopReason.TIME_BUDGET):
        print(f"To go on: {invocation('train')} --resume --model_folder {shlex.quote(str(folder))}")
    return INTERRUPTED if stopped.reason == StopReason.INTERRUPTED else 0


def _fresh(options: RunOptions, flags: dict[str, Any]) -> tuple[TrainConfig, Policy | None, Workload]:
    model, policy = read_model(str(options.model)), None
    if options.saved_model is not None:
        policy = load_checkpoint(find_checkpoint(options.saved_model)).policy
        model |= vars(policy.architecture) | {"warm_start_iterations": 0}
    if "load" in flags:
        model.pop("stream_interval", None)
    values = overridden(model, flags)
    workload = load_workload(config_from(values).source)
    config = config_from(with_workload_settings(values, workload))
    if policy and config.architecture != policy.architecture:
        raise InputError(
            f"{options.saved_model}: its network is {policy.architecture}, which flags cannot change"
        )
    return config, policy, workload


def _resumed(options: RunOptions, flags: dict[str, Any]) -> tuple[TrainConfig, RunOptions]:
    if options.model_folder is None:
        raise InputError("--resume needs the run's --model_folder")
    folder = Path(options.model_folder)
    saved = read_saved_settings(folder)
    with located(folder / CONFIG):
        before = config_as_values(config_from(saved["settings"]))
    kept = {name: value for name, value in saved["options"].items() if name in _KEPT_ON_RESUME}
    other_model = read_model(options.model) if options.model and options.model != kept.get("model") else {}
    values = saved["settings"] | other_model | flags
    if "load" in flags:
        values.pop("stream_interval", None)
        values = with_workload_settings(values, load_workload(section_from(JobSource, values)))
    config = config_from(values)
    for name, value in config_as_values(config).items():
        # Files may move. The checkpoint knows the jobs themselves.
        if value != before[name] and name not in PATH_SETTINGS:
            raise InputError(
                f"{folder / CONFIG}: the run has {name} {shown(before[name])}, and cannot resume with "
                f"{shown(value)}; fine-tune with --saved_model instead"
            )
    return config, section_from(RunOptions, kept | flags)


def _recipe_line(config: TrainConfig, options: RunOptions) -> str:
    recipe = config.recipe
    line = f"Model: {options.model}, {recipe.units} sequences x {recipe.rollouts} rollouts an update"
    if config.mix:
        return f"{line}, drawn from its own mix of settings"
    if 0 < recipe.piece_jobs < config.traffic.num_stream_dags:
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
    done = max(0, config.recipe.rl_iterations(stopped.state.iteration))
    return f"Stopped ({stopped.reason}) after {done:,} RL iterations: {causes[stopped.reason]}."


def _close(
    config: TrainConfig, workload: Workload, episodes: dict[int, Arrivals], folder: Path, stopped: Stopped
) -> None:
    from decima.plots.learning import draw_learning_curves

    state = stopped.closing_state
    start = state.validation_at(config.recipe.warm_start_iterations)
    before = f"{start.relative_cost:.3f} before RL, " if start else ""
    print(
        f"Validation cost as a share of dynamic_partition's: {before}{state.best.relative_cost:.3f} at best."
    )
    schemes = load_schemes(Schemes(saved_model=str(folder / BEST)))
    comparison = compare(workload, config.cluster, episodes, schemes, config.traffic.seed)
    table = comparison_table(figures_by_scheme(comparison.outcomes, config.cluster.exec_cap), len(episodes))
    print(f"\n{BEST} on episodes that it has not seen.\n{table}\nsrpt has its {UNTUNED_SRPT}.\n")
    if state.iteration:
        print(f"Learning curves: {draw_learning_curves(folder)}")
    model = f"--saved_model {shlex.quote(str(folder / BEST))}"
    print(
        "Next:",
        invocation("evaluate"),
        model,
        *as_flags(config.source, config.cluster, config.traffic, also=recorded_settings(workload)),
    )
