"""The learning curves of a run, and of groups of runs that differ only in their seeds."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from decima.evaluation.intervals import interval_of_mean
from decima.evaluation.plots.style import (
    SMALL_PT,
    as_label,
    in_print_style,
    line_styles,
    log_ticks,
    new_figure,
    save_picture,
    scheme_colour,
    with_legend,
)
from decima.evaluation.settings import PictureOptions
from decima.training.runs.folder import read_summary
from decima.training.runs.metrics import read_metrics
from decima.training.runs.seeds import groups_in, runs_by_seed
from spark_env.heuristics.registry import BASELINE
from spark_env.support.errors import InputError

_SMOOTHING, _COLUMNS = 25, 2
_DIAGNOSTICS = {
    "approx_kl": "KL of an update (nats)",
    "gradient_norm": "Gradient norm, before clipping",
    "policy_gradient_norm": "The policy's part of it",
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "explained_variance": "Explained variance",
}
_ON_LOG_SCALE = ("approx_kl", "gradient_norm", "policy_gradient_norm", "value_loss")


def draw_learning_curves(folder: Path, formats: Sequence[str] = PictureOptions.picture_formats) -> list[Path]:
    """Write the learning curves of one run, or of a sweep's groups of seeds."""
    figure = curves_over_seeds(groups) if (groups := groups_in(folder)) else curves_of_run(folder)
    return save_picture(figure, folder, "learning_curves", formats)


@in_print_style
def curves_of_run(folder: Path) -> Figure:
    summary, metrics = read_summary(folder), read_metrics(folder)
    # A run without a critic lacks some diagnostics, and one of release 0.1 has none.
    diagnostics = [name for name in _DIAGNOSTICS if any(name in line for line in metrics)]
    figure, reward_axes, (entropy_axes, *diagnostic_axes) = _panels(1 + len(diagnostics))
    for name, axes in zip(diagnostics, diagnostic_axes, strict=True):
        _draw_diagnostic(axes, metrics, name)
    iterations, rewards, entropies = (
        np.array([line[name] for line in metrics]) for name in ("iteration", "reward", "entropy")
    )
    _draw_noisy(reward_axes, iterations, rewards, "training (exploring)")
    _draw_noisy(entropy_axes, iterations, entropies, None)
    validations = np.array(
        [(line["iteration"], line["validation_reward"]) for line in metrics if "validation_reward" in line]
    )
    if len(validations):
        reward_axes.plot(*validations.T, "o-", color="black", markersize=2.5, lw=0.7, label="validation")
    reward_axes.axhline(-1, color=scheme_colour(BASELINE), linestyle="--", label=BASELINE)
    # The first few iterations are far worse than the rest, and would flatten them.
    lowest = min(np.percentile(rewards, 4), -1.0)
    highest = max(rewards.max(), -1.0, *validations.reshape(-1, 2)[:, 1])
    reward_axes.set_ylim(lowest - 0.05, highest + 0.03)

    warm_start_end = max((line["iteration"] for line in metrics if line["phase"] == "warm_start"), default=0)
    for axes in figure.axes:
        labelled = axes is reward_axes
        if warm_start_end:
            axes.axvspan(0, warm_start_end, color="0.92", zorder=0, label="warm start" if labelled else None)
        if verdict := summary.get("verdict"):
            label = f"{verdict.replace('_', ' ')} here" if labelled else None
            colour = "#CDEBDD" if verdict == "converged" else "#F6D5D5"
            window = iterations[-1] - summary["convergence_window"], iterations[-1]
            axes.axvspan(
                *window, facecolor=colour, edgecolor="white", hatch="///", lw=0, zorder=0, label=label
            )
    reward_axes.set_ylabel("Reward: \N{MINUS SIGN}cost over\ndynamic_partition's")
    reward_axes.set_title(
        f"Stopped: {summary['stop_reason']}" if "stop_reason" in summary else "Run not finished"
    )
    reward_axes.set_xlim(0, iterations[-1] * 1.01)
    _name_panel(entropy_axes, "Entropy (nats a decision)")
    entropy_axes.set_ylim(0, None)
    return with_legend(figure)


