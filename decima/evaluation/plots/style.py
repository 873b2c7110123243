"""What all pictures share. Each is one column of a paper wide, and can be read in grey."""

import io
import warnings
from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from decima.evaluation.plots.fonts import with_fonts_for
from decima.evaluation.results.folder import in_formats
from decima.support.notebook import FIGURE_WIDTH_PX, as_image
from decima.support.our_files import claiming
from decima.support.text import visible

_COLUMN_IN, _LEGEND_ROW_IN, _DPI = 3.4, 0.15, 260
SMALL_PT, _TEXT_PT = 7, 8
_LONGEST_LABEL, _LONGEST_LABEL_IN_TWO_COLUMNS = 40, 21

in_print_style = rc_context(
    {
        "font.size": _TEXT_PT,
        "axes.titlesize": _TEXT_PT,
        "figure.titlesize": _TEXT_PT,
        "legend.fontsize": SMALL_PT,
        "xtick.labelsize": SMALL_PT,
        "ytick.labelsize": SMALL_PT,
        "lines.linewidth": 1.1,
        "lines.markersize": 3.5,
        "axes.linewidth": 0.6,
    }
)
"""Decorates a function that makes a figure."""

# Publishers refuse Type 3 fonts. Text stays text, and a fixed salt keeps the bytes the same.
_WHEN_SAVING: dict[Any, Any] = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "decima"}
# Without a date, the same results give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": "Decima"},
    "pdf": {"Creator": "Decima", "CreationDate": None},
    "svg": {"Creator": "Decima", "Date": None},
}
_DASHES = (
    "-",
    (0, (4, 1.5)),
    (0, (1, 1)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (2, 2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (8, 2)),
)
_MARKERS = "os^Dv<>PX*"
_OTHER_COLOURS = ("#D55E00", "#332288", "#117733", "#AA4499", "#997700", "#44AA99", "#661100", "#000000")
_SCHEME_COLOURS = {
    "learn": "#D55E00",
    "dynamic_partition": "#0072B2",
    "tuned_heuristic": "#332288",
    "srpt": "#009E73",
    "fair": "#CC79A7",
    "spark_fifo": "#666666",
    "spark_fair": "#882255",
    "spark_pools": "#7F4F24",
    "weighted_fair": "#56B4E9",
    "naive_weighted_fair": "#E69F00",
    "sjf_cp": "#6A3D9A",
    "random": "#8C6D31",
    "tetris": "#B2B200",
    "graphene": "#000000",
    "just_in_time": "#A50F15",
}


def scheme_colour(scheme: str) -> str:
    return _SCHEME_COLOURS.get(scheme, _OTHER_COLOURS[0])


def line_styles(schemes: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each scheme's line. A built-in one always has the same colour; dashes and markers show in grey."""
    names = list(schemes)
    taken = {_SCHEME_COLOURS[name] for name in names if name in _SCHEME_COLOURS}
    others = cycle([colour for colour in _OTHER_COLOURS if colour not in taken])
    return {
        name: {"color": _SCHEME_COLOURS.get(name) or next(others), "linestyle": dashes, "marker": marker}
        for name, dashes, marker in zip(names, cycle(_DASHES), cycle(_MARKERS))
    }


class _ShownFigure(Figure):
    """A notebook shows a plain figure only once pyplot has been set up for it."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return as_bytes(self, "png"), {"width": FIGURE_WIDTH_PX}


class NamedFigures(dict[str, Figure]):
    """Figures by name, which a notebook shows side by side."""

    def _repr_html_(self) -> str:
        return "".join(as_image(as_bytes(figure, "png"), name) for name, figure in self.items())


def new_figure(height_in: float) -> Figure:
    return _ShownFigure(figsize=(_COLUMN_IN, height_in), dpi=_DPI, layout="constrained")


def with_legend(figure: Figure, names: Iterable[str] = ()) -> Figure:
    """Finish a figure: tidy its plots, make room for a legend below, and find fonts for users' names."""
    for axes in figure.axes:
        tidy(axes)
    labels = [label for axes in figure.axes for label in axes.get_legend_handles_labels()[1]]
    columns = 2 if max(map(len, labels)) <= _LONGEST_LABEL_IN_TWO_COLUMNS else 1
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_IN * -(-len(labels) // columns))
    figure.legend(loc="outside lower center", ncols=columns, frameon=False, handlelength=3, labelspacing=0.3)
    return with_fonts_for(names, figure)


def as_label(text: str) -> str:
    """Users' text as one line that leaves room for the plot, and is not read as mathematics."""
    if len(text := visible(text)) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL // 2]}\N{HORIZONTAL ELLIPSIS}{text[1 - _LONGEST_LABEL // 2 :]}"
    if text.startswith("_"):  # A legend would leave it out.
        text = f"\N{ZERO WIDTH SPACE}{text}"
    return text.replace("$", r"\$")


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.5)
    axes.tick_params(labelsize=SMALL_PT)


def log_ticks(axis: Axis, *, is_crowded: bool = False) -> None:
    """Put plain numbers on a log axis, as many as its range leaves room for."""
    low, high = axis.get_view_interval()
    steps = (1,) if high > (30 if is_crowded else 200) * low else (1, 2, 5)
    most = 4 if is_crowded else 8
    axis.set_major_locator(
        LogLocator(subs=steps, numticks=most) if high > 6 * low else MaxNLocator(most // 2 + 1)
    )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))


def save_picture(figure: Figure, folder: Path, name: str, formats: Sequence[str]) -> list[Path]:
    """Write a picture that belongs to no result folder, once in each format."""
    with claiming(folder / name, "picture") as claim:
        return claim.write(picture_files(figure, folder, name, formats))


def picture_files(figure: Figure, folder: Path, name: str, formats: Sequence[str]) -> dict[Path, bytes]:
    return {path: as_bytes(figure, path.suffix[1:]) for path in in_formats(folder, name, formats)}


def as_bytes(figure: Figure, picture_format: str) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings(), rc_context(_WHEN_SAVING):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(content, format=picture_format, dpi=_DPI, metadata=_METADATA[picture_format])
    return content.getvalue()
