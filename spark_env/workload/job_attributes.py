"""A job's terms: its weight and its deadline."""

import difflib
import functools
import re
from collections.abc import Iterable
from typing import Any

from spark_env.support.errors import InputError, shown
from spark_env.support.limits import MAX_ARRIVAL_MS, MAX_WEIGHT
from spark_env.support.notices import notice
from spark_env.support.settings import is_number
from spark_env.support.tables import parse_number
from spark_env.support.text_files import plain_key

WEIGHT, DEADLINE = STATED_ATTRIBUTES = ("weight", "deadline_ms")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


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


class AttributeReader:
    """Reads one file's terms. Such a key may be a user's own from before, so no value is refused."""

    def __init__(self, origin: object, *, from_text: bool = False) -> None:
        self._origin, self._from_text = origin, from_text
        self._faults: dict[str, tuple[str, int]] = {}

    def read(self, place: str, members: Iterable[tuple[str, Any]]) -> dict[str, float]:
        """The usable terms among one job's keys and values."""
        given = [(plain_key(key), value) for key, value in members if value is not None and value != ""]
        keys, job_attributes = [key for key, _ in given], {}
        for key, value in given:
            if key not in STATED_ATTRIBUTES:
                if (meant := _attribute_like(key)) and meant not in keys:
                    self._add_fault(key, f"{place}: {shown(key)} is not read; did you mean {meant}?")
            elif keys.count(key) > 1:
                self._add_fault(key, f"{place}: {key} is given twice, so it is not read.")
            else:
                try:
                    job_attributes[key] = self._checked(key, value)
                except InputError as error:
                    self._add_fault(key, f"{place}: {error}. That job is left without one.")
        return job_attributes

    def note_faults(self) -> None:
        """One note for each key, however many jobs have it."""
        for message, count in self._faults.values():
            notice(f"{self._origin}: {message}" + f" The key has {count:,} such faults in all." * (count > 1))

    def _checked(self, key: str, value: Any) -> float:
        if self._from_text:
            if _THOUSANDS.fullmatch(value):
                raise InputError(f"{key} {shown(value)} may have thousands or decimals")
            value = parse_number(key, value, whole=key == DEADLINE)
        return checked_weight(value) if key == WEIGHT else checked_deadline(value)

    def _add_fault(self, key: str, message: str) -> None:
        first, count = self._faults.get(key, (message, 0))
        self._faults[key] = first, count + 1


@functools.lru_cache(maxsize=256)
def _attribute_like(key: str) -> str | None:
    alike = [attribute for attribute in STATED_ATTRIBUTES if attribute.removesuffix("_ms") in key]
    return next(iter(alike or difflib.get_close_matches(key, STATED_ATTRIBUTES, 1, cutoff=0.7)), None)
