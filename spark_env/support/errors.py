"""Errors that a user can act on, and that never quote a password.

Compiled code is made again whenever a module that it imports at the top changes, and every kernel imports
this one. So `urls`, on which no kernel depends, is imported where it is used.
"""

import os
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that names the place and the cause."""

    def __init__(self, message: str) -> None:
        from spark_env.support.urls import without_credentials

        super().__init__(without_credentials(message))


class RunError(RuntimeError):
    """A run could not go on, through no fault of its input."""


class StallError(RunError):
    """A scheduler declined every offer while a job was unfinished and no event was to come."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` in front of any input error raised inside, so that messages read file, job, stage."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{printable(place)}: {error}") from None
    except OSError as error:
        raise InputError(f"{printable(place)}: {error.strerror or error}") from None


def printable(value: object) -> str:
    """The text of one value, such as a path or a URL, without any password or token in it."""
    from spark_env.support.urls import public_part

    return public_part(str(value))


def refuse_credentials(name: str, value: object) -> None:
    """Stop a password where none can be used, before it gets into a message, a file or a folder's name."""
    if printable(value) != str(value):
        raise InputError(
            f"{name} takes no password or token, and {shown(value)} seems to hold one; "
            "if it is a path on this machine, give it in full, from /"
        )


class _Shortener(reprlib.Repr):
    """Hides credentials before it shortens, as what is left of a cut URL could not be recognised."""

    def repr1(self, value: object, level: int) -> str:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        return super().repr1(printable(value) if isinstance(value, str) else value, level)


def shown(value: object) -> str:
    """A user's value, short enough for a one-line message."""
    shortener = _Shortener()
    shortener.maxstring = 80
    try:
        return shortener.repr(value)
    except ValueError:  # Python refuses to print a number of thousands of digits.
        return "an absurdly long number"


def first_few(names: Sequence[str], most: int = 12) -> str:
    """A list for a one-line message, which only counts the names beyond `most`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
