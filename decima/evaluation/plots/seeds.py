"""Learning curves of runs that differ only in their seeds."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from decima.evaluation.intervals import interval_of_mean
from decima.evaluation.plots.fonts import with_fonts_for
from decima.evaluation.plots.style import add_legend, in_print_style, line_styles, new_figure, plain, tidy
from decima.training.runs.metrics import read_metrics
from decima.training.runs.seeds import runs_by_seed
from spark_env.support.errors import InputError


@in_print_style
def curves_over_seeds(groups: Mapping[str, Path]) -> Figure:
    """Each seed validates on episodes of its own, so the spread between seeds counts both."""
    figure, styles = new_figure(2.4), line_styles(groups)
    axes = figure.subplots()
    for label, group in groups.items():
        iterations, costs = _shared_validations(group)
        mean, colour = costs.mean(axis=0), styles[label]["color"]
        seeds = f"{len(costs)} seed{'s' * (len(costs) > 1)}"
        axes.plot(
            iterations,
            mean,
            label=f"{plain(label)} ({seeds})",
            markevery=max(1, len(mean) // 12),
            **styles[label],
        )
        if len(costs) > 1:
            interval = interval_of_mean(costs)
            axes.fill_between(
                iterations, mean - interval, mean + interval, color=colour, alpha=0.15, linewidth=0
            )
            axes.errorbar(
                iterations,
                mean,
                interval,
                fmt="none",
                color=colour,
                linewidth=0.5,
                errorevery=max(1, len(mean) // 12),
            )
    axes.set(xlabel="RL iteration", ylabel="Validation cost over\ndynamic_partition's")
    axes.set_title("Mean over seeds, with its 95% interval")
    add_legend(figure)
    tidy(axes)
    return with_fonts_for(groups, figure)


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
    return iterations, np.array([[own[each] for each in iterations] for own in by_seed])
