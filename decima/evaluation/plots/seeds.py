"""Learning curves of runs that differ only in their seeds."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from decima.evaluation.intervals import interval_of_mean
from decima.evaluation.plots.style import as_label, in_print_style, line_styles, new_figure, with_legend
from decima.training.runs.metrics import read_metrics
from decima.training.runs.seeds import runs_by_seed
from spark_env.support.errors import InputError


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
