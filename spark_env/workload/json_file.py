"""Reads and writes workload files (docs/formats.md)."""

import difflib
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from spark_env.errors import InputError, located, shown
from spark_env.text_files import check_format, read_json, with_plain_keys
from spark_env.workload.durations import Levels
from spark_env.workload.jobs import Job, Stage, Workload

FORMAT = 1
_JOB_TIMES = ("arrival_ms", "recorded_jct_ms")


def read_workload(path: str | Path) -> Workload:
    with located(path):
        document = read_json(Path(path))
        document = _members(document, required=(), optional=("format", "jobs", "cluster"))
        check_format(document, FORMAT)
        jobs = [_job(index, entry) for index, entry in enumerate(_list(document, "jobs"))]
        with located("cluster"):
            cluster = _members(document.get("cluster", {}), required=(), optional=Workload.CLUSTER_SETTINGS)
        return Workload(jobs, str(path), cluster)


def _job(index: int, entry: Any) -> Job:
    name = entry.get("name") if isinstance(entry, dict) else None
    with located(f"job {index if name is None else shown(name)}"):
        members = _members(entry, required=("name", "stages"), optional=_JOB_TIMES)
        members["stages"] = [_stage(number, stage) for number, stage in enumerate(_list(members, "stages"))]
        return Job(**members)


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
    yield f'{{"format": {FORMAT}, "cluster": {json.dumps(workload.cluster)}, "jobs": [\n'
    for position, job in enumerate(workload.jobs):
        times = {key: getattr(job, key) for key in _JOB_TIMES if getattr(job, key) is not None}
        entry = {"name": job.name, **times, "stages": [_stage_entry(stage) for stage in job.stages]}
        yield json.dumps(entry, separators=(",", ":")) + (
            ",\n" if position < len(workload.jobs) - 1 else "\n"
        )
    yield "]}\n"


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
