"""Writes the event log of a made-up Spark application that schedules in FIFO mode."""

import heapq
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_EPOCH_MS = 1_700_000_000_000
_SQL = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecution"


class MadeUpStage(NamedTuple):
    task_ms: Sequence[int]
    parents: Sequence[int] = ()
    """Their positions in its query."""


class MadeUpQuery(NamedTuple):
    arrival_ms: int
    stages: Sequence[MadeUpStage]
    planning_ms: int = 0
    """What the driver takes before the first stages."""
    description: str = "query"
    fails: bool = False


def write_event_log(
    path: Path, queries: Sequence[MadeUpQuery], executors: int, cores: int, application: str = "application_1"
) -> Path:
    events = itertools.chain(_cluster(application, executors, cores), _run(queries, executors, cores))
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(event) + "\n" for event in events)
    return path


def _event(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {"Event": f"SparkListener{kind}", **fields}


def _cluster(application: str, executors: int, cores: int) -> Iterator[dict[str, Any]]:
    yield _event("ApplicationStart", {"App ID": application})
    for number in range(executors):
        yield _event("ExecutorAdded", {"Executor ID": str(number), "Executor Info": {"Total Cores": cores}})


def _run(queries: Sequence[MadeUpQuery], executors: int, cores: int) -> Iterator[dict[str, Any]]:
    """The events of the queries. Each is one Spark job, so an earlier query's stages always go first."""
    first_ids = [0, *itertools.accumulate(len(query.stages) for query in queries)]
    unfinished = [[len(stage.task_ms) for stage in query.stages] for query in queries]
    free = [executor for executor in range(executors) for _ in range(cores)]
    pending: list[tuple[int, int, int]] = []
    # A query is planned, with stage -1, or a task ends.
    coming = sorted(
        (_EPOCH_MS + query.arrival_ms + query.planning_ms, number, -1, 0, 0)
        for number, query in enumerate(queries)
    )
    while coming:
        now_ms, number, ended, index, executor = heapq.heappop(coming)
        query, first_id, left = queries[number], first_ids[number], unfinished[number]
        if ended < 0:
            yield from _start(query, number, first_id)
        else:
            launch_ms = now_ms - query.stages[ended].task_ms[index]
            task = {"Index": index, "Executor ID": str(executor), "Launch Time": launch_ms}
            about = {"Task End Reason": {"Reason": "Success"}, "Task Info": task | {"Finish Time": now_ms}}
            yield _event("TaskEnd", {"Stage ID": first_id + ended, **about})
            free.append(executor)
            left[ended] -= 1
        if ended < 0 or not left[ended]:
            for position, stage in enumerate(query.stages):
                if ended in (stage.parents or [-1]) and not any(left[parent] for parent in stage.parents):
                    info = _stage_info(query, first_id, position) | {"Submission Time": now_ms}
                    yield _event("StageSubmitted", {"Stage Info": info})
                    for task_index in range(len(stage.task_ms)):
                        heapq.heappush(pending, (number, position, task_index))
            if not any(left):
                yield from _end(query, number, now_ms)
        while free and pending:
            number, position, index = heapq.heappop(pending)
            end_ms = now_ms + queries[number].stages[position].task_ms[index]
            heapq.heappush(coming, (end_ms, number, position, index, free.pop()))


def _stage_info(query: MadeUpQuery, first_id: int, position: int) -> dict[str, Any]:
    return {
        "Stage ID": first_id + position,
        "Stage Name": f"{query.description}:{position}",
        "Parent IDs": [first_id + parent for parent in query.stages[position].parents],
    }


def _start(query: MadeUpQuery, number: int, first_id: int) -> Iterator[dict[str, Any]]:
    arrival_ms = _EPOCH_MS + query.arrival_ms
    yield {
        "Event": f"{_SQL}Start",
        "executionId": number,
        "time": arrival_ms,
        "description": query.description,
    }
    infos = [_stage_info(query, first_id, position) for position in range(len(query.stages))]
    yield _event(
        "JobStart",
        {
            "Job ID": number,
            "Submission Time": arrival_ms,
            "Stage Infos": infos,
            "Stage IDs": [info["Stage ID"] for info in infos],
            "Properties": {"spark.sql.execution.id": str(number)},
        },
    )


def _end(query: MadeUpQuery, number: int, now_ms: int) -> Iterator[dict[str, Any]]:
    result = {"Result": "JobFailed" if query.fails else "JobSucceeded"}
    yield _event("JobEnd", {"Job ID": number, "Completion Time": now_ms, "Job Result": result})
    yield {"Event": f"{_SQL}End", "executionId": number, "time": now_ms}
