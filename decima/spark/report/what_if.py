"""Simulates a group of applications under another scheduler or on other executors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from decima.schedulers.schemes import Scheme
from decima.schedulers.settings import LEARNED, SPARK_FAIR, SPARK_POOLS
from decima.spark.report.applications import SPARK_FIFO, SRPT, LoggedApplication, LoggedQuery
from decima.spark.report.limits import fewest_slots
from decima.spark.report.target import MEAN, P95, TOTAL, Target, Times
from decima.spark.report.wording import ratio
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.scenario import Scenario
from spark_env.support.limits import MAX_EXECUTORS
from spark_env.workload.recording import FIFO

OURS = (SRPT, LEARNED)
SCHEDULERS = (SPARK_FIFO, SPARK_FAIR, SPARK_POOLS, *OURS)
_HOUR_MS = 3_600_000


class Setup(NamedTuple):
    scheduler: str
    executors: int | None = None
    """Each application's executors, or its ceiling under dynamic allocation. None keeps the recorded ones."""
    dynamic: bool = False


class Curve(NamedTuple):
    """What options share that differ only in their size."""

    scheduler: str
    dynamic: bool


class SizingOption(NamedTuple):
    """A setup and what it gives. Of several applications, `total_s` is the longest and the cost the sum."""

    scheduler: str
    executors: int
    slots: int
    dynamic: bool
    on_recorded_executors: bool
    mean_s: float
    median_s: float
    p95_s: float
    max_s: float
    total_s: float
    slot_hours: float
    cost: float | None
    target_s: float | None
    """The figure that the target is about."""

    @property
    def curve(self) -> Curve:
        return Curve(self.scheduler, self.dynamic)

    @property
    def paid(self) -> float:
        """The cost: in money if there is a price, and else in slot-hours."""
        return self.cost or self.slot_hours

    def time_s(self, statistic: str) -> float:
        return {MEAN: self.mean_s, P95: self.p95_s, TOTAL: self.total_s}.get(statistic, self.target_s or 0.0)


class Bench(NamedTuple):
    """What all of one report's simulations share."""

    schemes: Mapping[str, Scheme]
    target: Target | None
    price: float | None
    has_pool_file: bool
    on_simulation: Callable[[], object]

    def simulate(self, scenario: Scenario, scheduler: str) -> Outcome:
        [episode] = scenario.episodes(scenario.arrivals(1))
        outcome = self.schemes[scheduler](episode)
        self.on_simulation()
        return outcome


class _Run(NamedTuple):
    times: Times
    slot_hours: float
    running_share: float
    """The share of its time in which the busiest application has a query running."""


