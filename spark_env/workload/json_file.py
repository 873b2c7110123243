"""Reads workload files (docs/formats.md)."""

import difflib
from pathlib import Path
from typing import Any

from spark_env.errors import InputError, located, shown
from spark_env.text_files import check_format, read_json
from spark_env.workload.jobs import Job, Stage, Workload

FORMAT = 1
_STAGE_KEYS = ("tasks", "parents", "task_ms", "first_task_ms", "cold_task_ms", "nominal_task_ms", "name")


def read_workload(path: str | Path) -> Workload:
    with located(path):
        document = read_json(Path(path))
        check_format(document, FORMAT)
        return Workload(
            [_job(index, entry) for index, entry in enumerate(_list(document, "jobs"))], str(path)
        )


def _job(index: int, entry: Any) -> Job:
    name = entry.get("name") if isinstance(entry, dict) else None
    with located(f"job {index if name is None else shown(name)}"):
        stages = [_stage(number, stage) for number, stage in enumerate(_list(entry, "stages"))]
        return Job(_member(entry, "name"), stages)


def _stage(index: int, entry: Any) -> Stage:
    with located(f"stage {index}"):
        _member(entry, "tasks")
        for key in entry.keys() - _STAGE_KEYS:
            # Users may add keys of their own, but a misspelt one would silently change the result.
            for meant in difflib.get_close_matches(key.strip().lower(), _STAGE_KEYS, 1, cutoff=0.8):
                if meant not in entry:
                    raise InputError(f"unknown key {shown(key)}; did you mean {meant}?")
        return Stage(**{key: entry[key] for key in _STAGE_KEYS if key in entry})


def _member(entry: Any, key: str) -> Any:
    if not isinstance(entry, dict):
        raise InputError(f"expected an object, found {shown(entry)}")
    if key not in entry:
        raise InputError(f'"{key}" is missing')
    return entry[key]


def _list(entry: Any, key: str) -> list[Any]:
    members = _member(entry, key)
    if not isinstance(members, list):
        raise InputError(f'"{key}" must be a list, not {shown(members)}')
    return members
