"""Units of work that go wrong, and the checks that every pool must pass with them."""

import os
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from decima.workers.pool import Interrupted, UnitFailed
from spark_env.support.errors import InputError, RunError, StallError


class NeedsTwoArguments(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


class RunErrorWithTwoArguments(NeedsTwoArguments, RunError):
    pass


class Unreadable:
    def __reduce__(self):
        return int, ("unreadable",)


def holding_a_lock(error):
    error.lock = threading.Lock()
    return error


def throw(error):
    raise error


TRACE = r"(?s)Traceback .*units\.py.*"
FAULTS = {
    "ordinary": (lambda: 1 / 0, UnitFailed, f"{TRACE}ZeroDivisionError"),
    "stop iteration": (lambda: next(iter(())), UnitFailed, f"{TRACE}StopIteration"),
    "exit": (lambda: sys.exit(0), UnitFailed, f"{TRACE}SystemExit"),
    "memory": (lambda: throw(MemoryError()), UnitFailed, f"{TRACE}MemoryError"),
    "like a dead pipe": (lambda: throw(BrokenPipeError()), UnitFailed, f"{TRACE}BrokenPipeError"),
    "does not pickle": (lambda: throw(holding_a_lock(KeyError(7))), UnitFailed, f"{TRACE}KeyError: 7"),
    "does not unpickle": (lambda: throw(NeedsTwoArguments(1, 2)), UnitFailed, f"{TRACE}1 and 2"),
    "long": (lambda: throw(ValueError("x" * 20_000)), UnitFailed, f"{TRACE}x{{20000}}"),
    "input": (lambda: throw(InputError("bad")), InputError, "^bad$"),
    "input, does not pickle": (lambda: throw(holding_a_lock(InputError("bad"))), InputError, "^bad$"),
    "run": (lambda: throw(StallError("stalled")), StallError, "^stalled$"),
    "run, own arguments": (
        lambda: throw(RunErrorWithTwoArguments(1, 2)),
        RunErrorWithTwoArguments,
        "^1 and 2$",
    ),
    "result does not pickle": (threading.Lock, UnitFailed, "cannot pickle"),
    "result does not unpickle": (Unreadable, UnitFailed, "result could not be read.*unreadable"),
}


def note_start(log, name):
    with Path(log).open("a") as lines:
        print(name, os.getpid(), file=lines)


def starts(log):
    """Each unit that began, with its agent's process id."""
    return [line.rsplit(maxsplit=1) for line in log.read_text().splitlines()] if log.exists() else []


def unit(log, name):
    note_start(log, name)
    while name == "endless" or (name == "fails second" and len(starts(log)) < 2):
        time.sleep(0.01)
    if name == "fails second":
        raise InputError("bad")
    return FAULTS[name][0]() if name in FAULTS else name


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process_id):
    try:
        return psutil.Process(int(process_id)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def check_each_fault_is_reported_once(pool, log):
    for name, (_, kind, message) in FAULTS.items():
        with pytest.raises(kind, match=message) as raised:
            pool.map(unit, [name])
        assert type(raised.value) is kind
    names, process_ids = zip(*starts(log), strict=True)
    assert list(names) == list(FAULTS)
    assert len(set(process_ids)) == 1


def check_a_failure_ends_the_other_work(pool_of_two, log):
    names = ["fails second", "endless", *["endless"] * 20]
    with pytest.raises(InputError, match="bad"):
        pool_of_two.map(unit, names)
    _check_only_the_first_two_ran(pool_of_two, log)


def check_a_stop_ends_all_work(pool_of_two, log, stop):
    threading.Thread(target=lambda: (wait_until(lambda: len(starts(log)) == 2), stop.set())).start()
    with pytest.raises(Interrupted):
        pool_of_two.map(unit, ["endless"] * 20)
    stop.clear()
    _check_only_the_first_two_ran(pool_of_two, log)


def _check_only_the_first_two_ran(pool, log):
    wait_until(lambda: all(is_gone(process_id) for name, process_id in starts(log) if name == "endless"))
    assert pool.map(unit, ["next"] * 4) == ["next"] * 4
    assert [name for name, _ in starts(log)[2:]] == ["next"] * 4
