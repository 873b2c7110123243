"""A finished report, and its two files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decima.support.files import json_bytes
from decima.support.notebook import as_frame
from decima.support.our_files import OutputClaim, claiming
from spark_env.importers.storage.locations import location_of
from spark_env.support.errors import InputError

FORMAT, WRITER = 1, "decima report"


@dataclass(frozen=True, repr=False)
class Report:
    """What `report` returns. Printed, it is the answer."""

    answer: str
    figures: dict[str, Any]
    """What the JSON file holds."""
    html: str

    def __repr__(self) -> str:
        return self.answer

    def _repr_html_(self) -> str:
        return as_frame(self.html)

    def save(self, path: str | Path) -> list[Path]:
        """Write the page, and its figures beside it."""
        with claiming_report(path) as claim:
            page, figures = _paths(path)
            return claim.write({page: self.html.encode(), figures: json_bytes(self.figures)})


@contextmanager
def claiming_report(output: str | Path, inputs: Sequence[str | Path] = ()) -> Iterator[OutputClaim]:
    """Claim the page and its figures around the work that fills them."""
    page, figures = _paths(output)
    read = {os.path.realpath(source) for source in map(location_of, inputs) if isinstance(source, Path)}
    for path in (page, figures):
        if os.path.realpath(path) in read:
            raise InputError(f"{path}: is one of the inputs; choose another output")
    with claiming(figures, "report") as claim:  # r.html and r.htm would share it.
        claim.check([page, figures])
        yield claim


def _paths(output: str | Path) -> tuple[Path, Path]:
    if not isinstance(page := location_of(output), Path):
        raise InputError(f"{page}: the output must be a file on this machine")
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: the name of the output must end in .html")
    return page, page.with_suffix(".json")
