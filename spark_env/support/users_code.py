"""Finds and calls the classes that users write. This module stays light, so that `--help` is instant."""

import importlib
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from spark_env.support.errors import InputError, RunError, refuse_credentials, shown

_Result = TypeVar("_Result")


class UsersCodeFailed(RunError):
    """A user's own code raised its `__cause__`. The message ends with that code's traceback."""


def call_users_code(
    when: str, function: Callable[..., _Result], *arguments: Any, role: str = "scheduler"
) -> _Result:
    """Call a user's function, and wrap whatever it raises: a loop would take StopIteration for its end."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        report = traceback.TracebackException.from_exception(error)
        del report.stack[0]  # This function's own frame.
        text = "".join(report.format()).rstrip()
        raise UsersCodeFailed(f"{when}, the {role} raised {type(error).__name__}\n{text}") from error


def import_name(kind: type) -> str:
    """The `module:Class` by which another process can import the class."""
    return f"{kind.__module__}:{kind.__qualname__}"


def import_users_class(name: str, role: str) -> Any:
    """Import the class that `module:Class` names. The module may be in the current folder."""
    refuse_credentials(role, name)
    module_name, _, attribute = name.rpartition(":")
    if not all(part.isidentifier() for part in module_name.split(".")) or module_name.endswith(".py"):
        raise InputError(f"{name}: expected module:Class, with dots between folders and no .py")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        when = f"{name}: as it was being imported"
        module = call_users_code(when, importlib.import_module, module_name, role=role)
    except UsersCodeFailed as failure:
        if isinstance(error := failure.__cause__, ModuleNotFoundError):
            raise InputError(
                f"{name}: no module {error.name} in {here} or among the installed ones"
            ) from None
        raise
    if not hasattr(module, attribute):
        raise InputError(
            f"{name}: {getattr(module, '__file__', module_name)} has no {shown(attribute)} at its top level"
        )
    return getattr(module, attribute)
