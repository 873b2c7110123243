"""Numbers and tables as text."""

from collections.abc import Sequence


def seconds(value: float, sign: str = "") -> str:
    return f"{value:{sign},.{1 if abs(value) >= 10 else 2 if abs(value) >= 0.1 else 3}f}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )
