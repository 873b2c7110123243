"""Keeps up with a driver's updates, and asks the scheduler for plans."""

from collections import deque
from itertools import count
from operator import attrgetter
from typing import TypeAlias

from decima.schedulers.python_scheme import PythonScheme
from decima.schedulers.schemes import Scheme
from decima.spark.plugin.live_schedulers import LiveScheduler, live_scheduler
from decima.spark.plugin.live_view import PackedQuery, answer_offer, opened_plan, packed
from decima.spark.plugin.messages import DriverUpdate, ExpectedQuery, ExpectedStage
from spark_env.view.layout import NONE, Answer, read_only

Plan: TypeAlias = list[tuple[str, int]]
"""Task sets' ids, each with how many of its tasks are wanted running."""

_REMEMBERED_QUERIES = 100
"""The policy judges the load by recent arrivals, and gives those before these under 1% of the weight."""


class PlanMaker:
    """Holds the driver's running and recent queries, and shows them to one scheduler."""

    def __init__(self, scheme: Scheme) -> None:
        self._scheduler = live_scheduler(scheme)
        self._running: dict[str, PackedQuery] = {}
        self._finished: deque[PackedQuery] = deque(maxlen=_REMEMBERED_QUERIES)
        self._numbers, self._decisions, self._last_arrival_ms = count(), 0, 0
        self._first_ms: int | None = None
        # A user's class may keep state, so it must not see made-up queries.
        _warm_up(
            (lambda *_: lambda: Answer(NONE, 1)) if isinstance(scheme, PythonScheme) else self._scheduler
        )

    def apply(self, update: DriverUpdate) -> None:
        for query in update.changed:
            self._running[query.name] = self._packed(query)
        for name in self._running.keys() - update.running:
            # The driver may have left out a query's end, as when the plug-in was off.
            if (ended := self._running.pop(name)).has_finished:
                self._finished.append(ended)

    def plan(self, update: DriverUpdate) -> Plan:
        """Ask the scheduler for a plan. The update must have been applied."""
        if not self._running:
            return []
        queries = sorted([*self._finished, *self._running.values()], key=attrgetter("number"))
        now_ms = max(update.now_ms - (self._first_ms or 0), self._last_arrival_ms)
        plan, self._decisions = _plan(self._scheduler, queries, update.slots, now_ms, self._decisions)
        return plan

    def _packed(self, query: ExpectedQuery) -> PackedQuery:
        if self._first_ms is None:
            self._first_ms = query.arrival_ms
        if earlier := self._running.get(query.name):
            return packed(query, earlier.number, earlier.arrival_ms, self._first_ms)
        # The machine's clock may be set back, and a view's arrivals must be in order.
        self._last_arrival_ms = max(self._last_arrival_ms, query.arrival_ms - self._first_ms)
        return packed(query, next(self._numbers), self._last_arrival_ms, self._first_ms)


def _plan(
    scheduler: LiveScheduler, queries: list[PackedQuery], slots: int, now_ms: int, decisions: int
) -> tuple[Plan, int]:
    """The scheduler's plan for these queries, and the count of its decisions so far."""
    planning = opened_plan(queries, slots, now_ms, decisions)
    view = planning.visible
    decide = scheduler(read_only(view), queries)
    while view.state["offer"] > 0 and view.state["candidates"] > 0:
        answer_offer(planning, *map(int, decide()))
    rows = planning.plan[: planning.spark["planned_sets"]]
    job_ids = view.stages["job"][rows]
    places = zip(job_ids.tolist(), (rows - view.jobs["first_stage"][job_ids]).tolist(), strict=True)
    task_sets = [queries[job_id].task_sets[stage] for job_id, stage in places]
    counts = planning.task_sets["planned_tasks"][rows].tolist()
    plan = [(task_set, tasks) for task_set, tasks in zip(task_sets, counts, strict=True) if task_set]
    return plan, int(view.state["decisions"])


def _warm_up(scheduler: LiveScheduler) -> None:
    """Compile the kernels, or load them from the cache, before a real query can be kept waiting."""
    query = ExpectedQuery("warm-up", 0, [ExpectedStage(1, 1000.0, task_set="0.0")], [0])
    _plan(scheduler, [packed(query, 0, 0, 0)], slots=1, now_ms=0, decisions=0)
