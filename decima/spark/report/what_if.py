"""Simulates a group of applications under another scheduler or on other executors."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from decima.schedulers.schemes import Scheme
from decima.schedulers.settings import LEARNED, LEARNING_SRPT, SPARK_FAIR, SPARK_POOLS
from decima.spark.report.applications import SPARK_FIFO, SRPT, LoggedApplication
from decima.spark.report.limits import fewest_slots
from decima.spark.report.options import CASES, LIKELY, Range, Setup, SizingOption
from decima.spark.report.resizing import at_speed, starting_late, with_dynamic_allocation
from decima.spark.report.stages import LoggedQuery
from decima.spark.report.target import MEAN, P95, TOTAL, Target, Times, idle_time
from decima.spark.report.task_speed import NOISE, SpeedModel, TaskSpeed
from decima.spark.report.wording import ratio
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.catalogue import Catalogue
from spark_env.support.limits import MAX_EXECUTORS
from spark_env.workload.recording import FIFO

OURS = (SRPT, LEARNED, LEARNING_SRPT)
SCHEDULERS = (SPARK_FIFO, SPARK_FAIR, SPARK_POOLS, *OURS)
_HOUR_MS = 3_600_000
_LEAST_DOUBT = 1.02
"""Even a run that follows the clock starts and ends a little differently each time."""


class Bench(NamedTuple):
    """What all of one report's simulations share."""

    schemes: Mapping[str, Scheme]
    target: Target | None
    price: float | None
    has_pool_file: bool
    listed_sizes: Sequence[int]
    """The numbers of executors that the user asked about."""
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
        self,
        group: Sequence[LoggedApplication],
        bench: Bench,
        replay_error: float,
        shared: Scenario | None = None,
    ) -> None:
        self.group, self.bench, self.leader, self.replay_error = group, bench, group[0], replay_error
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
        self._shared, self._speeds = shared, {app: SpeedModel(app, replay_error) for app in group}
        self._runs: dict[Setup, list[_Run]] = {}
        self._options: dict[Setup, SizingOption] = {}

    @cached_property
    def endless_executors(self) -> int:
        """So many executors that no task waits for a slot."""
        sharing = [self.queries] if self._shared else [app.queries for app in self.group]
        standing = max(app.deployment.standing_slots for app in self.group)
        slots, executor_slots = standing + max(map(_most_slots_wanted, sharing)), self.leader.executor_slots
        return min(max(math.ceil(slots / executor_slots), self.executors), MAX_EXECUTORS // executor_slots)

    def times(self, setup: Setup) -> Times:
        return self._cases(setup)[LIKELY].times

    def times_with_endless_slots(self) -> Times:
        """Tasks keep their recorded speed, as no metric says what it would be so far away."""
        setup, speed = self.today._replace(executors=self.endless_executors), TaskSpeed.noisy(0)
        return Times.joined([self._own_run(app, setup, speed, LIKELY).times for app in self.group])

    def running_share(self, setup: Setup, case: int = LIKELY) -> float:
        return self._cases(setup)[case].running_share

    def option(self, setup: Setup) -> SizingOption:
        if setup not in self._options:
            self._options[setup] = self._option(setup, self._cases(setup))
        return self._options[setup]

    def option_with(self, catalogues: Sequence[Catalogue]) -> SizingOption:
        """What today's cluster gives the leader with other tasks, of which there are some for each case."""
        speed = self._speed(self.leader, self.today)
        runs = [self._own_run(self.leader, self.today, speed, case, catalogues[case]) for case in CASES]
        return self._option(self.today, runs)

    def _option(self, setup: Setup, runs: Sequence[_Run]) -> SizingOption:
        def time_s(statistic: str) -> float:
            return runs[LIKELY].times.statistic(statistic)

        def range_s(statistic: str) -> Range:
            return _range([run.times.statistic(statistic) for run in runs])

        target, price = self.bench.target, self.bench.price
        executors, is_recorded = setup.executors or self.executors, setup.executors is None
        slot_hours = [run.slot_hours for run in runs]
        return SizingOption(
            setup.scheduler,
            executors,
            slots=executors * self.leader.executor_slots,
            dynamic=self.leader.is_dynamic if is_recorded else setup.dynamic,
            on_recorded_executors=is_recorded,
            mean_s=time_s(MEAN),
            median_s=time_s("median"),
            p95_s=time_s(P95),
            max_s=time_s("max"),
            total_s=time_s(TOTAL),
            slot_hours=slot_hours[LIKELY],
            cost=None if price is None else price * slot_hours[LIKELY],
            target_s=time_s(target.statistic) if target else None,
            mean_range_s=range_s(MEAN),
            median_range_s=range_s("median"),
            p95_range_s=range_s(P95),
            max_range_s=range_s("max"),
            total_range_s=range_s(TOTAL),
            slot_hours_range=_range(slot_hours),
            cost_range=None if price is None else _range([price * hours for hours in slot_hours]),
            target_range_s=range_s(target.statistic) if target else None,
        )

    def _cases(self, setup: Setup) -> list[_Run]:
        if setup in self._runs:
            return self._runs[setup]
        if self._shared:
            runs = [self._shared_run(self._shared, setup, case) for case in CASES]
        else:
            speeds = {app: self._speed(app, setup) for app in self.group}
            runs = [
                _joined([self._own_run(app, setup, speeds[app], case) for app in self.group])
                for case in CASES
            ]
        self._runs[setup] = runs
        return runs

    def _shared_run(self, scenario: Scenario, setup: Setup, case: int) -> _Run:
        scenario = at_speed(scenario, TaskSpeed.noisy(math.hypot(NOISE, self.replay_error)), case)
        if setup.executors:
            scenario = scenario.resized(setup.executors * self.leader.executor_slots)
        return _run_of(self.bench.simulate(scenario, setup.scheduler))

    def _speed(self, app: LoggedApplication, setup: Setup) -> TaskSpeed:
        model = self._speeds[app]
        return model.at(setup.executors * app.executor_slots) if setup.executors else model.as_recorded()

    def _own_run(
        self,
        app: LoggedApplication,
        setup: Setup,
        speed: TaskSpeed,
        case: int,
        catalogue: Catalogue | None = None,
    ) -> _Run:
        """Where the log cannot say how its queries start, each figure is the worse of the two ways."""
        runs = []
        for recorded in filter(None, (app.scenario, app.on_the_clock)):
            scenario = at_speed(replace(recorded, catalogue=catalogue or recorded.catalogue), speed, case)
            outcome = self.bench.simulate(self._on(setup, app, scenario, case), setup.scheduler)
            runs.append(_run_of(outcome, app.deployment.standing_slots))
        times, slot_hours, running_shares = zip(*runs, strict=True)
        return _Run(Times.worst_of(times), max(slot_hours), max(running_shares))

    def _on(self, setup: Setup, app: LoggedApplication, scenario: Scenario, case: int) -> Scenario:
        if setup.executors is None:
            return scenario
        slots = setup.executors * app.executor_slots
        scenario = scenario.resized(max(1, slots - app.deployment.standing_slots))
        if setup.dynamic:
            return with_dynamic_allocation(scenario, self.leader, setup.executors, case)
        return starting_late(scenario, app)


def _joined(runs: Sequence[_Run]) -> _Run:
    times, slot_hours, running_shares = zip(*runs, strict=True)
    return _Run(Times.joined(times), sum(slot_hours), max(running_shares))


def _range(values: Sequence[float]) -> Range:
    """Slower tasks can happen to pack better, so any case may give either end."""
    return min(*values, values[LIKELY] / _LEAST_DOUBT), max(*values, values[LIKELY] * _LEAST_DOUBT)


def _run_of(outcome: Outcome, standing_slots: int = 0) -> _Run:
    """`standing_slots` were left out of the simulation, and are paid for all the same."""
    times, order = Times.of([outcome]), np.argsort(outcome.arrival_ms)
    run_ms = 1000 * float(times.run_s[0])
    idle_ms = idle_time(outcome.arrival_ms[order], outcome.completion_ms[order])
    slot_hours = ((outcome.slot_ms or 0) + standing_slots * run_ms) / _HOUR_MS
    return _Run(times, slot_hours, 1 - ratio(idle_ms, run_ms))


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
