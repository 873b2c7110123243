"""Frozen, validated settings. One declaration gives a setting its flag, its TOML key and its checks."""

import dataclasses
import difflib
import math
import os
import types
import typing
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from spark_env.support.errors import InputError, refuse_credentials, shown
from spark_env.support.users_code import import_name

Reasons: TypeAlias = Iterator[tuple[str, Collection[str]]]
"""What a section's `unused` yields: each reason that applies, and the settings that it leaves idle."""

_T = TypeVar("_T")
_KIND_NAMES = {int: "a whole number", float: "a finite number", bool: "0 or 1", str: "text"}
_OUR_WORD_FOR = dict.fromkeys(("executors", "num_executors", "slots"), "exec_cap") | {
    "objective": "learn_obj"
}


def setting(
    default: _T,
    description: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    choices: Collection[object] | None = None,
    word: str | None = None,
    takes_class: bool = False,
) -> _T:
    """Declare a field of a section.

    `word` is a piece of text that it takes in place of a number. With `takes_class`, a class stands for its
    `module:Class`.
    """
    metadata = {"description": description, "minimum": minimum, "maximum": maximum, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata | {"word": word, "takes_class": takes_class})


def borrowed(section: type["Settings"], name: str, default: _T, description: str | None = None) -> _T:
    """Take over another section's setting, limits and all, where it needs another default or other words."""
    metadata = section.__dataclass_fields__[name].metadata
    return dataclasses.field(
        default=default, metadata={**metadata, "description": description or metadata["description"]}
    )


class ValueType(typing.NamedTuple):
    """What a setting holds: the type of one value, whether it takes several, and whether it may be None."""

    scalar: type
    many: bool
    optional: bool


def value_type(field: dataclasses.Field[Any]) -> ValueType:
    """Take apart an annotation of the form `T`, `T | None`, `T | str` or `tuple[T, ...]`."""
    origin = typing.get_origin(field.type)
    scalar: Any = typing.get_args(field.type)[0] if origin else field.type
    return ValueType(scalar, many=origin is tuple, optional=types.NoneType in typing.get_args(field.type))


@dataclasses.dataclass(frozen=True)
class Settings:
    """A section: a dataclass whose fields are made with `setting`, and checked as it is built."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))


def names_in(*sections: type[Settings]) -> list[str]:
    return [field.name for section in sections for field in dataclasses.fields(section)]


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            meant = difflib.get_close_matches(_OUR_WORD_FOR.get(name, name), known, 1)
            raise InputError(
                f"unknown setting {shown(name)}" + (f"; did you mean {meant[0]}?" if meant else "")
            )


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    scalar, many, optional = value_type(field)
    if value is None and optional:
        return None
    if not many:
        return _checked_scalar(field, scalar, value)
    values = value if isinstance(value, list | tuple) else [value]
    if not values and field.default:
        raise InputError(f"{field.name} needs at least one value")
    return tuple(_checked_scalar(field, scalar, element) for element in values)


def _checked_scalar(field: dataclasses.Field[Any], scalar: type, value: Any) -> Any:
    word = field.metadata["word"]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, type) and field.metadata["takes_class"]:
        value = import_name(value)
    if word and value == word:
        return value
    if not _is_kind(value, scalar):
        expected = _KIND_NAMES[scalar] + (f" or {word}" if word else "")
        raise InputError(f"{field.name} must be {expected}, not {shown(value)}")
    value = scalar(value)
    refuse_credentials(field.name, value)
    minimum, maximum, choices = (field.metadata[name] for name in ("minimum", "maximum", "choices"))
    if choices is not None and value.strip().lower() in choices:
        return value.strip().lower()
    if minimum is not None and value < minimum:
        raise InputError(f"{field.name} must be at least {minimum:,}, not {shown(value)}")
    if maximum is not None and value > maximum:
        raise InputError(f"{field.name} must be at most {maximum:,}, not {shown(value)}")
    if choices is not None and value not in choices:
        raise InputError(f"{field.name} must be one of {', '.join(map(str, choices))}, not {shown(value)}")
    return value


def _is_kind(value: Any, scalar: type) -> bool:
    if scalar is str:
        return isinstance(value, str)
    if scalar is bool:
        return value in (0, 1)
    return is_number(value) and (scalar is float or value == int(value))


def is_number(value: Any) -> bool:
    """Whether this is a finite number, numpy's included. True and False are not numbers."""
    try:
        return not isinstance(value, bool) and math.isfinite(value)
    except (TypeError, OverflowError):
        return False


def check_window(window: tuple[float, ...]) -> None:
    if window and not (len(window) == 2 and window[0] < window[1]):
        raise InputError(f"window must be a first second and a later one, not {window}")


def whole_number(name: str, value: Any, minimum: int, maximum: int) -> int:
    if not (_is_kind(value, int) and minimum <= value <= maximum):
        raise InputError(f"{name} must be a whole number from {minimum:,} to {maximum:,}, not {shown(value)}")
    return int(value)
