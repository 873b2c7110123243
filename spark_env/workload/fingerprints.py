"""A name for a SQL plan that is the same whenever that query runs again, and that gives none of it away."""

import hashlib
import re
from collections.abc import Iterable
from typing import TypeAlias

PlanNode: TypeAlias = tuple[str, str, int]
"""An operator's name, its line in the plan, and the number of its children."""

_COLUMN = re.compile(r"\b(\w++)#\d")
_DIGITS = re.compile(r"\d+")


def fingerprint_of(plan: Iterable[PlanNode]) -> str:
    """Hash a plan's operators, each before its children.

    It covers the tree and the names of operators, tables and columns. Literals, ids and partition counts
    change from run to run, as do the digits in a name such as `sales_20240101`, so they are left out.
    """
    digest = hashlib.sha256()
    for name, line, children in plan:
        columns = sorted({_DIGITS.sub("", column) for column in _COLUMN.findall(line)})
        digest.update(ascii((_DIGITS.sub("", name), columns, children)).encode())
    return digest.hexdigest()[:16]
