"""Reads scientific workflows in WfCommons' WfFormat. A file is one job, and each of its tasks a stage."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from spark_env.importers.findings import Findings
from spark_env.importers.storage.files import File
from spark_env.importers.storage.streams import Progress, unpacked
from spark_env.support.errors import InputError, located, shown
from spark_env.support.limits import MAX_DURATION_MS
from spark_env.support.settings import is_number
from spark_env.support.text_files import one_spelling, parse_json, with_plain_keys
from spark_env.workload.jobs import Job, Stage

_MOST_BYTES = 2**30
_START = re.compile(r'\s*\{.*"\s*(schema_?version|workflow)\s*"\s*:', re.DOTALL | re.IGNORECASE)
_SUFFIXES = re.compile(r"(\.(json|gz|zstd?|lz4|snappy))+$", re.IGNORECASE)


def is_workflow(start: bytes) -> bool:
    return bool(_START.match(start.decode(json.detect_encoding(start), errors="ignore")))


def import_workflows(files: Sequence[File], findings: Findings, progress: Progress, keep_names: bool) -> None:
    """Add a job for each workflow. Files of one name and one content, packed or not, are one workflow."""
    # A workflow is deep, so executors that wait for the next arrival would sit out most of it.
    findings.cluster = {"reoffer": True}
    uses: Counter[str] = Counter()
    seen: set[tuple[str, bytes]] = set()
    for file in files:
        name = one_spelling(_SUFFIXES.sub("", file.name).strip()) or "workflow"
        try:
            with located(file), unpacked(file, progress, may_be_cut=False) as stream:
                if len(content := stream.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                    raise InputError(f"larger than the limit of {_MOST_BYTES >> 30} GB")
                if (name_and_digest := (name, hashlib.sha256(content).digest())) in seen:
                    findings.left_out["another copy of a workflow"].append(str(file))
                    continue
                stages = _stages(_tasks(parse_json(content)), keep_names)
                findings.jobs.append(Job(_unused_name(name, uses), stages))
                seen.add(name_and_digest)
        except InputError as error:
            if len(files) == 1:
                raise
            findings.left_out["could not be read"].append(str(error))


def _unused_name(name: str, uses: Counter[str]) -> str:
    uses[name] += 1
    return name if uses[name] == 1 else _unused_name(f"{name} ({uses[name]})", uses)


def _tasks(document: Any) -> dict[str, dict[str, Any]]:
    """The tasks by id. From version 1.5 on, a task's place in the DAG and its run are listed apart."""
    workflow = _object(_object(document).get("workflow"), "workflow")
    if "specification" not in workflow:
        return _by_id(workflow.get("tasks", workflow.get("jobs")), "name")
    tasks = _by_id(_object(workflow["specification"], "specification").get("tasks"), "id")
    if "execution" not in workflow:
        raise InputError('it has no "execution", and so no run times')
    runs = _by_id(_object(workflow["execution"], "execution").get("tasks"), "id")
    if unplaced := runs.keys() - tasks.keys():
        raise InputError(f'task {shown(min(unplaced))} is in "execution", but not in "specification"')
    return {task_id: runs.get(task_id, {}) | task for task_id, task in tasks.items()}


def _object(value: Any, name: str = "the file") -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be an object, not {shown(value)}")
    return with_plain_keys(value)


def _by_id(entries: Any, key: str) -> dict[str, dict[str, Any]]:
    if not isinstance(entries, list):
        raise InputError(f"tasks must be a list, not {shown(entries)}")
    tasks: dict[str, dict[str, Any]] = {}
    for task in (_object(entry, "a task") for entry in entries):
        if not isinstance(task_id := task.get(key), str):
            raise InputError(f"a task's {key} must be text, not {shown(task_id)}")
        if tasks.setdefault(task_id, task) is not task:
            raise InputError(f"two tasks have the {key} {shown(task_id)}")
    return tasks


def _stages(tasks: dict[str, dict[str, Any]], keep_names: bool) -> list[Stage]:
    index = {task_id: position for position, task_id in enumerate(tasks)}
    parents: list[list[int]] = [[] for _ in tasks]
    times_ms = []
    for task_id, task in tasks.items():
        with located(f"task {shown(task_id)}"):
            parents[index[task_id]] += _named(task, "parents", index)
            for child in _named(task, "children", index):
                parents[child].append(index[task_id])
            times_ms.append(_run_time_ms(task))
    return [
        Stage(1, time_ms, parents=its_parents, name=task_id.strip() or None if keep_names else None)
        for task_id, time_ms, its_parents in zip(tasks, times_ms, parents, strict=True)
    ]


def _named(task: dict[str, Any], key: str, index: dict[str, int]) -> list[int]:
    if not isinstance(names := task.get(key) or [], list):
        raise InputError(f"{key} must be a list, not {shown(names)}")
    for name in names:
        if not isinstance(name, str) or name not in index:
            raise InputError(f"{shown(name)}, one of its {key}, is not a task")
    return [index[name] for name in names]


def _run_time_ms(task: dict[str, Any]) -> float:
    seconds: Any = task.get("runtimeinseconds", task.get("runtime"))
    if not (is_number(seconds) and 0 <= 1000 * seconds <= MAX_DURATION_MS):
        raise InputError(
            f"runtimeInSeconds must be from 0 to {MAX_DURATION_MS // 1000:,}, not {shown(seconds)}"
        )
    return 1000 * seconds
