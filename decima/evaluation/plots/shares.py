"""Completion times as shares of a baseline's, with their 95% intervals."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from decima.evaluation.plots.fonts import with_fonts_for
from decima.evaluation.plots.style import (
    add_legend,
    in_print_style,
    line_styles,
    log_ticks,
    new_figure,
    plain,
    scheme_colour,
    tidy,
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
    for scheme, own in shares.items():
        values, intervals = zip(*own, strict=True)
        axes.errorbar(x, values, intervals, label=plain(scheme), capsize=2, **styles[scheme])
    axes.set(xlabel=x_label, ylabel=f"Mean completion time\nover {plain(baseline)}'s")
    if log_x:
        axes.set_xscale("log")
        log_ticks(axes.xaxis)
    add_legend(figure)
    tidy(axes)
    return with_fonts_for([*shares, baseline], figure)


@in_print_style
def share_bars(shares: Mapping[str, Share], baseline: str) -> Figure:
    figure = new_figure(0.8 + 0.2 * len(shares))
    axes = figure.subplots()
    values, intervals = zip(*shares.values(), strict=True)
    axes.barh(list(map(plain, shares)), values, 0.6, xerr=intervals, color=scheme_colour("learn"), capsize=2)
    axes.axvline(1, color=scheme_colour(baseline), label=plain(baseline))
    axes.set_xlabel(f"Mean completion time\nover {plain(baseline)}'s")
    axes.invert_yaxis()
    add_legend(figure)
    tidy(axes)
    return with_fonts_for([*shares, baseline], figure)
