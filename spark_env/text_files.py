"""Reads text and tables however people and spreadsheets saved them."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spark_env.errors import InputError, shown

_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


def read_text(path: Path) -> str:
    content = path.read_bytes()
    try:
        # Despite its name, this tells UTF-8, -16 and -32 apart for any text that starts in ASCII.
        return codecs.decode(content, json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: not UTF-8 or UTF-16 text; save the file as UTF-8") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path), object_pairs_hook=_without_repeated_keys)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON, or cut short ({error.msg})"
        raise InputError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("not usable JSON: it nests too deeply or holds an absurdly long number") from None


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        keys = [key for key, _ in pairs]
        raise InputError(f"the key {shown(max(members, key=keys.count))} appears twice in one object")
    return members


def check_format(document: Any, newest: int) -> None:
    """Refuse a document that this version cannot read whole."""
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, bool) or not isinstance(version, int | float) or not version >= 1:
        raise InputError(f'expected an object with "format": {newest}, found format {shown(version)}')
    if version > newest:
        raise InputError(f"format {version} is newer than this version reads ({newest}); upgrade Decima")


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The non-blank rows below the header, with the named columns' cells stripped of spaces."""
    lines = io.StringIO(read_text(path), newline="").readlines()
    header_index, delimiter, header = _find_header(lines, required)
    wanted = [name for name in (*required, *optional) if name in header]
    for name in wanted:
        if header.count(name) > 1:
            raise InputError(f"line {header_index + 1}: the column {name} appears twice")
    columns = {name: header.index(name) for name in wanted}
    reader = csv.reader(lines[header_index + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for raw_cells in reader:
            line = header_index + 1 + reader.line_num
            cells = [cell.strip() for cell in raw_cells]
            if not any(cells):
                continue
            if len(cells) <= max(columns.values()) or any(cells[len(header) :]):
                raise InputError(f"line {line}: {len(cells)} cells under a header of {len(header)}")
            yield Row(line, {name: cells[column] for name, column in columns.items()})
    except csv.Error as error:
        raise InputError(f"line {header_index + 1 + reader.line_num}: {error}") from None


def _find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_MAX_LINES_ABOVE_HEADER]):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            )
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if all(name in header for name in required):
                return index, delimiter, header
    raise InputError(f"no header line with the columns {', '.join(required)}")


def parse_number(name: str, text: str) -> float:
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InputError(f"{name} {shown(text)} may have thousands or decimals; write a plain whole number")
    if not _PLAIN_NUMBER.fullmatch(text):
        raise InputError(f"{name} must be a plain number, with no unit or separator, not {shown(text)}")
    number = float(text)
    return int(number) if number.is_integer() else number
