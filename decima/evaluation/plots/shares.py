"""Completion times as shares of a baseline's, with their 95% intervals."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from decima.evaluation.plots.style import (
    as_label,
    in_print_style,
    line_styles,
    log_ticks,
    new_figure,
    scheme_colour,
    with_legend,
)
from decima.evaluation.statistics import Share


@in_print_style
def share_curves(
    x: Sequence[float],
    shares: Mapping[str, Sequence[Share]],
    baseline: str,
    x_label: str,
    *,
    log_x: bool = False,
) -> Figure:
    figure, styles = new_figure(2.3), line_styles(shares)
    axes = figure.subplots()
    for scheme, curve in shares.items():
        values, intervals = zip(*curve, strict=True)
        axes.errorbar(x, values, intervals, label=as_label(scheme), capsize=2, **styles[scheme])
    axes.set(xlabel=x_label, ylabel=f"Mean completion time\nover {as_label(baseline)}'s")
    if log_x:
        axes.set_xscale("log")
        log_ticks(axes.xaxis)
    return with_legend(figure, [*shares, baseline])


@in_print_style
def share_bars(shares: Mapping[str, Share], baseline: str) -> Figure:
    figure = new_figure(0.8 + 0.2 * len(shares))
    axes = figure.subplots()
    values, intervals = zip(*shares.values(), strict=True)
    axes.barh(
        list(map(as_label, shares)), values, 0.6, xerr=intervals, color=scheme_colour("learn"), capsize=2
    )
    axes.axvline(1, color=scheme_colour(baseline), label=as_label(baseline))
    axes.set_xlabel(f"Mean completion time\nover {as_label(baseline)}'s")
    axes.invert_yaxis()
    return with_legend(figure, [*shares, baseline])
