"""The applications in the logs, and how each starts its queries."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from decima.evaluation.replay import recorded_scenario
from decima.schedulers.settings import LEARNED, LEARNING_SRPT, SPARK_FAIR
from decima.spark.plugin.launching import PLUGIN
from decima.spark.report.logs import Logs
from decima.spark.report.stages import LoggedQuery, LoggedStage
from decima.spark.report.target import Times
from decima.support.text import visible
from spark_env.cluster.allocation import Allocation, read_allocation
from spark_env.cluster.settings import Cluster
from spark_env.importers.spark.deployment import Deployment
from spark_env.scenario.arrivals import offered_load
from spark_env.scenario.replaying import keep_time
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import AUTO, CLOCK
from spark_env.support.limits import MAX_DURATION_MS
from spark_env.workload.jobs import Workload
from spark_env.workload.recording import RecordedApplication

SPARK_FIFO, SRPT = "spark_fifo", "srpt"
_SHORTEST_PAUSE_S, _LEAST_PAUSED_SHARE = 10, 0.25
_FEWEST_INTERVALS, _EVEN = 3, 0.1
_FEWEST_IN_A_STREAM = 10
_LONGEST_START_UP_MS = 120_000
"""An executor that joins later than this is taken to come from autoscaling."""


@dataclass(frozen=True, eq=False)
class LoggedApplication:
    record: RecordedApplication
    queries: Sequence[LoggedQuery]
    """Its queries, in arrival order."""
    deployment: Deployment
    scenario: Scenario
    on_the_clock: Scenario | None
    """The same queries at their recorded times, if the log cannot say that they are a script."""
    repeats: Sequence["LoggedApplication"] = ()
    """Earlier runs of its job, with the same data and settings, at any size."""

    @property
    def name(self) -> str:
        return visible(self.record.name)

    @cached_property
    def stages_of(self) -> dict[LoggedQuery, list[LoggedStage]]:
        return {
            query: [
                LoggedStage(
                    query, tasks, self.deployment.stages[tasks.spark_stage], at >= len(query.job.stages)
                )
                for at, tasks in enumerate(query.record.task_sets)
            ]
            for query in self.queries
        }

    @cached_property
    def stages(self) -> list[LoggedStage]:
        """Every attempt at a stage, in the order of the scenario's catalogue."""
        return [stage for stages in self.stages_of.values() for stage in stages]

    def total(self, metric: str) -> int:
        return sum(stage.total(metric) for stage in self.stages if not stage.is_retry)

    @cached_property
    def input_rows(self) -> int:
        return self.total("input_rows")

    def tuning_of(self, stage: LoggedStage) -> dict[str, str]:
        """The properties that bear on speed, as the stage's session had them."""
        return {**self.deployment.tuning, **stage.session_tuning}

    @cached_property
    def tuning(self) -> dict[str, list[str]]:
        """The values that its queries had of each property that bears on speed."""
        values: dict[str, dict[str, None]] = defaultdict(dict)
        for stages in self.stages_of.values():
            for name, value in self.tuning_of(stages[0]).items():
                values[name][value] = None
        return {name: list(taken) for name, taken in values.items()}

    @property
    def is_complete(self) -> bool:
        """Whether none of its queries failed or was cut off."""
        return not any(query.incomplete_as for query in self.queries)

    @property
    def is_script(self) -> bool:
        return bool(self.scenario.recording and self.scenario.recording.scripts[self.record.name])

    @property
    def is_local(self) -> bool:
        """Whether it ran in local mode, which has no executors to add and grows a thread at a time."""
        return self.record.name.startswith("local-")

    @property
    def is_on_one_machine(self) -> bool:
        """Whether more slots would share the processors that it has."""
        return self.is_local or self.deployment.manager in ("local", "local-cluster")

    @property
    def is_standalone(self) -> bool:
        manager = self.deployment.manager
        return manager in ("spark", "local-cluster") if manager else self.record.name.startswith("app-")

    @property
    def plugged_in_scheduler(self) -> str | None:
        return _plugged_in_scheduler(self.deployment)

    @property
    def executor_slots(self) -> int:
        return 1 if self.is_local else self.record.executor_slots

    @property
    def executors(self) -> int:
        """The most executors that it had at once."""
        return math.ceil(self.record.most_slots / self.executor_slots)

    @property
    def is_dynamic(self) -> bool:
        return self.record.dynamic_allocation and not self.is_local

    @property
    def allocation(self) -> Allocation:
        return read_allocation([f"{name}={value}" for name, value in self.record.allocation_settings.items()])

    @property
    def executor_startup_ms(self) -> int:
        """How long an executor takes to start: as recorded, or at least as long as the first query waited."""
        if (recorded_ms := self.record.executor_startup_ms) is not None:
            return recorded_ms
        return min(max(self.first_wait_ms, Cluster.executor_startup), MAX_DURATION_MS)

    @property
    def first_wait_ms(self) -> int:
        """How long its first query waited for an executor."""
        return next(since_ms for since_ms, slots in self._slots_since_first_query if slots)

    @cached_property
    def _slots_since_first_query(self) -> list[tuple[int, int]]:
        """Pairs of a time and the slots from then on. Executors that left before any task do not count."""
        first = self.queries[0].record
        steps = [(max(0, time_ms - first.submitted_ms), slots) for time_ms, slots in self.record.slots]
        launch_ms = min(tasks.started_ms for tasks in first.task_sets)
        empty = [at for at, (since_ms, slots) in enumerate(steps) if since_ms <= launch_ms and not slots]
        return steps[max(empty, default=0) :]

    @property
    def shares_up(self) -> dict[int, float]:
        """The share of a fixed cluster that is up from each moment on, counted from its first query."""
        shares, highest = {0: 0.0}, 0.0
        for since_ms, slots in self._slots_since_first_query:
            if since_ms >= _LONGEST_START_UP_MS:
                break
            # Dynamic allocation asks for more as it goes, so only its first executor shows the wait.
            highest = max(highest, float(slots > 0) if self.is_dynamic else slots / self.record.most_slots)
            shares[since_ms] = highest
        return shares | {_LONGEST_START_UP_MS: 1.0}

    @cached_property
    def work_s(self) -> float:
        return sum(query.work_s for query in self.queries)

    @property
    def has_pool_for_each_query(self) -> bool:
        return len({query.record.pool for query in self.queries}) == len(self.queries)

    @cached_property
    def offered_slots(self) -> float | None:
        """The slots that its arriving work would keep busy. None if it is no stream of queries."""
        if self.is_script or len(self.queries) < _FEWEST_IN_A_STREAM:
            return None
        return offered_load(self.scenario.workload, list(self.scenario.arrivals(1).values()), executors=1)

    @property
    def work_sized_to_cluster_s(self) -> float:
        """The work of stages with as many tasks as it had slots, as Spark often divides its input."""
        slots = self.record.most_slots
        task_sets = (tasks for query in self.queries for tasks in query.record.task_sets)
        return sum(int(tasks.task_ms.sum()) for tasks in task_sets if len(tasks.task_ms) == slots > 1) / 1000

    @cached_property
    def submitted_s(self) -> NDArray[np.float64]:
        return np.array([query.submitted_s for query in self.queries])

    @cached_property
    def has_trigger(self) -> bool:
        """Whether it is a stream whose batches keep time, and do not merely follow each other."""
        return self.deployment.is_stream and keep_time([query.job for query in self.queries])

    @cached_property
    def overlapping_queries(self) -> set[LoggedQuery]:
        """Those that ran while another did."""
        ends_s = self.submitted_s + self.times.query_s
        starts_early = self.submitted_s[1:] < np.maximum.accumulate(ends_s)[:-1]
        overlaps = np.r_[False, starts_early] | np.r_[self.submitted_s[1:] < ends_s[:-1], False]
        return set(compress(self.queries, overlaps))

    @cached_property
    def times(self) -> Times:
        query_s = np.array([query.time_s for query in self.queries])
        return Times(query_s, np.array([(self.submitted_s + query_s).max() - self.submitted_s[0]]))


