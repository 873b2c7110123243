"""Reads tables however people and spreadsheets saved them, a row at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from spark_env.support.errors import InputError, shown
from spark_env.support.text_files import plain_key

_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SPREADSHEETS_ROUND_FROM = 1e11
_LONGEST_HEADER, _LONGEST_CELL = 2**17, 2**26

# The csv module has one limit for the whole process, and a name may be longer than its default.
csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))


class Row(NamedTuple):
    """A row of a table. `cells` holds the columns that were asked for, by name."""

    line: int
    cells: dict[str, str]
    header: list[str]
    all_cells: list[str]
    """Every cell in the order of the header, which may have more names than the row has cells."""


class Headerless(NamedTuple):
    """How to read a table that may come without its header."""

    columns: Sequence[str]
    is_row: Callable[[list[str]], bool]


@contextmanager
def decoded(stream: io.BufferedReader) -> Iterator[io.TextIOWrapper]:
    """The stream as text, in the encoding that its first bytes show."""
    try:
        yield io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), newline="")
    except UnicodeError:
        raise InputError("not UTF-8 or UTF-16 text; save the file as UTF-8") from None


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), unstripped: Sequence[str] = ()
) -> Iterator[Row]:
    with path.open("rb") as file, decoded(file) as text:
        yield from table_rows(text, required, optional, unstripped=unstripped)


def table_rows(
    lines: Iterable[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    headerless: Headerless | None = None,
    unstripped: Sequence[str] = (),
) -> Iterator[Row]:
    """Find the header now, and return the non-blank rows below it with the named columns' cells.

    Cells lose the spaces around them, except in the `unstripped` columns.
    """
    lines, wanted = iter(lines), [*required, *optional]
    for number, line in enumerate(islice(lines, _MAX_LINES_ABOVE_HEADER), 1):
        for delimiter in _DELIMITERS:
            [cells] = csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True)
            header = [plain_key(cell) for cell in cells]
            if all(name in header for name in required):
                return _rows(lines, number, delimiter, header, wanted, unstripped)
            if headerless and headerless.is_row([cell.strip() for cell in cells]):
                header[: len(headerless.columns)] = headerless.columns
                return _rows(chain([line], lines), number - 1, delimiter, header, wanted, unstripped)
    raise InputError(f"no header line with the columns {', '.join(required)}")


def _rows(
    lines: Iterator[str],
    lines_above: int,
    delimiter: str,
    header: list[str],
    wanted: list[str],
    unstripped: Sequence[str],
) -> Iterator[Row]:
    for name in wanted:
        if header.count(name) > 1:
            raise InputError(f"line {lines_above}: the column {name} appears twice")
    columns = {name: header.index(name) for name in wanted if name in header}
    fewest_cells = max(columns.values()) + 1
    has_ended, line = False, lines_above

    def noting_the_end() -> Iterator[str]:
        nonlocal has_ended
        yield from lines
        has_ended = True

    reader = csv.reader(noting_the_end(), delimiter=delimiter, skipinitialspace=True)
    try:
        for raw_cells in reader:
            if has_ended:  # The reader ran out of lines inside a cell, which has swallowed the rows below.
                raise InputError(f"line {line + 1}: a quotation mark is never closed")
            line, cells = lines_above + reader.line_num, list(map(str.strip, raw_cells))
            if not any(cells):
                continue
            if len(cells) < fewest_cells or any(cells[len(header) :]):
                raise InputError(f"line {line}: {len(cells)} cells in a table of {len(header)} columns")
            for name in unstripped:
                cells[columns[name]] = raw_cells[columns[name]]
            yield Row(line, {name: cells[column] for name, column in columns.items()}, header, cells)
    except csv.Error as error:
        raise InputError(f"line {lines_above + reader.line_num}: {error}") from None


def parse_number(name: str, text: str, *, whole: bool = True, unit_ms: int = 1) -> float:
    """Read a number with a decimal point or comma. For a time, `unit_ms` is the length of its unit."""
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{name} must be a plain number, with no unit or separator, not {shown(text)}")
    if whole and _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InputError(f"{name} {shown(text)} may have thousands or decimals; write a plain whole number")
    number = float(with_point := text.replace(",", "."))
    if abs(number) > 2**53 or (whole and not number.is_integer()):
        kind = "whole number" if whole else "number"
        raise InputError(f"{name} must be a {kind} of at most 15 digits, not {text[:40]}")
    is_large = abs(number) * unit_ms >= _SPREADSHEETS_ROUND_FROM
    if whole and is_large and "e" in text.lower() and int(Decimal(with_point).as_tuple().exponent) > 0:
        raise InputError(
            f"{name} {text[:40]} has lost its last digits, as when a spreadsheet rounds a long number; "
            "go back to the original file, and format the column as a number with no decimals before saving"
        )
    return int(number) if whole else number
