"""Picks the command, and turns errors that users can act on into one line."""

import contextlib
import importlib
import os
import shlex
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path

from decima.cli.flags import COMMANDS, parse_flags
from decima.cli.streams import unbreakable_output
from decima.support.version import __version__
from spark_env.support.errors import InputError, RunError, shown
from spark_env.support.urls import without_credentials

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130
_ENDED_AT_ONCE = ("evaluate", "report", "trace", "tune")
"""The commands that have nothing to save on Ctrl-C."""

command_started_at: ContextVar[float] = ContextVar("command_started_at")
"""When the command began, before its slow imports, on the clock of `time.monotonic`."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `decima COMMAND FLAGS`, and return its exit status."""
    command, *flags = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in COMMANDS:
        return run_script(command, flags)
    with unbreakable_output():
        if command == "--version":
            print(f"decima {__version__}")
        elif command in ("-h", "--help"):
            print("usage: decima COMMAND [--help]\n")
            print("\n".join(f"  {name:<21}{entry.description}" for name, entry in COMMANDS.items()))
        else:
            return _fail(
                f"unknown command {shown(command)}; the commands are {', '.join(COMMANDS)}", BAD_INPUT
            )
    return 0


@unbreakable_output()
def run_script(command: str, flags: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    command_started_at.set(time.monotonic())
    try:
        values = parse_flags(command, sys.argv[1:] if flags is None else flags, invocation(command))
        with _interruptible() if command in _ENDED_AT_ONCE else contextlib.nullcontext():
            return importlib.import_module(f"decima.cli.{_module(command)}").run(values)
    except InputError as error:
        return _fail(" ".join(str(error).splitlines()), BAD_INPUT, error)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), FAILED, error)
    except RunError as error:
        return _fail(str(error), FAILED, error)
    except MemoryError as error:
        return _fail("out of memory; try fewer or smaller episodes", FAILED, error)
    except KeyboardInterrupt:
        return INTERRUPTED


def invocation(command: str) -> str:
    """How to run a command in the way that this process was started."""
    program = Path(sys.argv[0])
    if program.parent.name != "scripts" or program.suffix != ".py":
        return f"decima {command}"
    # ./run names itself here, as its environment is not the shell's.
    launcher = os.environ.get("DECIMA_LAUNCHER")
    return shlex.join([*filter(None, [launcher]), "python", str(program.with_stem(_module(command)))])


def _module(command: str) -> str:
    return "import_workload" if command == "import" else command


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Let Ctrl-C end the process at once. Python's handler would wait for the compiler."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGINT, signal.SIG_DFL) if in_main_thread else None
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGINT, previous)


def _fail(message: str, status: int, error: Exception | None = None) -> int:
    print(
        f"error: {without_credentials(message)}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr
    )
    return status
