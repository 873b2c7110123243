"""Reads one job-shop instance, in the standard format or in Taillard's (docs/research/workloads.md)."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from spark_env.importers.findings import Findings
from spark_env.importers.storage.files import File
from spark_env.importers.storage.streams import unpacked
from spark_env.support.errors import InputError, first_few, located
from spark_env.support.limits import MAX_CLASSES, MAX_DURATION_MS, MAX_EPISODE_JOBS
from spark_env.support.settings import whole_number
from spark_env.support.tables import parse_number
from spark_env.support.text_files import decoded
from spark_env.workload.job_shop import shop_cluster, shop_stages
from spark_env.workload.jobs import Job

_MOST_BYTES = 2**24
_CELL, _NUMBER = re.compile(r'[^\s,;"]+'), re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_HEADER_CELLS = range(2, 7)
"""The jobs and the machines. Taillard adds two seeds and two bounds."""
_END_OF_JOB = ["-1", "-1"]


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Route(NamedTuple):
    """The machine and the duration of each of a job's operations, in order."""

    machines: _Row
    durations: _Row


def is_job_shop(start: bytes) -> bool:
    rows = _rows(start.decode(json.detect_encoding(start), errors="ignore"))
    return bool(rows) and len(rows[0].cells) in _HEADER_CELLS


def check_job_shop(file: File) -> None:
    """Raise what reading the file would. Any table of numbers begins as an instance does."""
    _read(file)


def import_job_shop(files: Sequence[File], findings: Findings) -> None:
    if len(files) > 1:
        names = first_few([file.name for file in files], 3)
        raise InputError(f"{names}: each job-shop instance has its own machines; import one at a time")
    with located(files[0]):
        findings.jobs, findings.cluster = _read(files[0])
    findings.learn_obj = "makespan"


def _read(file: File) -> tuple[list[Job], dict[str, Any]]:
    with unpacked(file, may_be_cut=False) as stream:
        if len(content := stream.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise InputError(f"larger than the limit of {_MOST_BYTES >> 20} MB for a job-shop instance")
    header, *rows = _rows(decoded(content))
    with located(f"line {header.line}"):
        jobs = _whole("a job shop's number of jobs", header.cells[0], 1, MAX_EPISODE_JOBS)
        machines = _whole("a job shop's number of machines", header.cells[1], 1, MAX_CLASSES)
    routes = _routes(header, rows, jobs, machines)
    first_machine = 0 if any(_has_machine_zero(route) for route in routes) else 1
    numbers = range(first_machine, first_machine + machines)
    return [
        Job(f"job-{number}", shop_stages(_operations(route, numbers), numbers), arrival_ms=0)
        for number, route in enumerate(routes, first_machine)
    ], shop_cluster(numbers)


def _rows(text: str) -> list[_Row]:
    """The lines of numbers, from the header on. Titles, labels and comments are passed over."""
    rows: list[_Row] = []
    for line, content in enumerate(text.splitlines(), 1):
        cells = _CELL.findall(content.partition("#")[0])
        numbers = sum(_NUMBER.fullmatch(cell) is not None for cell in cells)
        # Below the header, a line with a mistyped number is kept, so that the error can name it.
        if 2 * numbers > len(cells) if rows else numbers == len(cells) > 1:
            rows.append(_Row(line, cells))
    return rows


def _routes(header: _Row, rows: list[_Row], jobs: int, machines: int) -> list[_Route]:
    """Tell the formats apart by their shape, as copies of Taillard's files often lack his labels."""
    has_tables = bool(rows) and len(rows[0].cells) == machines and rows[0].cells[-2:] != _END_OF_JOB
    expected = 2 * jobs if has_tables else jobs
    if len(rows) > expected + 1 and len(rows[expected].cells) == len(header.cells):
        raise InputError(
            f"line {rows[expected].line}: a second job-shop instance begins; save each in a file of its own"
        )
    if len(rows) != expected:
        layout = "a line of times and one of machines" if has_tables else "one line"
        raise InputError(
            f"line {header.line} announces a job shop of {jobs:,} jobs, with {layout} for each, "
            f"but the lines of numbers after it come to {len(rows):,}"
        )
    if not has_tables:
        return [_route_of_pairs(row, machines) for row in rows]
    for row in rows:
        if len(row.cells) != machines:
            raise InputError(
                f"line {row.line}: expected {machines} numbers, one for each machine, found {len(row.cells)}"
            )
    return list(map(_Route, rows[jobs:], rows[:jobs]))


def _route_of_pairs(row: _Row, machines: int) -> _Route:
    is_closed = row.cells[-2:] == _END_OF_JOB
    cells = row.cells[:-2] if is_closed else row.cells
    if is_closed and (not cells or len(cells) % 2):
        raise InputError(f"line {row.line}: expected pairs of a machine and a duration before -1 -1")
    if not is_closed and len(cells) != 2 * machines:
        raise InputError(
            f"line {row.line}: expected {machines} pairs of a machine and a duration, found {len(cells)} "
            "numbers. A job with more or fewer operations must end in -1 -1, and flexible shops are not read"
        )
    return _Route(_Row(row.line, cells[::2]), _Row(row.line, cells[1::2]))


def _has_machine_zero(route: _Route) -> bool:
    return any(_NUMBER.fullmatch(cell) and float(cell) == 0 for cell in route.machines.cells)


def _operations(route: _Route, machines: range) -> Iterator[tuple[int, int]]:
    for machine, duration in zip(route.machines.cells, route.durations.cells, strict=True):
        with located(f"line {route.machines.line}"):
            number = _whole("a machine", machine, machines[0], machines[-1])
        with located(f"line {route.durations.line}"):
            seconds = _whole("a duration", duration, 0, MAX_DURATION_MS // 1000)
        yield number, seconds


def _whole(name: str, text: str, minimum: int, maximum: int) -> int:
    return whole_number(name, parse_number(name, text), minimum, maximum)
