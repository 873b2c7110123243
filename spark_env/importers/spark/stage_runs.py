"""Sums up each stage's successful tasks, counting a task once however often it ran."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from spark_env.importers.spark.application import Application
from spark_env.importers.spark.records import TaskAttempt


class StageRun(NamedTuple):
    """The successful tasks of one stage."""

    samples: tuple[list[int], ...]
    """Their durations, by the kind of start: cold, first or steady."""
    start_ms: int
    end_ms: int
    attempts: set[int]
    """The stage's attempts that they ran in."""

    @property
    def tasks(self) -> int:
        return sum(map(len, self.samples))


def stage_runs(application: Application, tasks: Sequence[TaskAttempt]) -> dict[int, StageRun]:
    """The run of each stage in which a task succeeded, by the stage's id."""
    first_successes: dict[int, dict[object, TaskAttempt]] = defaultdict(dict)
    for task in sorted((task for task in tasks if task.succeeded), key=lambda task: task.finish_ms):
        # A retried stage numbers its tasks afresh, so only a partition names a task across attempts.
        name = task.partition if task.partition >= 0 else (task.stage_attempt, task.index)
        found, most = first_successes[task.stage], application.stages[task.stage].first_attempt_tasks
        if task.partition >= 0 or task.stage_attempt == 0 or most is None or len(found) < most:
            found.setdefault(name, task)
    return {stage: run_of(list(found.values())) for stage, found in first_successes.items() if found}


def run_of(tasks: list[TaskAttempt]) -> StageRun:
    tasks.sort(key=lambda task: task.launch_ms)
    samples: tuple[list[int], ...] = ([], [], [])
    for task in tasks:
        samples[task.kind].append(task.finish_ms - task.launch_ms)
    end_ms = max(task.finish_ms for task in tasks)
    return StageRun(samples, tasks[0].launch_ms, end_ms, {task.stage_attempt for task in tasks})
