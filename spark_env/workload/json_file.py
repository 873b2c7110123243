"""Reads and writes workload files (docs/reference/formats.md)."""

import dataclasses
import difflib
import json
from collections.abc import Collection, Iterator
from itertools import starmap
from pathlib import Path
from typing import Any

from spark_env.cluster.settings import CLASS_SETTINGS
from spark_env.support.errors import InputError, located, shown
from spark_env.support.settings import whole_number
from spark_env.support.text_files import check_format, read_json, with_plain_keys
from spark_env.workload.durations import Levels
from spark_env.workload.job_attributes import AttributeReader
from spark_env.workload.jobs import JOB_TIMES, Job, Stage, Workload
from spark_env.workload.recording import RecordedApplication, RecordedQuery, TaskSet

FORMAT = 3
_FIRST_FORMAT_WITH_RECORDINGS = 2
"""In an earlier file, `applications` and `spark` can only be keys of the user's."""
_FIRST_FORMAT_WITH_CLASSES = 3
"""The same holds for `learn_obj`, and for the cluster's executor classes."""


def read_workload(path: str | Path) -> Workload:
    with located(path):
        return _Reader(path).workload(read_json(Path(path)))


class _Reader:
    """Turns one file's JSON into a workload, and notes what it could not use."""

    def __init__(self, path: str | Path) -> None:
        self._origin = str(path)
        self._attributes = AttributeReader(path)
        self._has_recordings = False
        self._applications: list[RecordedApplication] = []

    def workload(self, document: Any) -> Workload:
        keys = ["format", "jobs", "cluster"]
        check_format(head := _split(document, (), keys)[0], FORMAT)
        self._has_recordings = head["format"] >= _FIRST_FORMAT_WITH_RECORDINGS
        if self._has_recordings:
            keys.append("applications")
        cluster_keys = list(Workload.CLUSTER_SETTINGS)
        if head["format"] >= _FIRST_FORMAT_WITH_CLASSES:
            keys.append("learn_obj")
        else:
            cluster_keys = [key for key in cluster_keys if key not in CLASS_SETTINGS]
        members = self._members(document, "at the top level", (), keys)
        members.setdefault("applications", [])
        self._applications = list(starmap(self._application, enumerate(_list(members, "applications"))))
        jobs = list(starmap(self._job, enumerate(_list(members, "jobs"))))
        with located("cluster"):
            cluster = self._members(members.get("cluster", {}), "in cluster", (), cluster_keys)
        workload = Workload(jobs, self._origin, cluster, members.get("learn_obj"))
        self._attributes.note()
        return workload

    def _application(self, index: int, entry: Any) -> RecordedApplication:
        with located(f"application {index}"):
            keys = _field_names(RecordedApplication)
            return RecordedApplication(**self._members(entry, "in an application", ("name", "slots"), keys))

    def _job(self, index: int, entry: Any) -> Job:
        name = entry.get("name") if isinstance(entry, dict) else None
        with located(place := f"job {index if name is None else shown(name)}"):
            optional = (*JOB_TIMES, "spark") if self._has_recordings else JOB_TIMES
            members, others = _split(entry, ("name", "stages"), optional)
            attributes, faults = self._attributes.read(place, others.items(), "in a job")
            members["stages"] = list(starmap(self._stage, enumerate(_list(members, "stages"))))
            if members.get("spark") is not None:
                with located("spark"):
                    members["spark"] = self._query(members["spark"])
            job = Job(**members | attributes)
            job.attribute_faults = faults
            return job

    def _stage(self, index: int, entry: Any) -> Stage:
        with located(f"stage {index}"):
            return Stage(**self._members(entry, "in a stage", ("tasks",), Stage.ATTRIBUTES))

    def _query(self, entry: Any) -> RecordedQuery:
        members = self._members(entry, "in spark", ("application", "task_sets"), _field_names(RecordedQuery))
        if not self._applications:
            raise InputError('it names an application, but the file has no "applications"')
        index = whole_number("application", members["application"], 0, len(self._applications) - 1)
        members["application"] = self._applications[index]
        members["task_sets"] = list(starmap(self._task_set, enumerate(_list(members, "task_sets"))))
        return RecordedQuery(**members)

    def _task_set(self, index: int, entry: Any) -> TaskSet:
        with located(f"task set {index}"):
            return TaskSet(**self._members(entry, "in a task set", ("task_ms",), _field_names(TaskSet)))

    def _members(
        self, entry: Any, where: str, required: Collection[str], optional: Collection[str]
    ) -> dict[str, Any]:
        members, others = _split(entry, required, optional)
        self._attributes.pass_over(others, where)
        return members


def _split(
    entry: Any, required: Collection[str], optional: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """An object's known members, and its others."""
    if not isinstance(entry, dict):
        raise InputError(f"expected an object, found {shown(entry)}")
    known = {*required, *optional}
    if not entry.keys() <= known:
        entry = with_plain_keys(entry)
    others = {key: value for key, value in entry.items() if key not in known}
    for key in others:
        # Users may add keys, but a misspelt one would change the result.
        for meant in difflib.get_close_matches(key, known, 1, cutoff=0.8):
            if meant not in entry:
                raise InputError(f"unknown key {shown(key)}; did you mean {meant}?")
    for key in required:
        if key not in entry:
            raise InputError(f'"{key}" is missing')
    return {key: value for key, value in entry.items() if key in known}, others


def _field_names(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def _list(members: dict[str, Any], key: str) -> list[Any]:
    if not isinstance(members.get(key), list):
        raise InputError(f'"{key}" must be a list, not {shown(members.get(key))}')
    return members[key]


def workload_text(workload: Workload) -> Iterator[str]:
    """The file's content, a job to a line."""
    applications = {application: index for index, application in enumerate(workload.applications)}
    yield f'{{"format": {FORMAT}, "cluster": {json.dumps(workload.cluster)}, '
    if workload.learn_obj is not None:
        yield f'"learn_obj": {json.dumps(workload.learn_obj)}, '
    if applications:
        yield '"applications": [\n' + ",\n".join(map(json.dumps, map(vars, applications))) + "\n], "
    yield '"jobs": [\n'
    for position, job in enumerate(workload.jobs):
        times = {key: getattr(job, key) for key in JOB_TIMES if getattr(job, key) is not None}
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
        yield json.dumps(entry, separators=(",", ":"))
        yield ",\n" if position < len(workload.jobs) - 1 else "\n"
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
    by_level = {level: samples.tolist() for level, samples in levels.items()}
    return by_level[1] if list(by_level) == [1] else by_level
