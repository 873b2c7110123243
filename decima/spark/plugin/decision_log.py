"""Writes a line for each plan, which says what was ranked first and why (docs/formats.md)."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from decima.spark.plugin.messages import News
from decima.spark.plugin.planning import Entry, Tracked
from decima.support.files import append
from decima.support.text import seconds
from spark_env.support.errors import InputError, located

FORMAT = 1
_START = b'{"written_by":"decima plug-in",'


def check_log(path: Path) -> None:
    """Several applications may add to one log, but to no other kind of file."""
    with located(path):
        if path.exists():
            with path.open("rb") as file:
                if file.read(len(_START)) not in (b"", _START):
                    raise InputError("is not a decision log, and would be added to; choose another file")
        elif not path.parent.is_dir():
            raise InputError("its folder does not exist")


class DecisionLog:
    def __init__(self, path: Path, application: str, scheduler: str, is_shadow: bool) -> None:
        self._path = path
        self._heading = {
            "format": FORMAT,
            "application": application,
            "scheduler": scheduler,
            "shadow": is_shadow,
        }

    def add(self, news: News, plan: Sequence[Entry], running: Mapping[str, Tracked], plan_ms: float) -> None:
        line = {
            **self._heading,
            "time_ms": news.now_ms,
            "plan_ms": round(plan_ms, 2),
            "lag_ms": round(1000 * time.time() - news.now_ms, 2),
            "slots": news.slots,
            "queries": len(running),
            "first": _first(plan[0], running) if plan else None,
            "plan": [[each.task_set.query, each.task_set.id, each.tasks] for each in plan],
            "overdue": news.overdue,
        }
        check_log(self._path)
        with located(self._path):
            append(self._path, _START + orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)[1:])


def _first(entry: Entry, running: Mapping[str, Tracked]) -> dict[str, Any]:
    expected_dag = running[entry.task_set.query].expected_dag
    work_ms = expected_dag.unstarted_work_ms
    rivals_ms = [
        each.expected_dag.unstarted_work_ms
        for each in running.values()
        if each.expected_dag.has_tasks_to_launch
    ]
    smaller = sum(each < work_ms for each in rivals_ms)
    place = f"The scheduler put it before {smaller} with less, of {len(rivals_ms) - 1} waiting beside it."
    if not smaller:
        place = "No other waiting query has less." if len(rivals_ms) > 1 else "No other query is waiting."
    source = (
        f"going by the earlier run {expected_dag.like}"
        if expected_dag.like
        else "guessed from its work so far"
    )
    return {
        "query": entry.task_set.query,
        "stage": entry.task_set.id,
        "tasks": entry.tasks,
        "work_left_s": round(work_ms / 1000, 3),
        "like": expected_dag.like,
        "why": f"It has {seconds(work_ms / 1000)} slot-seconds of work left, {source}. {place}",
    }
