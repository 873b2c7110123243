"""Errors that a user can act on."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager

from spark_env.support.urls import without_credentials


class InputError(ValueError):
    """Bad input. The message is one line that names the place and the cause."""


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
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from None


def shown(value: object) -> str:
    """A user's value, short enough for a one-line message."""
    shortener = reprlib.Repr()
    shortener.maxstring = 80
    try:
        return shortener.repr(without_credentials(value) if isinstance(value, str) else value)
    except ValueError:  # Python refuses to print a number of thousands of digits.
        return "an absurdly long number"
