"""The records that are kept of a Spark application's queries, stages, tasks and executors."""

from dataclasses import MISSING, dataclass, field, fields
from typing import TypeAlias

from spark_env.importers.spark.sql_plans import Operator
from spark_env.importers.spark.task_metrics import StageMetrics
from spark_env.view.layout import COLD

CPUS = "cpus"
DATABRICKS = "databricks"
DEFAULT_PROFILE = 0

Resources: TypeAlias = dict[str, float]


@dataclass
class Query:
    """One SQL execution with those nested in it, or one Spark job outside any."""

    label: str
    description: str | None = None
    submitted_ms: int | None = None
    ended_ms: int | None = None
    running_jobs: set[int] = field(default_factory=set)
    has_failed_job: bool = False
    start_is_missing: bool = False
    ran_in_missing_part: bool = False
    sql_is_open: bool = False
    sql_error: str | None = None
    """Its error message: empty for success, and None before Spark 3.4, whose logs do not say."""
    pool: str | None = None
    urgency: dict[str, float] | None = None
    """Any weight and deadline that its first job had."""
    tuning: dict[str, str] = field(default_factory=dict)
    """The properties that bear on speed, as its session had them."""
    first_execution: int | None = None
    """The execution that ran its first job. A command's own plan leaves out the query nested in it."""
    fingerprints: dict[int, str] = field(default_factory=dict)
    """The fingerprint of each execution's plan as it began."""
    plans: dict[int, list[Operator]] = field(default_factory=dict)
    """Each execution's latest plan, with parents before their children."""

    @property
    def fingerprint(self) -> str | None:
        return None if self.first_execution is None else self.fingerprints.get(self.first_execution)


@dataclass
class SparkStage:
    query: Query | None = None
    name: str | None = None
    parents: list[int] | None = None
    """The ids of its parents, or None before Spark 1.4."""
    last_rdd: int | None = None
    accumulators: set[int] = field(default_factory=set)
    stated_tasks: int = 0
    has_run: bool = False
    returns_result: bool = False
    is_barrier: bool = False
    first_attempt_tasks: int | None = None
    profile: int = DEFAULT_PROFILE
    jobs: list[int] = field(default_factory=list)
    """The Spark jobs that list it."""
    shape: str = ""
    """What it has in common with the same stage of another run. It may name a table."""
    metrics: StageMetrics = field(default_factory=StageMetrics)


@dataclass(eq=False)
class StageAttempt:
    stage: int
    number: int
    query: Query | None
    job: int
    job_ms: int | None
    """When that job was submitted."""
    submitted_ms: int | None = None
    completed_ms: int | None = None
    has_failed: bool = False


@dataclass(slots=True, eq=False)
class TaskAttempt:
    """A row of TASK_COLUMNS, and what is found out about it when it is put on a slot."""

    stage: int
    stage_attempt: int
    index: int
    """Its number within that attempt at the stage."""
    partition: int
    """The partition that it computes, or -1 before Spark 3.3."""
    executor: int
    launch_ms: int
    finish_ms: int
    succeeded: int
    slots: int = 1
    kind: int = COLD
    room_since_ms: int = 0
    """Since when its executor had had a free slot for it."""
    release_ms: int = 0
    """When it gave up that slot."""


TASK_COLUMNS = tuple(column.name for column in fields(TaskAttempt) if column.default is MISSING)


@dataclass
class Executor:
    added_ms: int = 0
    """When it joined, or 0 if the log does not say."""
    removed_ms: int | None = None
    startup_ms: int | None = None
    host: str = ""
    profile: int = DEFAULT_PROFILE
    resources: Resources = field(default_factory=dict)
