"""Picks the command, and turns errors that users can act on into one line."""

import importlib
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from decima import __version__
from decima.cli.flags import COMMANDS, parse_flags
from spark_env.errors import InputError, RunError

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """`decima COMMAND FLAGS`."""
    command, *flags = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in COMMANDS:
        return run_script(command, flags)
    if command == "--version":
        print(f"decima {__version__}")
    elif command in ("-h", "--help"):
        print("usage: decima COMMAND [--help]\n")
        print("\n".join(f"  {name:<11}{each.description}" for name, each in COMMANDS.items()))
    else:
        return _fail(f"unknown command {command!r}; the commands are {', '.join(COMMANDS)}", BAD_INPUT)
    return 0


def run_script(command: str, flags: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A job's name must not crash a terminal that cannot show it.
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        values = parse_flags(command, sys.argv[1:] if flags is None else flags, invocation(command))
        return importlib.import_module(f"decima.cli.{command}").run(values)
    except InputError as error:
        return _fail(" ".join(str(error).splitlines()), BAD_INPUT)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), FAILED)
    except RunError as error:
        return _fail(str(error), FAILED)
    except KeyboardInterrupt:
        return INTERRUPTED


def invocation(command: str) -> str:
    """How to run a command in the way that this process was started."""
    program = Path(sys.argv[0])
    if program.parent.name != "scripts" or program.suffix != ".py":
        return f"decima {command}"
    return f"python {shlex.quote(str(program.with_stem(command)))}"


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
