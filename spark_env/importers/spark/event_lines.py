"""Reads one file of a Spark event log, a line of JSON at a time."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from spark_env.importers.storage.files import File
from spark_env.importers.storage.streams import Progress, lines_of, unpacked
from spark_env.support.errors import InputError

# Half of a log's events are these, and they add nothing to the task's end.
_TASK_START = b'{"Event":"SparkListenerTaskStart"'
_TASK_END = b'{"Event":"SparkListenerTaskEnd"'
_LONGEST_FOR_ORJSON = 4 * 2**20
"""orjson reserves twelve times a line's size."""
_START_OF_EVENT = re.compile(rb'\s*\{\s*("|$)')


def events_in(
    file: File,
    progress: Progress = lambda _: None,
    if_cut: Callable[[], object] = lambda: None,
    if_task_is_lost: Callable[[int], object] = lambda _: None,
) -> Iterator[tuple[int, Any]]:
    """Yield each event with its line's number. If the last line is only half there, `if_cut` is called.

    An earlier line may be broken only if it is a task's end, whose loss shows in its stage's count of tasks.
    """
    broken_number, skipped_line = 0, None
    with unpacked(file, progress) as stream:
        for number, line in enumerate(lines_of(stream), 1):
            if line.isspace():
                continue
            if broken_number:
                raise InputError(f"line {broken_number}: not valid JSON")
            if line.startswith(_TASK_START):
                skipped_line = line
                continue
            skipped_line, event = None, _parsed(line)
            if event is not None:
                yield number, event
            elif line.startswith(_TASK_END) and line.endswith(b"\n"):
                if_task_is_lost(number)
            elif line.endswith(b"\n") and not _START_OF_EVENT.match(line):
                raise InputError(f"line {number}: not valid JSON")
            else:
                broken_number = number
    if broken_number or (skipped_line and _parsed(skipped_line) is None):
        if_cut()


def _parsed(line: bytes) -> Any:
    """The line's value, or None if it is not JSON."""
    try:
        if len(line) <= _LONGEST_FOR_ORJSON:
            return orjson.loads(line)
    except ValueError:
        pass
    try:
        return json.loads(line)  # Slower, but it takes NaN, a byte-order mark and half a surrogate pair.
    except (ValueError, RecursionError):
        return None
