"""Writes a line for each plan, which says what was ranked first and why (docs/reference/formats.md)."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson

from decima.spark.plugin.messages import DriverUpdate
from decima.spark.plugin.plan_maker import PlanEntry, TrackedQuery
from decima.support.files import append
from decima.support.our_files import check_log
from decima.support.text import seconds
from spark_env.support.errors import located

FORMAT = 1
_START = b'{"written_by":"decima plug-in",'


def check_decision_log(path: Path) -> None:
    check_log(path, _START, "decision log")


class DecisionLog:
    """Appends one application's plans to the log, which several may share."""

    def __init__(self, path: Path, application: str, scheduler: str, is_shadow: bool) -> None:
        self._path = path
        self._heading = {
            "format": FORMAT,
            "application": application,
            "scheduler": scheduler,
            "shadow": is_shadow,
        }

    def add(
        self,
        update: DriverUpdate,
        plan: Sequence[PlanEntry],
        running: Mapping[str, TrackedQuery],
        plan_ms: float,
    ) -> None:
        line = {
            **self._heading,
            "time_ms": update.now_ms,
            "plan_ms": round(plan_ms, 2),
            "lag_ms": round(1000 * time.time() - update.now_ms, 2),
            "slots": update.slots,
            "queries": len(running),
            "first": _explain_first(plan[0], running) if plan else None,
            "plan": [[entry.task_set.query, entry.task_set.id, entry.tasks] for entry in plan],
            "overdue": update.overdue,
        }
        check_decision_log(self._path)
        with located(self._path):
            append(self._path, _START + orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)[1:])


def _explain_first(entry: PlanEntry, running: Mapping[str, TrackedQuery]) -> dict[str, Any]:
    expected_dag = running[entry.task_set.query].expected_dag
    work_ms = expected_dag.unstarted_work_ms
    dags = [tracked.expected_dag for tracked in running.values()]
    rivals_ms = [dag.unstarted_work_ms for dag in dags if dag.has_tasks_to_launch]
    smaller = sum(rival_ms < work_ms for rival_ms in rivals_ms)
    place = f"The scheduler put it before {smaller} with less, of {len(rivals_ms) - 1} waiting beside it."
    if not smaller:
        place = "No other waiting query has less." if len(rivals_ms) > 1 else "No other query is waiting."
    earlier_run = expected_dag.earlier_run
    source = f"going by the earlier run {earlier_run}" if earlier_run else "guessed from its work so far"
    return {
        "query": entry.task_set.query,
        "stage": entry.task_set.id,
        "tasks": entry.tasks,
        "work_left_s": round(work_ms / 1000, 3),
        "like": earlier_run,
        "why": f"It has {seconds(work_ms / 1000)} slot-seconds of work left, {source}. {place}",
    }
