"""How our pictures are marked, so that they can be told from a user's of the same name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

DPI = 260
_FIRST_RELEASES_DPI = 130
MARK = {"Software": "Decima"}
# Without a date, the same results give the same bytes.
METADATA: dict[str, dict[str, Any]] = {
    "png": MARK,
    "pdf": {"Creator": "Decima", "CreationDate": None},
    "svg": {"Creator": "Decima", "Date": None},
}
_MARKS_IN_TEXT = {".pdf": b"/Creator (Decima)", ".svg": b"<dc:title>Decima</dc:title>"}


def in_formats(folder: Path, name: str, formats: Sequence[str]) -> list[Path]:
    return [folder / f"{name}.{each}" for each in dict.fromkeys(formats)]


def is_our_picture(path: Path, *, may_be_unmarked: bool) -> bool:
    """The first release marked none. Its pictures are known by matplotlib's mark and their resolution."""
    from PIL import Image

    if path.suffix in _MARKS_IN_TEXT:
        return path.is_file() and _MARKS_IN_TEXT[path.suffix] in path.read_bytes()
    try:
        with Image.open(path, formats=["PNG"]) as picture:
            software, (dpi, _) = picture.info.get("Software", ""), picture.info.get("dpi", (0, 0))
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    is_unmarked = software.startswith("Matplotlib") and round(dpi) == _FIRST_RELEASES_DPI
    return software == MARK["Software"] or (may_be_unmarked and is_unmarked)