def applications_of(logs: Logs, submission: str) -> list[LoggedApplication]:
    queries = defaultdict(list)
    for job in logs.workload.jobs:
        if job.spark:
            queries[job.spark.application].append(LoggedQuery(job, job.spark, logs.incomplete.get(job.name)))
    return [_application(logs, its_queries, submission) for its_queries in queries.values()]


def _application(logs: Logs, queries: Sequence[LoggedQuery], submission: str) -> LoggedApplication:
    record = queries[0].record.application
    deployment = logs.deployments[record.name]
    cluster = logs.workload.cluster | {"exec_cap": record.most_slots}
    alone = Workload([query.job for query in queries], logs.workload.origin, cluster)
    # Without earlier runs, the plug-in's other schedulers had only guesses of task times.
    has_estimates = _has_earlier_runs(deployment) or _plugged_in_scheduler(deployment) in (
        None,
        LEARNING_SRPT,
    )
    scenario_for = partial(recorded_scenario, alone, has_estimates=has_estimates)
    has_clock = deployment.is_stream or deployment.standing_slots or deployment.server
    scenario = scenario_for(CLOCK if submission == AUTO and has_clock else submission)
    if deployment.standing_slots and scenario.recording:
        [counts] = scenario.recording.slot_counts
        counts[:, 1] = np.maximum(np.minimum(counts[:, 1], 1), counts[:, 1] - deployment.standing_slots)
    application = LoggedApplication(record, queries, deployment, scenario, None)
    if submission == AUTO and application.is_script and _may_follow_clock(application):
        return replace(application, on_the_clock=scenario_for(CLOCK))
    return application


def _plugged_in_scheduler(deployment: Deployment) -> str | None:
    """The scheduler that the plug-in ran, if it was on. `srpt` stands in for any that the report lacks."""
    by_default = LEARNED if deployment.properties.get("spark.decima.savedModel") else LEARNING_SRPT
    name = deployment.properties.get("spark.decima.scheduler") or by_default
    lists = (deployment.properties.get(name, "") for name in ("spark.plugins", "spark.plugins.defaultList"))
    is_on = any(PLUGIN in plugins for plugins in lists)
    if not is_on or deployment.is_on("spark.decima.shadow"):
        return None
    if name == LEARNING_SRPT and not _has_earlier_runs(deployment):
        return name
    return name if name in (LEARNED, SPARK_FIFO, SPARK_FAIR) else SRPT


def _has_earlier_runs(deployment: Deployment) -> bool:
    return any(deployment.properties.get(f"spark.decima.{name}") for name in ("workload", "memoryFile"))


def _may_follow_clock(application: LoggedApplication) -> bool:
    """Whether a timer or a person may be starting the queries, as the gaps are long or the starts even."""
    intervals_s = np.diff(application.submitted_s)
    gaps_s = intervals_s - application.times.query_s[:-1]
    is_even = len(intervals_s) >= _FEWEST_INTERVALS and np.std(intervals_s) <= _EVEN * np.mean(intervals_s)
    pauses_s = gaps_s if is_even else gaps_s[gaps_s > _SHORTEST_PAUSE_S]
    return bool(pauses_s.sum() > _LEAST_PAUSED_SHARE * application.times.run_s[0])
