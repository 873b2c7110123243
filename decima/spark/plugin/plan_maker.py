"""Keeps up with a driver's updates, and asks the scheduler for plans."""

import math
from collections import deque
from itertools import count
from typing import NamedTuple

from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import Scheme
from decima.spark.plugin.earlier_runs import runs_by_fingerprint
from decima.spark.plugin.live_schedulers import LiveScheduler, live_scheduler
from decima.spark.plugin.live_view import PackedQuery, answer_offer, opened_plan, packed
from decima.spark.plugin.messages import DriverUpdate, TaskSetStatus
from decima.spark.plugin.queries import ExpectedDag, LiveQuery
from spark_env.simulator.catalogue import time_unit_of
from spark_env.simulator.spark.packing import as_task_sets
from spark_env.view.layout import NONE, Answer, read_only
from spark_env.workload.fingerprints import fingerprint_of
from spark_env.workload.jobs import Workload

_REMEMBERED_QUERIES = 100
"""The policy judges the load by recent arrivals, and gives those before these under 1% of the weight."""
_FIRST_GUESS_MS, _FADING = 1000.0, 0.9


class TrackedQuery(NamedTuple):
    """A query, with its expected DAG and its part of the view as of its last change."""

    query: LiveQuery
    expected_dag: ExpectedDag
    packed: PackedQuery


class PlanEntry(NamedTuple):
    """One place in a plan."""

    task_set: TaskSetStatus
    tasks: int


class PlanMaker:
    """Holds the driver's running and recent queries, and shows them to one scheduler."""

    def __init__(self, scheme: Scheme, workload: Workload | None) -> None:
        self._scheduler = live_scheduler(scheme)
        self._runs = runs_by_fingerprint(workload.jobs) if workload else {}
        self._time_unit_ms = (
            time_unit_of([as_task_sets(job).work_ms for job in workload.jobs]) if workload else None
        )
        self.running: dict[str, TrackedQuery] = {}
        self._finished: deque[TrackedQuery] = deque(maxlen=_REMEMBERED_QUERIES)
        self._numbers, self._decisions, self._last_arrival_ms = count(), 0, 0
        self._first_ms: int | None = None
        self._usual_task_ms = self._guessed_task_ms = _FIRST_GUESS_MS
        self._recent_task_sets = 0.0
        # A user's class may keep state, so it must not see made-up queries.
        _warm_up(
            (lambda *_: lambda: Answer(NONE, 1)) if isinstance(scheme, PythonScheme) else self._scheduler
        )

    def apply(self, update: DriverUpdate) -> None:
        """Bring the queries up to date, and work out the expected DAG of each that has changed."""
        changed: dict[str, LiveQuery] = {}
        for task_set in update.task_sets:
            if task_set.query not in changed:
                changed[task_set.query] = self._query_of(task_set)
            launch_ms = self._since_start(task_set.last_launch_ms)
            changed[task_set.query].record(task_set._replace(last_launch_ms=launch_ms))
            self._update_usual_task_time(task_set)
        if not 0.5 < self._guessed_task_ms / self._usual_task_ms < 2:
            # All guesses must rest on one figure, or they could not be compared.
            self._guessed_task_ms = self._usual_task_ms
            changed = {name: tracked.query for name, tracked in self.running.items()} | changed
        for name in (update.sql_plans.keys() | update.ended) & self.running.keys():
            changed[name] = self.running[name].query
        for name, query in changed.items():
            if name in update.sql_plans:
                query.recognise(self._runs.get(fingerprint_of(update.sql_plans[name]), ()))
            query.has_ended = name in update.ended and query.is_idle
            expected_dag = query.expected_dag(self._guessed_task_ms)
            self.running[name] = TrackedQuery(query, expected_dag, packed(expected_dag, query.arrival_ms))
            if query.has_ended:
                self._finished.append(self.running.pop(name))

    def plan(self, update: DriverUpdate) -> list[PlanEntry]:
        """Ask the scheduler for a plan. The update must have been applied."""
        if not self.running:
            return []
        queries = sorted([*self._finished, *self.running.values()], key=lambda tracked: tracked.query.number)
        now_ms = max(self._since_start(update.now_ms), queries[-1].query.arrival_ms)
        time_unit_ms = self._time_unit_ms or time_unit_of([tracked.packed.work_ms for tracked in queries])
        entries, self._decisions = _plan(
            self._scheduler, queries, update.slots, now_ms, time_unit_ms, self._decisions
        )
        return entries

    def _query_of(self, task_set: TaskSetStatus) -> LiveQuery:
        if task_set.query in self.running:
            return self.running[task_set.query].query
        if self._first_ms is None:
            self._first_ms = task_set.submitted_ms
        # The machine's clock may be set back, and a view's arrivals must be in order.
        self._last_arrival_ms = max(self._last_arrival_ms, self._since_start(task_set.submitted_ms))
        return LiveQuery(task_set.query, next(self._numbers), self._last_arrival_ms)

    def _since_start(self, time_ms: int) -> int:
        return max(0, time_ms - (self._first_ms or 0))

    def _update_usual_task_time(self, task_set: TaskSetStatus) -> None:
        """Add an ended task set to the geometric mean of task times, in which the latest count for most."""
        if task_set.is_over and task_set.ended:
            self._recent_task_sets = _FADING * self._recent_task_sets + 1
            ratio = max(1.0, task_set.ended_ms / task_set.ended) / self._usual_task_ms
            self._usual_task_ms *= math.pow(ratio, 1 / self._recent_task_sets)


def _plan(
    scheduler: LiveScheduler,
    queries: list[TrackedQuery],
    slots: int,
    now_ms: int,
    time_unit_ms: float,
    decisions: int,
) -> tuple[list[PlanEntry], int]:
    """The scheduler's plan for these queries, and the count of its decisions so far."""
    planning = opened_plan([tracked.packed for tracked in queries], slots, now_ms, time_unit_ms, decisions)
    view = planning.visible
    decide = scheduler(read_only(view), [tracked.query for tracked in queries])
    while view.state["offer"] > 0 and view.state["candidates"] > 0:
        answer_offer(planning, *map(int, decide()))
    rows = planning.plan[: planning.spark["planned_sets"]]
    job_ids = view.stages["job"][rows]
    places = zip(job_ids.tolist(), (rows - view.jobs["first_stage"][job_ids]).tolist(), strict=True)
    task_sets = [queries[job_id].expected_dag.stages[stage].task_set for job_id, stage in places]
    counts = planning.task_sets["planned_tasks"][rows].tolist()
    entries = [PlanEntry(status, tasks) for status, tasks in zip(task_sets, counts, strict=True) if status]
    return entries, int(view.state["decisions"])


def _warm_up(scheduler: LiveScheduler) -> None:
    """Compile the kernels, or load them from the cache, before a real query can be kept waiting."""
    query = LiveQuery("warm-up", 0, 0)
    query.record(TaskSetStatus(query.name, "0.0", submitted_ms=0, tasks=1))
    expected_dag = query.expected_dag(_FIRST_GUESS_MS)
    _plan(scheduler, [TrackedQuery(query, expected_dag, packed(expected_dag, 0))], 1, 0, _FIRST_GUESS_MS, 0)
