"""A schedule in Chrome's Trace Event Format, which Perfetto opens.

Slices of one track may not overlap. So each executor has a track of tasks, and each stage a track of its own.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from spark_env.jit import Record, Records
from spark_env.simulator.drivers import DriverEpisode
from spark_env.simulator.episode import Episode
from spark_env.simulator.state import AnySimulation
from spark_env.workload.jobs import Workload

_EXECUTORS_PID, _FIRST_JOB_PID = 1, 2
_US_IN_MS = 1000


def trace_events(
    played: Sequence[tuple[DriverEpisode, AnySimulation]], episode: Episode, workload: Workload
) -> Iterator[dict[str, Any]]:
    """The events of each driver's finished simulation, which recorded its tasks."""
    # Perfetto takes a process's id for that of its main thread, and no two threads may share one.
    first_tid, first_executor = _FIRST_JOB_PID + len(episode.arrivals.time_ms), 0
    yield from _named("process", "Executors", _EXECUTORS_PID)
    for driver, sim in played:
        view, spans = sim.visible, sim.spans[: sim.engine["spans"]]
        for executor in np.unique(spans["executor"]).tolist():
            name = f"executor {first_executor + executor}"
            yield from _named("thread", name, _EXECUTORS_PID, first_tid + executor)
        spans = spans[np.argsort(spans["row"], kind="stable")]
        by_row = np.split(spans, np.searchsorted(spans["row"], np.arange(1, len(view.stages))))
        for job_id, job in enumerate(view.jobs):
            number = int(driver.positions[job["position"]])
            source, pid = workload.jobs[episode.arrivals.job_in_workload[number]], _FIRST_JOB_PID + number
            title, names = f"job {number} ({source.name})", [stage.name for stage in source.stages]
            yield from _named("process", title, pid)
            tid = first_tid + len(sim.executors) + job_id + int(job["first_stage"])
            yield from _job_events(job, title, (pid, tid), first_tid, by_row, names)
        first_tid += len(sim.executors) + len(view.jobs) + len(view.stages)
        first_executor += len(sim.executors)


def _job_events(
    job: Record,
    title: str,
    job_track: tuple[int, int],
    first_tid: int,
    by_row: list[Records],
    names: list[str | None],
) -> Iterator[dict[str, Any]]:
    pid, tid = job_track
    yield from _named("thread", "whole job", pid, tid)
    job_attributes = {name: float(job[name]) for name in ("weight", "deadline_ms") if np.isfinite(job[name])}
    yield _slice(
        title, "job", (pid, tid), int(job["arrival_ms"]), int(job["completion_ms"]), **job_attributes
    )
    for stage, tasks in enumerate(by_row[job["first_stage"] : job["end_stage"]]):
        name = f"stage {stage}" + (f" ({names[stage]})" if stage < len(names) and names[stage] else "")
        track = (pid, tid + 1 + stage)
        if len(tasks):
            yield from _named("thread", name, *track)
            yield _slice(name, "stage", track, int(tasks["start_ms"].min()), int(tasks["end_ms"].max()))
        for executor, start_ms, end_ms in tasks[["executor", "start_ms", "end_ms"]].tolist():
            yield _slice(f"{title} {name}", "task", (_EXECUTORS_PID, first_tid + executor), start_ms, end_ms)


def _slice(
    name: str, category: str, track: tuple[int, int], start_ms: int, end_ms: int, **args: float
) -> dict[str, Any]:
    times = {"ts": start_ms * _US_IN_MS, "dur": (end_ms - start_ms) * _US_IN_MS}
    event = {"name": name, "cat": category, "ph": "X", "pid": track[0], "tid": track[1], **times}
    return event | {"args": args} if args else event


def _named(kind: str, name: str, pid: int, tid: int = 0) -> Iterator[dict[str, Any]]:
    track = {"ph": "M", "pid": pid, "tid": tid}
    yield {"name": f"{kind}_name", **track, "args": {"name": name}}
    yield {"name": f"{kind}_sort_index", **track, "args": {"sort_index": tid or pid}}