def _panels(count: int) -> tuple[Figure, Axes, list[Axes]]:
    """One wide panel, above `count` small ones."""
    rows = math.ceil(count / _COLUMNS)
    columns = math.ceil(count / rows)
    figure = new_figure(2.2 + 1.05 * rows)
    grid = figure.add_gridspec(1 + rows, columns, height_ratios=(2.5, *[1] * rows))
    wide = figure.add_subplot(grid[0, :])
    small = [figure.add_subplot(grid[columns + index], sharex=wide) for index in range(count)]
    # The panels share their ticks, so there may be only as many as fit a small one.
    wide.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], integer=True))
    for axes in small[-columns:]:
        axes.set_xlabel("Iteration")
    return figure, wide, small


def _name_panel(axes: Axes, title: str) -> None:
    axes.set_title(textwrap.fill(title, 25), fontsize=SMALL_PT, pad=3)


def _draw_diagnostic(axes: Axes, metrics: list[dict[str, Any]], name: str) -> None:
    # Imitation and RL give figures of different sizes, so they are not smoothed into each other.
    for _, lines in groupby((line for line in metrics if name in line), key=lambda line: line["phase"]):
        iterations, values = np.array([(line["iteration"], line[name]) for line in lines]).T
        _draw_noisy(axes, iterations, values, None)
    _name_panel(axes, _DIAGNOSTICS[name])
    if name in _ON_LOG_SCALE and any(line.get(name, 0) > 0 for line in metrics):
        axes.set_yscale("log", nonpositive="mask")
        log_ticks(axes.yaxis, is_crowded=True)
    if name == "explained_variance":
        axes.set_ylim(max(-1.0, axes.get_ylim()[0]), 1.02)


def _draw_noisy(axes: Axes, iterations: np.ndarray, values: np.ndarray, label: str | None) -> None:
    window = np.ones(min(len(values), max(_SMOOTHING, len(values) // 100), len(values) // 8 + 1))
    smooth = np.convolve(values, window, "same") / np.convolve(np.ones(len(values)), window, "same")
    axes.plot(iterations, values, color=scheme_colour("learn"), alpha=0.25, linewidth=0.6)
    axes.plot(iterations, smooth, color=scheme_colour("learn"), label=label)


@in_print_style
def curves_over_seeds(groups: Mapping[str, Path]) -> Figure:
    """Each group's mean validation cost. Seeds validate on different episodes, which adds to the spread."""
    figure, styles = new_figure(2.4), line_styles(groups)
    axes = figure.subplots()
    for label, group in groups.items():
        iterations, costs = _shared_validations(group)
        mean, colour = costs.mean(axis=0), styles[label]["color"]
        seeds, every = "1 seed" if len(costs) == 1 else f"{len(costs)} seeds", max(1, len(mean) // 12)
        axes.plot(iterations, mean, label=f"{as_label(label)} ({seeds})", markevery=every, **styles[label])
        if len(costs) > 1:
            interval = interval_of_mean(costs)
            axes.fill_between(iterations, mean - interval, mean + interval, color=colour, alpha=0.15, lw=0)
            axes.errorbar(iterations, mean, interval, fmt="none", color=colour, lw=0.5, errorevery=every)
    axes.set(xlabel="RL iteration", ylabel="Validation cost over\ndynamic_partition's")
    axes.set_title("Mean over seeds, with its 95% interval")
    return with_legend(figure, groups)


def _shared_validations(group: Path) -> tuple[list[int], NDArray[np.float64]]:
    """The RL iterations at which every seed was validated, and the costs by seed."""
    by_seed = [
        {
            line["rl_iteration"]: -line["validation_reward"]
            for line in read_metrics(run)
            if {"rl_iteration", "validation_reward"} <= line.keys()
        }
        for run in runs_by_seed(group).values()
    ]
    if not (iterations := sorted(set(by_seed[0]).intersection(*by_seed))):
        raise InputError(f"{group}: its runs share no validation yet")
    return iterations, np.array([[costs[iteration] for iteration in iterations] for costs in by_seed])
