"""Tells a user which of their keys mean nothing to Decima, and so change no result."""

from collections.abc import Iterable

from spark_env.support.errors import shown
from spark_env.support.notices import notice_once

_MOST_NAMED = 12


class UnreadKeys:
    """Collects the keys of one file, to name each once however many jobs have it."""

    def __init__(self, origin: object) -> None:
        self._origin = origin
        self._found: dict[tuple[str, str], None] = {}

    def add(self, keys: Iterable[str], where: str) -> None:
        """`where` is a phrase such as "in a stage"."""
        self._found |= dict.fromkeys((key, where) for key in keys)

    def note(self) -> None:
        named = [f"{shown(key)} {where}" for key, where in self._found]
        if len(named) > _MOST_NAMED:
            named[_MOST_NAMED:] = [f"and {len(named) - _MOST_NAMED:,} more"]
        if named:
            notice_once(f"{self._origin}: not read, and so without effect: {', '.join(named)}")
