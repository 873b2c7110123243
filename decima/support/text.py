"""Numbers, names and tables as text."""

import hashlib
import math
import re
from collections.abc import Sequence

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def seconds(value: float, sign: str = "") -> str:
    return f"{value:{sign},.{1 if abs(value) >= 10 else 2 if abs(value) >= 0.1 else decimals(value, 3)}f}"


def decimals(value: float, usual: int) -> int:
    """The usual number of decimals, or as many more as keep a small value from printing as zero."""
    return usual if value == 0 or round(value, usual) else -math.floor(math.log10(abs(value)))


def visible(name: str) -> str:
    """A name with escapes such as \\r for the characters that would move a cursor or cannot be drawn."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], name)


def short_hash(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:16]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table as text, with its first column aligned to the left and the others to the right."""
    rows = [list(map(visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )
