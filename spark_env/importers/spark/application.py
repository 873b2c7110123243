"""Builds the record of one Spark application from its events, keeping only what a workload needs."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from spark_env.importers.spark.records import (
    CPUS,
    DATABRICKS,
    DEFAULT_PROFILE,
    Executor,
    Query,
    Resources,
    SparkStage,
    StageAttempt,
)
from spark_env.importers.spark.sql_plans import nodes_of, operators_of
from spark_env.importers.spark.tuning import tuning_in
from spark_env.importers.spark.urgency import urgency_in
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_EXECUTORS
from spark_env.support.settings import whole_number
from spark_env.workload.fingerprints import fingerprint_of

# No JVM starts sooner, but Spark sometimes pairs an executor with a later request.
_SHORTEST_STARTUP_MS = 500
_RESOURCE_PROPERTY = re.compile(r"spark\.(task|executor)\.resource\.(.+)\.amount")
_DIGITS = re.compile(r"\d+")
_EXECUTION = "spark.sql.execution.id"
_KEPT_PROPERTIES = (
    "spark.scheduler.",
    "spark.dynamicAllocation.",
    "spark.locality.",
    "spark.executor.instances",
    "spark.cores.max",
    "spark.shuffle.service.enabled",
    "spark.plugins",
    "spark.decima.scheduler",
    "spark.decima.savedModel",
    "spark.decima.shadow",
    "spark.decima.workload",
    "spark.decima.memoryFile",
    "spark.decima.weight",
    "spark.decima.deadline",
    "spark.decima.clientsMaySet",
    "spark.decima.maxWeight",
    "spark.decima.minDeadline",
)
_STREAM_PROPERTIES = ("sql.streaming.queryId", "spark.streaming.internal.batchTime")
_SERVERS = ("ThriftServer", "Connect")
_PLACES_TO_CACHE = ("Use Memory", "Use Disk", "Use Off Heap")


class Application:
    """An application's queries, stages, tasks and executors, as far as `take` has been given its events."""

    def __init__(self, *, for_report: bool = False) -> None:
        """`for_report` also keeps the tasks' metrics, and what tells one run of a job from another."""
        self.for_report = for_report
        self.id: str | None = None
        self.name = ""
        self.attempt: str | None = None
        self.queries: dict[str, Query] = {}
        self.stages: dict[int, SparkStage] = defaultdict(SparkStage)
        self.tasks = array("q")
        """Rows of TASK_COLUMNS, one for each attempt."""
        self.stage_attempts: dict[tuple[int, int], StageAttempt] = {}
        self.executors: dict[int, Executor] = {}
        self.version: tuple[int, ...] = ()
        self.manager = ""
        self.server: str | None = None
        self.is_stream = self.has_cached_data = False
        self.properties: dict[str, str] = {}
        """The Spark properties that concern scheduling."""
        self.tuning: dict[str, str] = {}
        """Those that bear on speed, as the application began."""
        self._task_resources: dict[int, Resources] = defaultdict(dict, {DEFAULT_PROFILE: {CPUS: 1.0}})
        self.executor_resources: dict[int, Resources] = defaultdict(dict)
        self._executor_numbers: dict[str, int] = {}
        self._query_of_job: dict[int, Query] = {}
        self._submission_of_job: dict[int, int | None] = {}
        self._root_of_execution: dict[int, int] = {}
        self._ended_executions: set[int] = set()
        self._handlers: dict[str, Callable[[Any], None]] = {
            "LogStart": self._log_start,
            "ApplicationStart": self._application_start,
            "ResourceProfileAdded": self._resource_profile,
            "EnvironmentUpdate": self._environment,
            "ExecutorAdded": self._executor_added,
            "ExecutorRemoved": self._executor_removed,
            "JobStart": self._job_start,
            "JobEnd": self._job_end,
            "StageSubmitted": self._stage_submitted,
            "StageCompleted": self._stage_completed,
            "TaskEnd": self._task_end,
            "SQLExecutionStart": self._sql_start,
            "SQLAdaptiveExecutionUpdate": self._sql_plan,
            "SQLExecutionEnd": self._sql_end,
        }

    def take(self, event: Any) -> None:
        kind = event["Event"].rpartition("SparkListener")[2]
        if handler := self._handlers.get(kind):
            handler(event)
        elif self.server is None:
            self.server = next((server for server in _SERVERS if kind.startswith(f"{server}Operation")), None)

    def task_resources(self, profile: int) -> Resources:
        """What one task takes. A profile that names no CPUs has the application's."""
        return {CPUS: self._task_resources[DEFAULT_PROFILE][CPUS]} | self._task_resources[profile]

    def _log_start(self, event: Any) -> None:
        self.version = tuple(map(int, re.findall(r"\d+", str(event.get("Spark Version", "")))[:2]))

    def _application_start(self, event: Any) -> None:
        if self.id and (self.id, self.attempt) != (event.get("App ID"), event.get("App Attempt ID")):
            # Both count their jobs and stages from 0, so they would be mixed up.
            raise InputError("a second application starts here; keep each one's log in a file of its own")
        self.id, self.attempt = event.get("App ID"), event.get("App Attempt ID")
        self.name = str(event.get("App Name") or "")

    def _environment(self, event: Any) -> None:
        properties = dict(event.get("Spark Properties") or {})
        self.tuning |= tuning_in(properties)
        for name, value in properties.items():
            if name == "spark.task.cpus":
                self._task_resources[DEFAULT_PROFILE] |= _positive({CPUS: value})
            elif resource := _RESOURCE_PROPERTY.fullmatch(name):
                owner = self._task_resources if resource[1] == "task" else self.executor_resources
                owner[DEFAULT_PROFILE] |= _positive({resource[2]: value})
            elif name.startswith("spark.databricks.clusterUsageTags."):
                self.manager = DATABRICKS
            elif name == "spark.master":  # The rest of it names a host.
                self.manager = self.manager or re.split(r"[:\[]", str(value))[0]
            elif name.startswith(_KEPT_PROPERTIES):
                self.properties[name] = str(value)

    def _resource_profile(self, event: Any) -> None:
        for owner, key in ((self._task_resources, "Task"), (self.executor_resources, "Executor")):
            requests = event.get(f"{key} Resource Requests") or {}
            amounts = {name: request["Amount"] for name, request in requests.items()}
            owner[int(event["Resource Profile Id"])] |= _positive(amounts)

    def _executor(self, name: str) -> int:
        if name not in self._executor_numbers:
            self._executor_numbers[name] = len(self.executors)
            self.executors[len(self.executors)] = Executor()
        return self._executor_numbers[name]

    def _executor_added(self, event: Any) -> None:
        info, executor = event["Executor Info"], self.executors[self._executor(event["Executor ID"])]
        executor.added_ms, executor.removed_ms = executor.added_ms or int(event.get("Timestamp") or 0), None
        executor.host = str(info.get("Host") or "")
        executor.profile = int(info.get("Resource Profile Id") or DEFAULT_PROFILE)
        resources = (info.get("Resources") or {}).items()
        executor.resources = {name: len(resource["addresses"]) for name, resource in resources}
        executor.resources[CPUS] = whole_number("Total Cores", int(info["Total Cores"]), 0, MAX_EXECUTORS)
        if info.get("Registration Time") and info.get("Request Time"):
            startup_ms = int(info["Registration Time"]) - int(info["Request Time"])
            executor.startup_ms = startup_ms if startup_ms >= _SHORTEST_STARTUP_MS else None

    def _executor_removed(self, event: Any) -> None:
        executor = self.executors[self._executor(event["Executor ID"])]
        executor.removed_ms = executor.removed_ms or int(event.get("Timestamp") or 0) or None

    def _query_of_execution(self, execution: Any, root: Any = None) -> Query:
        # A thread that was made inside an execution keeps that root after it has ended.
        if root is not None and int(root) >= 0 and int(root) not in self._ended_executions:
            self._root_of_execution[int(execution)] = self._root_of_execution.get(int(root), int(root))
        return self._query("query", self._root_of_execution.get(int(execution), execution))

    def _query_named_in(self, event: Any) -> Query | None:
        properties = event.get("Properties") or {}
        if (execution := properties.get(_EXECUTION)) is None:
            return None
        return self._query_of_execution(execution, properties.get("spark.sql.execution.root.id"))

    def _query(self, kind: str, number: Any) -> Query:
        label = f"{kind}-{int(number)}"
        return self.queries.setdefault(
            label, Query(label, start_is_missing=kind == "query" and self.id is None)
        )

    def _job_start(self, event: Any) -> None:
        properties, job = event.get("Properties") or {}, event["Job ID"]
        query = self._query_of_job[job] = self._query_named_in(event) or self._query("job", job)
        self._submission_of_job[job] = _time(event, "Submission Time")
        self.is_stream |= any(name in properties for name in _STREAM_PROPERTIES)
        query.pool = query.pool or properties.get("spark.scheduler.pool")
        if query.urgency is None:
            query.urgency = urgency_in(properties, self.properties)
        if query.first_execution is None and _EXECUTION in properties:
            query.first_execution = int(properties[_EXECUTION])
        if self.for_report and not query.tuning:
            query.tuning = tuning_in(properties)
        query.running_jobs.add(job)
        query.description = query.description or properties.get("spark.job.description")
        if query.submitted_ms is None:
            query.submitted_ms = self._submission_of_job[job]
        for info in event.get("Stage Infos", ()):
            self._update_stage(info)
        for stage in map(self.stages.__getitem__, event["Stage IDs"]):
            stage.jobs.append(job)
            # Several jobs may list a stage. It belongs to the one that it runs for.
            if stage.query is None or not (stage.has_run or stage.query.running_jobs):
                stage.query = query

    def _job_end(self, event: Any) -> None:
        if query := self._query_of_job.pop(event["Job ID"], None):
            query.running_jobs.discard(event["Job ID"])
            query.has_failed_job |= event["Job Result"]["Result"] != "JobSucceeded"
            query.ended_ms = _time(event, "Completion Time")

    def _stage_submitted(self, event: Any) -> None:
        self._update_stage(event["Stage Info"])
        stage = self.stages[event["Stage Info"]["Stage ID"]]
        # Spark drops events when it is busy, so the start of the stage's job may be missing.
        stage.query = stage.query or self._query_named_in(event)
        self._update_attempt(event["Stage Info"])

    def _stage_completed(self, event: Any) -> None:
        self._update_stage(event["Stage Info"])
        info = event["Stage Info"]
        if "Failure Reason" not in info and not info.get("Stage Attempt ID"):
            self.stages[info["Stage ID"]].stated_tasks = int(info.get("Number of Tasks", 0))
        attempt = self._update_attempt(info)
        attempt.completed_ms, attempt.has_failed = _time(info, "Completion Time"), "Failure Reason" in info

    def _update_attempt(self, info: Any) -> StageAttempt:
        attempt = self._attempt(info["Stage ID"], info.get("Stage Attempt ID") or 0)
        if attempt.submitted_ms is None:
            attempt.submitted_ms = _time(info, "Submission Time")
        if attempt.number == 0 and "Number of Tasks" in info:
            self.stages[attempt.stage].first_attempt_tasks = int(info["Number of Tasks"])
        return attempt

    def _attempt(self, stage_id: int, number: int) -> StageAttempt:
        if (stage_id, number) not in self.stage_attempts:
            stage = self.stages[stage_id]
            # It runs for the oldest job that still needs it.
            job = next((job for job in stage.jobs if job in self._query_of_job), max([-1, *stage.jobs]))
            query, job_ms = self._query_of_job.get(job, stage.query), self._submission_of_job.get(job)
            self.stage_attempts[stage_id, number] = StageAttempt(stage_id, number, query, max(0, job), job_ms)
        return self.stage_attempts[stage_id, number]

    def _update_stage(self, info: Any) -> None:
        stage = self.stages[info["Stage ID"]]
        stage.name = info.get("Stage Name")
        stage.profile = int(info.get("Resource Profile Id") or DEFAULT_PROFILE)
        stage.parents = list(map(int, info["Parent IDs"])) if "Parent IDs" in info else None
        stage.last_rdd = max((int(rdd["RDD ID"]) for rdd in info.get("RDD Info", ())), default=None)
        for rdd in info.get("RDD Info", ()):
            stage.is_barrier |= bool(rdd.get("Barrier"))
            self.has_cached_data |= any(map((rdd.get("Storage Level") or {}).get, _PLACES_TO_CACHE))
        if self.for_report and not stage.shape:
            stage.shape = _shape_of(info)
        stage.accumulators.update(accumulator["ID"] for accumulator in info.get("Accumulables", ()))

    def _task_end(self, event: Any) -> None:
        info, reason = event["Task Info"], event["Task End Reason"]["Reason"]
        if reason == "Resubmitted":  # It repeats the end of a task whose output has been lost.
            return
        succeeded = reason == "Success"
        launch_ms, finish_ms = int(info["Launch Time"]), int(info["Finish Time"])
        if succeeded and finish_ms < launch_ms:
            raise InputError(f"a task of stage {event['Stage ID']} finishes before it is launched")
        attempt = self._attempt(event["Stage ID"], max(0, event.get("Stage Attempt ID") or 0))
        partition = info.get("Partition ID", -1)
        name = (attempt.stage, attempt.number, info["Index"] if partition < 0 else partition, partition)
        executor = self._executor(info["Executor ID"])
        self.tasks.extend((*name, executor, launch_ms, max(launch_ms, finish_ms), succeeded))
        stage = self.stages[attempt.stage]
        stage.has_run |= succeeded
        if self.for_report and succeeded and (metrics := event.get("Task Metrics")):
            stage.metrics.add(finish_ms - launch_ms, metrics)
        stage.returns_result |= event.get("Task Type") == "ResultTask"

    def _sql_start(self, event: Any) -> None:
        query = self._query_of_execution(event["executionId"], event.get("rootExecutionId"))
        if self._is_root(event):
            query.sql_is_open, query.start_is_missing = True, False
            query.description = event.get("description")
        if event.get("sparkPlanInfo"):
            query.fingerprints[int(event["executionId"])] = fingerprint_of(nodes_of(event["sparkPlanInfo"]))
        self._sql_plan(event)

    def _sql_plan(self, event: Any) -> None:
        self._query_of_execution(event["executionId"]).plans[event["executionId"]] = operators_of(
            event.get("sparkPlanInfo")
        )

    def _sql_end(self, event: Any) -> None:
        self._ended_executions.add(int(event["executionId"]))
        if self._is_root(event):
            query = self._query_of_execution(event["executionId"])
            query.sql_is_open, query.sql_error = False, event.get("errorMessage")

    def _is_root(self, event: Any) -> bool:
        execution = int(event["executionId"])
        return self._root_of_execution.get(execution, execution) == execution


def _shape_of(stage_info: Any) -> str:
    """Name a stage by its operators, without the numbers that differ from run to run."""
    operators = {str(rdd.get("Scope") or rdd.get("Name")) for rdd in stage_info.get("RDD Info", ())}
    return " ".join(sorted({_DIGITS.sub("", operator) for operator in operators}))


def _time(event: Any, key: str) -> int | None:
    return None if event.get(key) is None or int(event[key]) < 0 else int(event[key])


def _positive(amounts: dict[str, Any]) -> Resources:
    return {name: float(amount) for name, amount in amounts.items() if float(amount) > 0}
