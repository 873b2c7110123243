"""Each scheme's figures against the size of the cluster, or against its load."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from decima.evaluation.plots.style import (
    as_label,
    in_print_style,
    line_styles,
    log_ticks,
    new_figure,
    with_legend,
)
from decima.evaluation.series import SIZE, Series
from decima.evaluation.tables import series_columns

_MOST_TICKS = 7


@in_print_style
def series_plot(series: Series) -> Figure:
    figure, values = new_figure(3.4), sorted(series.figures)
    styles, panels = line_styles(series.figures[values[0]]), figure.subplots(2, sharex=True)
    for axes, column in zip(panels, series_columns(series), strict=True):
        is_time = column.unit == " s"
        for scheme, style in styles.items():
            heights = [column.of(series.figures[value][scheme]) for value in values]
            if is_time:
                heights = [max(0.001, height) for height in heights]  # A log axis has no 0.
            axes.plot(values, heights, label=as_label(scheme) if axes is panels[0] else None, **style)
        axes.set_ylabel(f"Completion time,\n{column.label} (s)" if is_time else as_label(column.label))
        if is_time:
            axes.set_yscale("log")
            log_ticks(axes.yaxis)
        elif column.unit == "%":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    ticks = values[:: -(-len(values) // _MOST_TICKS)]
    panels[-1].set(xscale="log" if series.axis is SIZE else "linear", xlabel=series.axis.column.capitalize())
    panels[-1].set_xticks(ticks, list(map(series.axis.text, ticks)))
    panels[-1].xaxis.set_minor_locator(NullLocator())
    return with_legend(figure, styles)
