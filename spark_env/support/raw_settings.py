"""Settings by name, as flags, TOML keys or keyword arguments give them. Only the edges hold them so."""

from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any, TypeAlias, TypeVar

from spark_env.support.notices import notice
from spark_env.support.settings import Settings, names_in

FOREIGN_FLAGS = "foreign_flags"
"""Under this name, a command's flags list those of decima-sim's that were given and mean nothing to it."""

RawSettings: TypeAlias = Mapping[str, Any]
_Section = TypeVar("_Section", bound=Settings)


def section_from(section: type[_Section], given: RawSettings) -> _Section:
    """Build a section from those of the given settings that it declares."""
    return section(**{name: given[name] for name in names_in(section) if name in given})


def note_unused(given: RawSettings, *reasons: Iterable[tuple[str, Collection[str]]]) -> None:
    """Print one note that names every setting that was given and has no effect."""
    foreign = given.get(FOREIGN_FLAGS, ())
    unnamed, parts = {name for name, value in given.items() if value is not None} | set(foreign), []
    for reason, names in chain(*reasons, [("only decima-sim uses such a flag here", foreign)]):
        if unused := [name for name in names if name in unnamed]:
            unnamed -= set(unused)
            parts.append(f"--{', --'.join(unused)} can have no effect ({reason})")
    if parts:
        notice("; ".join(parts))
