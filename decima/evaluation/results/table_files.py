"""Exports a table as CSV, Markdown or LaTeX. Names stay text in each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from decima.evaluation.results.jobs_file import csv_cell
from decima.evaluation.series import AXES, Series
from decima.evaluation.statistics import Figures
from decima.evaluation.tables import comparison_rows, sweep_rows
from decima.support.files import make_folder, refuse_unless_ours, starts_with, write_atomically
from decima.support.text import visible
from spark_env.support.errors import InputError

_MARKDOWN_MARK, _LATEX_MARK = "<!-- Written by Decima -->\n", "% Written by Decima\n"
_BEGINNINGS = {
    ".csv": [
        f"{column}scheme,{Figures._fields[0]}," for column in ("", *(f"{each.column}," for each in AXES))
    ],
    ".md": [_MARKDOWN_MARK],
    ".tex": [_LATEX_MARK],
}
_IN_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{
        character: f"{{{character}}}" for character in "[*"
    },  # After \\, LaTeX would take them for its options.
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
    """As they are printed, header first."""
    records: list[dict[str, Any]]
    """Every figure of each row, unrounded."""


def table_of(figures: Mapping[str, Figures], objective: str) -> Table:
    return Table(comparison_rows(figures, objective), _records(figures))


def table_of_sweep(sweep: Series) -> Table:
    records = [
        {sweep.axis.column: value, **each} for value, own in sweep.figures.items() for each in _records(own)
    ]
    return Table(sweep_rows(sweep), records)


def _records(figures: Mapping[str, Figures]) -> list[dict[str, Any]]:
    return [{"scheme": name, **own._asdict()} for name, own in figures.items()]


def claim_table_files(paths: Sequence[str | Path]) -> list[Path]:
    """Refuse a name that does not say the format, and a file of the user's that would be lost."""
    for path in map(Path, paths):
        if path.suffix.lower() not in _BEGINNINGS:
            raise InputError(f"{path}: a table's file name must end in {', '.join(_BEGINNINGS)}")
        make_folder(path.parent)
        refuse_unless_ours(path, lambda own: starts_with(own, *_BEGINNINGS[own.suffix.lower()]))
    return list(map(Path, paths))


def write_table(table: Table, paths: Sequence[str | Path]) -> list[Path]:
    for path in (claimed := claim_table_files(paths)):
        as_text = {".csv": _csv, ".md": _markdown, ".tex": _latex}[path.suffix.lower()]
        write_atomically(path, as_text(table).encode())
    return claimed


def _csv(table: Table) -> str:
    def cell(value: Any) -> str:
        return csv_cell(value) if isinstance(value, str) else "" if value is None else str(value)

    rows = [list(table.records[0]), *(each.values() for each in table.records)]
    return "".join(",".join(map(cell, row)) + "\n" for row in rows)


def _markdown(table: Table) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", visible(each)) for each in row] for row in table.cells
    )
    alignment = [":--", *["--:"] * (len(header) - 1)]
    return f"{_MARKDOWN_MARK}\n" + "".join(f"| {' | '.join(row)} |\n" for row in (header, alignment, *rows))


def _latex(table: Table) -> str:
    def cell(text: str) -> str:
        escaped = visible(text).translate(str.maketrans(_IN_LATEX))
        # A sign becomes a minus, and two hyphens or quotes would be joined into one character.
        return re.sub(r"([-',])(?=\1)", r"\1{}", re.sub(r"(^|\()-(?=\d)", r"\1$-$", escaped))

    header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in table.cells)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table.cells[0]) - 1)}}}"
    return _LATEX_MARK + "\n".join(
        [begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )
