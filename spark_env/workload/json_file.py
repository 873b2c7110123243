"""Reads and writes workload files (docs/formats.md)."""

import dataclasses
import difflib
import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from spark_env.support.errors import InputError, located, shown
from spark_env.support.settings import whole_number
from spark_env.support.text_files import check_format, read_json, with_plain_keys
from spark_env.workload.durations import Levels
from spark_env.workload.job_attributes import AttributeReader
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.recording import RecordedApplication, RecordedQuery, TaskSet

FORMAT = 2
_FORMAT_WITHOUT_SPARK = 1
_JOB_TIMES = ("arrival_ms", "recorded_jct_ms")


def read_workload(path: str | Path) -> Workload:
    with located(path):
        whole = read_json(Path(path))
        document = _members(whole, required=(), optional=("format", "jobs", "cluster"))
        check_format(document, FORMAT)
        # In format 1, users may have given keys of their own the names that came later.
        applications = _applications(whole) if document.get("format") == FORMAT else None
        job_attributes = AttributeReader(path)
        jobs = [
            _job(index, entry, applications, job_attributes)
            for index, entry in enumerate(_list(document, "jobs"))
        ]
        job_attributes.note_faults()
        with located("cluster"):
            cluster = _members(document.get("cluster", {}), required=(), optional=Workload.CLUSTER_SETTINGS)
        return Workload(jobs, str(path), cluster)


def _applications(document: Any) -> list[RecordedApplication]:
    members = _members(document, required=(), optional=("applications",)) or {"applications": []}
    applications = []
    for index, entry in enumerate(_list(members, "applications")):
        with located(f"application {index}"):
            fields = _members(entry, ("name", "slots"), _field_names(RecordedApplication))
            applications.append(RecordedApplication(**fields))
    return applications


def _job(
    index: int,
    entry: Any,
    applications: Sequence[RecordedApplication] | None,
    job_attributes: AttributeReader,
) -> Job:
    name = entry.get("name") if isinstance(entry, dict) else None
    with located(place := f"job {index if name is None else shown(name)}"):
        members = _members(entry, ("name", "stages"), [*_JOB_TIMES, *["spark"] * (applications is not None)])
        members["stages"] = [_stage(number, stage) for number, stage in enumerate(_list(members, "stages"))]
        if members.get("spark") is not None:
            with located("spark"):
                members["spark"] = _query(members["spark"], applications or ())
        members.update(job_attributes.read(place, entry.items()))
        return Job(**members)


def _query(entry: Any, applications: Sequence[RecordedApplication]) -> RecordedQuery:
    members = _members(entry, ("application", "task_sets"), _field_names(RecordedQuery))
    if not applications:
        raise InputError('it names an application, but the file has no "applications"')
    index = whole_number("application", members["application"], 0, len(applications) - 1)
    task_sets = []
    for number, each in enumerate(_list(members, "task_sets")):
        with located(f"task set {number}"):
            task_sets.append(TaskSet(**_members(each, ("task_ms",), _field_names(TaskSet))))
    members["application"], members["task_sets"] = applications[index], task_sets
    return RecordedQuery(**members)


def _field_names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def _stage(index: int, entry: Any) -> Stage:
    with located(f"stage {index}"):
        return Stage(**_members(entry, required=("tasks",), optional=Stage.ATTRIBUTES))


def _members(entry: Any, required: Collection[str], optional: Collection[str]) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise InputError(f"expected an object, found {shown(entry)}")
    known = {*required, *optional}
    if not entry.keys() <= known:
        entry = with_plain_keys(entry)
        for key in entry.keys() - known:
            # Users may add keys of their own, but a misspelt one would silently change the result.
            for meant in difflib.get_close_matches(key, known, 1, cutoff=0.8):
                if meant not in entry:
                    raise InputError(f"unknown key {shown(key)}; did you mean {meant}?")
    for key in required:
        if key not in entry:
            raise InputError(f'"{key}" is missing')
    return {key: value for key, value in entry.items() if key in known}


def _list(members: dict[str, Any], key: str) -> list[Any]:
    if not isinstance(members.get(key), list):
        raise InputError(f'"{key}" must be a list, not {shown(members.get(key))}')
    return members[key]


def workload_text(workload: Workload) -> Iterator[str]:
    """The file's content, a job to a line."""
    applications = {each: index for index, each in enumerate(workload.applications)}
    # A file that needs nothing of the later format stays readable by the first release.
    yield f'{{"format": {FORMAT if applications else _FORMAT_WITHOUT_SPARK}, '
    yield f'"cluster": {json.dumps(workload.cluster)}, '
    if applications:
        yield '"applications": [\n' + ",\n".join(json.dumps(vars(each)) for each in applications) + "\n], "
    yield '"jobs": [\n'
    for position, job in enumerate(workload.jobs):
        times = {key: getattr(job, key) for key in _JOB_TIMES if getattr(job, key) is not None}
        entry = {
            "name": job.name,
            **times,
            **job.job_attributes,
            "stages": [_stage_entry(stage) for stage in job.stages],
        }
        if job.spark:
            entry["spark"] = vars(job.spark) | {
                "application": applications[job.spark.application],
                "task_sets": list(map(_task_set_entry, job.spark.task_sets)),
            }
        yield json.dumps(entry, separators=(",", ":")) + (
            ",\n" if position < len(workload.jobs) - 1 else "\n"
        )
    yield "]}\n"


def _task_set_entry(task_set: TaskSet) -> dict[str, Any]:
    pause_ms = task_set.pause_ms.tolist() if task_set.pause_ms.any() else []
    return vars(task_set) | {"task_ms": task_set.task_ms.tolist(), "pause_ms": pause_ms}


def _stage_entry(stage: Stage) -> dict[str, Any]:
    return {
        key: _duration(value) if isinstance(value, dict) else value
        for key, value in stage.attributes().items()
    }


def _duration(levels: Levels) -> Any:
    return (
        levels[1].tolist()
        if list(levels) == [1]
        else {level: each.tolist() for level, each in levels.items()}
    )
