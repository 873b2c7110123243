"""Reads batch_task.csv of Alibaba's cluster-trace-v2018. Its tasks are stages, and its instances tasks."""

import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spark_env.importers.findings import Findings
from spark_env.importers.storage.files import File
from spark_env.importers.storage.streams import Progress, lines_of, unpacked
from spark_env.support.errors import InputError, located
from spark_env.support.tables import Headerless, Row, decoded, parse_number, table_rows
from spark_env.support.text_files import one_spelling
from spark_env.workload.jobs import Job, Stage

_COLUMNS = (
    "task_name",
    "instance_num",
    "job_name",
    "task_type",
    "status",
    "start_time",
    "end_time",
    "plan_cpu",
    "plan_mem",
)
_REQUIRED = ("task_name", "instance_num", "job_name", "status", "start_time", "end_time")
_OPTIONAL = _COLUMNS[-2:]
_STATUSES = ("terminated", "running", "waiting", "failed", "interrupted", "cancelled", "ready")
_NUMBERED_NAME = re.compile(r"[A-Za-z]+(\d{1,100})((?:_.{0,4000})?)", re.ASCII)
_CUT_NAME_LENGTH = 50
SHORTEST_STAGE_MS = 500
"""The trace counts whole seconds, so a stage that shows none is taken to have run for half of one."""


class _Task(NamedTuple):
    """A row of the table, which becomes a stage."""

    name: str
    terminated: bool
    instances: float | None
    start_s: float | None
    end_s: float | None
    cpu: float | None
    memory: float | None


def _has_status(cells: list[str]) -> bool:
    return len(cells) >= len(_COLUMNS) and cells[4].lower() in _STATUSES


def _is_instance_row(cells: list[str]) -> bool:
    """Whether the row is batch_instance.csv's, which is wider and has a name in place of the count."""
    return _has_status(cells) and len(cells) > len(_COLUMNS) and cells[1][:1].isalpha()


_HEADERLESS = Headerless(_COLUMNS, lambda cells: _has_status(cells) and not _is_instance_row(cells))


def is_alibaba(start: bytes) -> bool:
    return _begins_table(start, _HEADERLESS)


def is_instance_table(start: bytes) -> bool:
    return _begins_table(start, Headerless(_COLUMNS, _is_instance_row))


def _begins_table(start: bytes, headerless: Headerless) -> bool:
    try:
        text = io.StringIO(start.decode(json.detect_encoding(start), errors="replace"), newline="")
        table_rows(text, _REQUIRED, _OPTIONAL, headerless)
    except InputError:
        return False
    return True


def import_alibaba(
    files: Sequence[File], findings: Findings, progress: Progress, window_s: Sequence[float]
) -> None:
    """Add the jobs. With a window, a first pass finds those that touch it, to keep only their rows."""
    wanted: set[str] | None = None
    if window_s:
        first_s, last_s = window_s
        wanted = {job for job, task in _tasks(files, progress) if first_s <= (task.start_s or 0) <= last_s}
        findings.notes.append("jobs with no stage that starts in the window are skipped, and not listed")
    tasks_by_job: dict[str, list[_Task]] = defaultdict(list)
    for job, task in _tasks(files, progress, lambda job: wanted is None or job in wanted):
        tasks_by_job[job].append(task)
    # Its stages are wide and long, so executors that wait for the next arrival would sit out much of a job.
    findings.cluster = {"reoffer": True}
    while tasks_by_job:
        name, tasks = tasks_by_job.popitem()
        try:
            findings.jobs.append(_job(name, tasks))
        except InputError as error:
            findings.left_out["its stages form a cycle" if "cycle" in str(error) else str(error)].append(name)


def _tasks(
    files: Sequence[File], progress: Progress, is_wanted: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[str, _Task]]:
    for file in files:
        with located(file), unpacked(file, progress, may_be_cut=False) as stream, decoded(stream) as text:
            for row in table_rows(lines_of(text), _REQUIRED, _OPTIONAL, _HEADERLESS):
                if is_wanted(job := one_spelling(row.cells["job_name"])):
                    yield job, _task(row)


def _task(row: Row) -> _Task:
    def number(column: str, whole: bool = True, unit_ms: int = 1) -> float | None:
        text = row.cells.get(column)
        return parse_number(column, text, whole=whole, unit_ms=unit_ms) if text else None

    with located(f"line {row.line}"):
        return _Task(
            row.cells["task_name"],
            row.cells["status"].lower() == "terminated",
            number("instance_num"),
            number("start_time", unit_ms=1000),
            number("end_time", unit_ms=1000),
            *(number(column, whole=False) for column in _OPTIONAL),
        )


def _job(name: str, tasks: list[_Task]) -> Job:
    if not all(task.terminated for task in tasks):
        raise InputError("a stage did not terminate")
    if not all(task.instances for task in tasks):
        raise InputError("a stage has no instance count")
    links = {task: _links(task.name) for task in tasks}  # Equal rows are one stage.
    tasks = sorted(links, key=lambda task: (links[task][0] or math.inf, task.name))
    starts_s, ends_s = [task.start_s or 0 for task in tasks], [task.end_s or 0 for task in tasks]
    if min(*starts_s, *ends_s) <= 0:
        raise InputError("a stage starts or ends outside the trace")
    if any(end < start for start, end in zip(starts_s, ends_s, strict=True)):
        raise InputError("a stage ends before it starts")
    numbers = [links[task][0] for task in tasks]
    index = {number: position for position, number in enumerate(numbers) if number is not None}
    if len(index) + numbers.count(None) < len(tasks):
        raise InputError("two stages have one number")

    stages = []
    for task, start_s, end_s in zip(tasks, starts_s, ends_s, strict=True):
        if not links[task][1] <= index.keys():
            raise InputError("a stage waits for one that is not in the file")
        parents = [index[number] for number in links[task][1]]
        # A stage's start is when it was registered. It runs once its parents have ended.
        running_s = end_s - max([start_s, *(ends_s[parent] for parent in parents)])
        stages.append(
            Stage(
                task.instances,  # type: ignore[arg-type]
                max(SHORTEST_STAGE_MS, 1000 * running_s),
                parents=parents,
                cpu=task.cpu / 100 if task.cpu and task.cpu > 0 else None,
                memory=task.memory if task.memory and 0 < task.memory <= 100 else None,
            )
        )
    arrival_ms = round(1000 * min(starts_s))
    return Job(name, stages, arrival_ms=arrival_ms, recorded_jct_ms=round(1000 * max(ends_s)) - arrival_ms)


def _links(task_name: str) -> tuple[int | None, set[int]]:
    """A stage's number and its parents': `M5_3_4` is 5, waiting for 3 and 4. Other names have neither."""
    if not (match := _NUMBERED_NAME.fullmatch(task_name)):
        return None, set()
    tokens = match[2].split("_")
    if len(task_name) == _CUT_NAME_LENGTH:  # The last number may have lost digits.
        tokens.pop()
    return int(match[1]), {int(token) for token in tokens if token.isdecimal()}