class WhatIf:
    """Simulates a group. Each application has executors of its own, unless they share a scenario."""

    def __init__(
        self, group: Sequence[LoggedApplication], bench: Bench, shared: Scenario | None = None
    ) -> None:
        self.group, self.bench, self.leader = group, bench, group[0]
        self.queries = [query for app in group for query in app.queries]
        self.is_script = all(app.is_script for app in group)
        self.pace = TOTAL if self.is_script else MEAN
        """The statistic that says how fast these applications are."""
        self.today = Setup(_recorded_scheduler(group, bench.has_pool_file))
        self.executors = max(app.executors for app in group)
        if shared:
            self.executors = math.ceil(shared.cluster.exec_cap / self.leader.executor_slots)
        needed_slots = max(map(fewest_slots, group))
        self.fewest_executors = min(self.executors, math.ceil(needed_slots / self.leader.executor_slots))
        self.recorded = Times.joined([app.times for app in group])
        self._shared, self._allocation_settings = shared, self.leader.record.allocation_settings
        self._runs: dict[Setup, _Run] = {}

    @cached_property
    def endless_executors(self) -> int:
        """So many executors that no task waits for a slot."""
        sharing = [self.queries] if self._shared else [app.queries for app in self.group]
        standing = max(app.deployment.standing_slots for app in self.group)
        slots, executor_slots = standing + max(map(_most_slots_wanted, sharing)), self.leader.executor_slots
        return min(max(math.ceil(slots / executor_slots), self.executors), MAX_EXECUTORS // executor_slots)

    def times(self, setup: Setup) -> Times:
        return self._run(setup).times

    def running_share(self, setup: Setup) -> float:
        return self._run(setup).running_share

    def option(self, setup: Setup) -> SizingOption:
        times, slot_hours, _ = self._run(setup)
        target, price = self.bench.target, self.bench.price
        executors, is_recorded = setup.executors or self.executors, setup.executors is None
        return SizingOption(
            setup.scheduler,
            executors,
            slots=executors * self.leader.executor_slots,
            dynamic=self.leader.is_dynamic if is_recorded else setup.dynamic,
            on_recorded_executors=is_recorded,
            mean_s=times.statistic(MEAN),
            median_s=times.statistic("median"),
            p95_s=times.statistic(P95),
            max_s=times.statistic("max"),
            total_s=times.statistic(TOTAL),
            slot_hours=slot_hours,
            cost=None if price is None else price * slot_hours,
            target_s=times.statistic(target.statistic) if target else None,
        )

    def allocation(self, ceiling: int) -> dict[str, int]:
        """The `spark.dynamicAllocation` counts that are simulated, and so the ones to paste."""
        fewest, initial = self.leader.allocation.min_executors, self.leader.allocation.initial_executors
        if not self.leader.is_dynamic:  # It starts as it does today, so that its first query is no slower.
            initial = math.ceil(self.leader.shares_up[0] * self.leader.executors)
            fewest = min(1, initial)
        return {
            "minExecutors": min(fewest, ceiling),
            "initialExecutors": min(initial, ceiling),
            "maxExecutors": ceiling,
        }

    def _run(self, setup: Setup) -> _Run:
        if setup not in self._runs:
            runs = (
                [self._shared_run(self._shared, setup)]
                if self._shared
                else [self._own_run(app, setup) for app in self.group]
            )
            times, slot_hours, running_shares = zip(*runs, strict=True)
            self._runs[setup] = _Run(Times.joined(times), sum(slot_hours), max(running_shares))
        return self._runs[setup]

    def _shared_run(self, scenario: Scenario, setup: Setup) -> _Run:
        if setup.executors:
            scenario = scenario.resized(setup.executors * self.leader.executor_slots)
        return _run_of(self.bench.simulate(scenario, setup.scheduler))

    def _own_run(self, app: LoggedApplication, setup: Setup) -> _Run:
        """Where the log cannot say how its queries start, each figure is the worse of the two ways."""
        standing = app.deployment.standing_slots
        runs = [
            _run_of(self.bench.simulate(self._on(setup, app, scenario), setup.scheduler), standing)
            for scenario in filter(None, (app.scenario, app.on_the_clock))
        ]
        times, slot_hours, running_shares = zip(*runs, strict=True)
        return _Run(Times.worst_of(times), max(slot_hours), max(running_shares))

    def _on(self, setup: Setup, app: LoggedApplication, scenario: Scenario) -> Scenario:
        if setup.executors is None:
            return scenario
        slots = self.leader.executor_slots
        scenario = scenario.resized(max(1, setup.executors * slots - app.deployment.standing_slots))
        return (
            self._dynamic(scenario, setup.executors)
            if setup.dynamic
            else _starting_late(scenario, app, slots)
        )

    def _dynamic(self, scenario: Scenario, ceiling: int) -> Scenario:
        settings = {**self._allocation_settings, **self.allocation(ceiling)}
        cluster = replace(
            scenario.cluster,
            dynamic_allocation=True,
            allocation_settings=tuple(f"{name}={value}" for name, value in settings.items()),
            executor_slots=self.leader.executor_slots,
            executor_startup=self.leader.executor_startup_ms,
        )
        return replace(scenario, spec=replace(scenario.spec, cluster=cluster))


def _run_of(outcome: Outcome, standing_slots: int = 0) -> _Run:
    """`standing_slots` were left out of the simulation, and are paid for all the same."""
    times, order = Times.of([outcome]), np.argsort(outcome.arrival_ms)
    run_ms, ended_ms = 1000 * float(times.run_s[0]), np.maximum.accumulate(outcome.completion_ms[order])
    idle_ms = int(np.maximum(0, outcome.arrival_ms[order][1:] - ended_ms[:-1]).sum())
    slot_hours = ((outcome.slot_ms or 0) + standing_slots * run_ms) / _HOUR_MS
    return _Run(times, slot_hours, 1 - ratio(idle_ms, run_ms))


def _starting_late(scenario: Scenario, application: LoggedApplication, executor_slots: int) -> Scenario:
    """Start the executors as late as the recorded ones. Otherwise any change would save that wait."""
    slots, shares = scenario.cluster.exec_cap, application.shares_up
    executors = math.ceil(slots / executor_slots)
    if scenario.recording is None or shares[0] == 1:
        return scenario
    first_ms = application.queries[0].job.arrival_ms or 0
    counts = [
        (first_ms + at, min(slots, math.ceil(share * executors) * executor_slots))
        for at, share in shares.items()
    ]
    recording = scenario.recording._replace(slot_counts=(np.array(counts),))
    return replace(scenario, spec=replace(scenario.spec, on_recorded_executors=True), recording=recording)


def _recorded_scheduler(group: Sequence[LoggedApplication], has_pool_file: bool) -> str:
    if plugged_in := group[0].plugged_in_scheduler:
        return plugged_in
    if all(app.record.mode == FIFO for app in group):
        return SPARK_FIFO
    has_pool_each = all(app.record.mode != FIFO and app.has_pool_for_each_query for app in group)
    return SPARK_FAIR if has_pool_each and not has_pool_file else SPARK_POOLS


def _most_slots_wanted(queries: Sequence[LoggedQuery]) -> int:
    """The most slots that the tasks of queries running at one time could have used."""
    changes = []
    for query in queries:
        slots = sum(len(tasks.task_ms) * tasks.task_slots for tasks in query.record.task_sets)
        changes += [(query.submitted_s, slots), (query.submitted_s + query.time_s + 0.001, -slots)]
    return max(accumulate(change for _, change in sorted(changes)))
