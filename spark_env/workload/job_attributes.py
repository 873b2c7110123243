"""Reads and checks a job's attributes: its weight and its deadline.

A file may use either key for something else, so a malformed value does not keep the file from opening.
It is remembered instead, and refused by any run that would use it.
"""

import difflib
import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

from spark_env.support.errors import InputError, first_few, shown
from spark_env.support.limits import MAX_ARRIVAL_MS, MAX_WEIGHT
from spark_env.support.notices import notice, notice_once
from spark_env.support.settings import is_number
from spark_env.support.tables import parse_number
from spark_env.support.text_files import plain_key

WEIGHT, DEADLINE = STATED_ATTRIBUTES = ("weight", "deadline_ms")
_THOUSANDS_OR_DECIMALS = re.compile(r"([1-9]\d{0,2})[.,](\d{3})")

Faults: TypeAlias = Mapping[str, str]
"""For each attribute that is malformed, where it is and what is wrong with it."""


def checked_weight(weight: Any) -> float:
    if not (is_number(weight) and 1 / MAX_WEIGHT <= weight <= MAX_WEIGHT):
        raise InputError(
            f"weight must be a number from {1 / MAX_WEIGHT:g} to {MAX_WEIGHT:g}, not {shown(weight)}"
        )
    return float(weight)


def checked_deadline(deadline_ms: Any) -> float:
    if not (is_number(deadline_ms) and 0 <= deadline_ms <= MAX_ARRIVAL_MS):
        raise InputError(
            f"deadline_ms must be a number from 0 to {MAX_ARRIVAL_MS:,}, not {shown(deadline_ms)}"
        )
    return float(deadline_ms)


def first_faults(all_faults: Iterable[Faults]) -> dict[str, str]:
    """Merge faults, keeping the first of each attribute."""
    first: dict[str, str] = {}
    for faults in all_faults:
        first = {**faults, **first}
    return first


def refuse_malformed(faults: Faults, attributes: Collection[str], reader: str) -> None:
    """Raise an InputError if one of the attributes that `reader` would use is malformed."""
    for attribute in STATED_ATTRIBUTES:
        if attribute in attributes and attribute in faults:
            raise InputError(f"{faults[attribute]} ({reader} would use each job's {attribute})")


class AttributeReader:
    """Reads one file's attributes. It names each kind of fault, and each key that nothing reads, once."""

    def __init__(self, origin: object, *, from_text: bool = False) -> None:
        self._origin, self._from_text = origin, from_text
        self._counts: Counter[str] = Counter()
        self._unread: dict[tuple[str, str], None] = {}
        self.faults: dict[str, str] = {}
        """The first of each attribute in the file."""

    def read(
        self, place: str, members: Collection[tuple[str, Any]], where: str
    ) -> tuple[dict[str, Any], Faults]:
        """Pick a job's attributes out of the members that have no other use. A blank value is no value."""
        given = [(plain_key(key), value) for key, value in members if not _is_blank(value)]
        values, faults = {}, {}
        for attribute in STATED_ATTRIBUTES:
            try:
                if (value := self._value_of(attribute, given)) is not None:
                    values[attribute] = value
            except InputError as error:
                faults[attribute] = f"{self._origin}: {place}: {error}"
                self.faults.setdefault(attribute, faults[attribute])
                self._counts[attribute] += 1
        self.pass_over([key for key, _ in members if _is_unread(plain_key(key), values)], where)
        return values, faults

    def pass_over(self, keys: Iterable[str], where: str) -> None:
        """Collect keys that change no result. `where` is a phrase such as "in a stage"."""
        self._unread |= dict.fromkeys((key, where) for key in keys)

    def note(self) -> None:
        for attribute, fault in self.faults.items():
            jobs = "this job" if (count := self._counts[attribute]) == 1 else f"{count:,} jobs"
            notice(f"{fault}. The {attribute} of {jobs} is left out, and a run that would use it is refused.")
        if unread := [f"{shown(key)} {where}" for key, where in self._unread]:
            notice_once(f"{self._origin}: not read, and so without effect: {first_few(unread)}")

    def _value_of(self, attribute: str, given: list[tuple[str, Any]]) -> float | None:
        values = [value for key, value in given if key == attribute]
        if len(values) > 1:
            raise InputError(f"{attribute} is given twice, as {shown(values[0])} and {shown(values[1])}")
        if values:
            value = _parsed(attribute, values[0]) if self._from_text else values[0]
            return checked_weight(value) if attribute == WEIGHT else checked_deadline(value)
        for key, value in given:
            if _attribute_meant_by(key) == attribute:
                raise InputError(f"{shown(key)} is {shown(value)}, but only the key {attribute} is read")
        return None


def _is_unread(key: str, values: Collection[str]) -> bool:
    """A key that is nearly an attribute's is a fault instead, unless the job has that attribute too."""
    return key not in STATED_ATTRIBUTES and _attribute_meant_by(key) in (None, *values)


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)


def _parsed(attribute: str, text: str) -> float:
    # A weight need not be whole, so `parse_number` would take 1.000 for 1.
    if attribute == WEIGHT and (parts := _THOUSANDS_OR_DECIMALS.fullmatch(text.removeprefix("+"))):
        thousands = int(parts[1] + parts[2])
        decimals = f"{thousands / 1000:g}" if thousands % 10 == 0 else f"{thousands / 1000:.4f}"
        raise InputError(
            f"weight {shown(text)} may have thousands or decimals; write {thousands} or {decimals}"
        )
    return parse_number(attribute, text, whole=attribute == DEADLINE)


@functools.lru_cache(maxsize=256)
def _attribute_meant_by(key: str) -> str | None:
    """A misspelling keeps its first letter, which `height` and `baseline_ms` do not."""
    for attribute in STATED_ATTRIBUTES:
        word = attribute.removesuffix("_ms")
        if word in key or (key[:1] == word[0] and difflib.get_close_matches(key, (word, attribute), 1, 0.75)):
            return attribute
    return None
