"""What travels between a pool and its agents.

Values are pickled apart from the stream that carries them. One that cannot be read is then an error to
report, and not a lost agent.
"""

import contextlib
import pickle
import traceback
from typing import Any, Self

from decima.workers.pool import UnitFailed
from spark_env.support.errors import InputError, RunError


class Packed(bytes):
    """A pickled value."""


def pack(value: object) -> Packed:
    if isinstance(value, Packed):
        return value
    try:
        return Packed(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"the work cannot be sent to an agent, as it does not pickle ({error})") from None


def unpack_result(result: bytes) -> Any:
    try:
        return pickle.loads(result)
    except Exception as error:
        raise UnitFailed(f"an agent's result could not be read ({error!r})") from error


class Failure(Exception):
    """Carries any exception to another process, whether or not that one pickles."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        if not isinstance(error, InputError | RunError):
            trace = "".join(traceback.format_exception(error)).rstrip()
            error = UnitFailed(f"a unit of work failed on its agent:\n{trace}")
        parts = b""
        with contextlib.suppress(Exception):
            parts = pickle.dumps((type(error), error.args, vars(error)))
        return cls(InputError if isinstance(error, InputError) else RunError, str(error), parts)

    def error(self) -> Exception:
        """The exception that was raised, of its own type unless that cannot be made here."""
        base, message, parts = self.args
        try:
            kind, arguments, attributes = pickle.loads(parts)
            # Unpickling the error itself would call __init__, which may want other arguments.
            error = kind.__new__(kind, *arguments)
            vars(error).update(attributes)
        except Exception:
            return base(message)
        return error

    def __str__(self) -> str:
        # Dask rebuilds an exception whose text is long, and loses its arguments.
        return self.args[1][-200:]
