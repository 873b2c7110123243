"""A name for a SQL plan that is the same whenever that query runs again, and that gives none of it away.

The plug-in's `Fingerprint.scala` is its twin.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

_COLUMN = re.compile(r"\b(\w++)#\d")
_DIGITS = re.compile(r"\d+")
_SCAN_OF_NO_TABLE = re.compile(r"Scan \w+ *")
_FIRST_PATH = re.compile(r"\[([^,\]]*)")


class PlanNode(NamedTuple):
    """One operator of a SQL plan."""

    name: str
    line: str
    children: int
    location: str = ""
    """The files that a scan reads, as Spark describes them."""


def fingerprint_of(plan: Iterable[PlanNode]) -> str:
    """Hash a plan's operators, each before its children. A dash and a hash of any paths that it reads follow.

    It covers the tree and the names of operators, tables and columns. Literals, ids and partition counts
    change from run to run, as do the digits in a name such as `sales_20240101`, so they are left out.
    """
    operators, paths = [], []
    for name, line, children, location in plan:
        columns = sorted({_DIGITS.sub("", column) for column in _COLUMN.findall(line)})
        operators.append((_DIGITS.sub("", name), columns, children))
        if _SCAN_OF_NO_TABLE.fullmatch(name) and (path := _FIRST_PATH.search(location)):
            paths.append(_DIGITS.sub("", path[1]))
    return f"{_digest(operators)}-{_digest(paths)}" if paths else _digest(operators)


def plan_part(fingerprint: str) -> str:
    """What a query's fingerprint shares with that of the same query on other paths."""
    return fingerprint.partition("-")[0]


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256("".join(map(ascii, parts)).encode()).hexdigest()[:16]
