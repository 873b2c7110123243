"""A finished report, and its two files."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decima.support.files import make_folder, refuse_unless_ours, write_atomically, write_json
from spark_env.importers.storage.locations import location_of
from spark_env.support.errors import InputError

FORMAT, WRITER = 1, "decima report"
_PAGE_MARK = re.compile(rf'<meta name="generator" content="{WRITER}">'.encode())
_JSON_MARK = re.compile(rf'\A{{\s*"format": {FORMAT},\s*"written_by": "{WRITER}",'.encode())
_MARKED_BYTES = 1024


@dataclass(frozen=True, repr=False)
class Report:
    """What `report` returns. Printed, it is the answer."""

    answer: str
    figures: dict[str, Any]
    """As in the JSON file."""
    html: str

    def __repr__(self) -> str:
        return self.answer

    def save(self, path: str | Path) -> list[Path]:
        """Write the page, and its figures beside it."""
        page, figures = claim_files(path)
        write_atomically(page, self.html.encode())
        write_json(figures, self.figures)
        return [page, figures]


def claim_files(output: str | Path, inputs: Sequence[str | Path] = ()) -> tuple[Path, Path]:
    """The paths of the page and its figures. Call this before the long work."""
    if not isinstance(page := location_of(output), Path):
        raise InputError(f"{page}: the output must be a file on this machine")
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: the name of the output must end in .html")
    figures = page.with_suffix(".json")
    read = {os.path.realpath(each) for each in map(location_of, inputs) if isinstance(each, Path)}
    for path in (page, figures):
        if os.path.realpath(path) in read:
            raise InputError(f"{path}: is one of the inputs; choose another output")
    make_folder(page.parent)
    refuse_unless_ours(page, lambda path: _starts_with(path, _PAGE_MARK))
    refuse_unless_ours(figures, lambda path: _starts_with(path, _JSON_MARK))
    return page, figures


def _starts_with(path: Path, mark: re.Pattern[bytes]) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(mark.search(file.read(_MARKED_BYTES)))
