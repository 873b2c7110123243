"""Exports a table as CSV, Markdown or LaTeX. Names stay text in each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from decima.evaluation.results.jobs_file import csv_cell
from decima.evaluation.series import Series
from decima.evaluation.statistics import Figures
from decima.evaluation.tables import comparison_rows, series_rows
from decima.support.our_files import claiming
from decima.support.text import visible
from spark_env.support.errors import InputError

_IN_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After \\, LaTeX would take these for its options.
    "[": "{[}",
    "*": "{*}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
}


class Table(NamedTuple):
    cells: list[list[str]]
    """The rows as they are printed, header first."""
    records: list[dict[str, Any]]
    """Every figure of each row, unrounded."""


def table_of(figures: Mapping[str, Figures], objective: str) -> Table:
    return Table(comparison_rows(figures, objective), _records(figures))


def table_of_series(series: Series) -> Table:
    records = [
        {series.axis.column: value, **record}
        for value, figures in series.figures.items()
        for record in _records(figures)
    ]
    return Table(series_rows(series), records)


def _records(figures: Mapping[str, Figures]) -> list[dict[str, Any]]:
    return [{"scheme": scheme, **row._asdict()} for scheme, row in figures.items()]


@contextmanager
def claiming_tables(paths: Sequence[str | Path]) -> Iterator[None]:
    """Claim table files around the work that fills them."""
    with ExitStack() as claims:
        for path in _table_paths(paths):
            claims.enter_context(claiming(path, "table")).check([path])
        yield


def write_table(table: Table, paths: Sequence[str | Path]) -> list[Path]:
    """Write the table to each file, in the format that its suffix names."""
    for path in (written := _table_paths(paths)):
        with claiming(path, "table") as claim:
            claim.write({path: _WRITERS[path.suffix.lower()](table).encode()})
    return written


def _table_paths(paths: Sequence[str | Path]) -> list[Path]:
    for path in map(Path, paths):
        if path.suffix.lower() not in _WRITERS:
            raise InputError(f"{path}: a table's file name must end in {', '.join(_WRITERS)}")
    return list(map(Path, paths))


def _csv(table: Table) -> str:
    def cell(value: Any) -> str:
        return csv_cell(value) if isinstance(value, str) else "" if value is None else str(value)

    rows = [list(table.records[0]), *(record.values() for record in table.records)]
    return "".join(",".join(map(cell, row)) + "\n" for row in rows)


def _markdown(table: Table) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", visible(cell)) for cell in row] for row in table.cells
    )
    alignment = [":--", *["--:"] * (len(header) - 1)]
    lines = (f"| {' | '.join(row)} |\n" for row in (header, alignment, *rows))
    return "<!-- Written by Decima -->\n\n" + "".join(lines)


def _latex(table: Table) -> str:
    def cell(text: str) -> str:
        escaped = visible(text).translate(str.maketrans(_IN_LATEX))
        # A sign becomes a minus, and two hyphens or quotes would be joined into one character.
        return re.sub(r"([-',])(?=\1)", r"\1{}", re.sub(r"(^|\()-(?=\d)", r"\1$-$", escaped))

    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in table.cells)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table.cells[0]) - 1)}}}"
    lines = ["% Written by Decima", begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


_WRITERS = {".csv": _csv, ".md": _markdown, ".tex": _latex}
