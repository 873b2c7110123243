"""A result folder's jobs.csv: when each job arrived and completed, under each scheme."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decima.evaluation.compare import Comparison
from decima.support.files import write_atomically
from spark_env.support.errors import InputError, located, shown
from spark_env.support.tables import parse_number, read_table
from spark_env.support.text_files import one_spelling

JOBS = "jobs.csv"
_COLUMNS = ("scheme", "episode", "job", "name", "arrival_ms", "completion_ms")
_NUMERIC_COLUMNS = ("episode", "job", "arrival_ms", "completion_ms")
_FORMULA_START = re.compile(r"\s*[=+\-@']")
# Python's own writer leaves a carriage return unquoted before 3.13, and spaces at either end always.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^\s|\s$')


class JobTimes(NamedTuple):
    arrival_ms: NDArray[np.int64]
    completion_ms: NDArray[np.int64]


Times = dict[str, dict[int, JobTimes]]
"""Every job's times, by scheme and episode."""


def write_jobs(path: Path, comparison: Comparison) -> None:
    write_atomically(path, map(str.encode, _lines(comparison)))


def _lines(comparison: Comparison) -> Iterator[str]:
    names = [csv_cell(job.name) for job in comparison.workload.jobs]
    yield ",".join(_COLUMNS) + "\n"
    for scheme, outcomes in comparison.outcomes.items():
        label = csv_cell(scheme)
        for (episode, arrivals), outcome in zip(comparison.arrivals.items(), outcomes, strict=True):
            columns = (arrivals.job_in_workload, outcome.arrival_ms, outcome.completion_ms)
            rows = zip(*(column.tolist() for column in columns), strict=True)
            for job, (which, arrival_ms, completion_ms) in enumerate(rows):
                yield f"{label},{episode},{job},{names[which]},{arrival_ms},{completion_ms}\n"


def csv_cell(name: str) -> str:
    text = _as_text(name)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _as_text(name: str) -> str:
    """A name, behind an apostrophe if a spreadsheet would otherwise run it as a formula."""
    text = name.encode(errors="backslashreplace").decode()
    return f"'{text}" if _FORMULA_START.match(name) else text


def read_jobs(path: Path, schemes: Sequence[str]) -> Times:
    """Read the times in the order of `schemes`, episodes and jobs, whatever the order of the rows."""
    rows: dict[str, dict[int, list[list[int]]]] = {scheme: defaultdict(list) for scheme in schemes}
    scheme_by_cell = {_as_text(scheme): scheme for scheme in schemes}
    for line, cells, *_ in read_table(path, ("scheme", *_NUMERIC_COLUMNS), unstripped=("scheme",)):
        with located(f"line {line}"):
            episode, *job_and_times = (int(parse_number(name, cells[name])) for name in _NUMERIC_COLUMNS)
            if (cell := cells["scheme"]) not in scheme_by_cell:
                scheme_by_cell[cell] = _scheme_like(cell, schemes)
            rows[scheme_by_cell[cell]][episode].append(job_and_times)
    return {
        scheme: {episode: _in_order(scheme, episode, episodes[episode]) for episode in sorted(episodes)}
        for scheme, episodes in rows.items()
    }


def _scheme_like(cell: str, schemes: Sequence[str]) -> str:
    """The scheme that a cell means, after a spreadsheet has changed its spaces or dropped its apostrophe."""

    def words(label: str) -> list[str]:
        return one_spelling(label).strip().lstrip("'").split()

    alike = [scheme for scheme in schemes if words(scheme) == words(cell)]
    if len(alike) != 1:
        raise InputError(f"the scheme {shown(cell)} is not one of these results' {shown(list(schemes))}")
    return alike[0]


def _in_order(scheme: str, episode: int, rows: list[list[int]]) -> JobTimes:
    jobs, arrival_ms, completion_ms = np.array(sorted(rows), np.int64).T
    if not np.array_equal(jobs, np.arange(len(jobs))):
        raise InputError(f"jobs of {shown(scheme)} in episode {episode} are missing or repeated")
    return JobTimes(arrival_ms, completion_ms)
