"""The settings that say which jobs arrive, and when."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from spark_env.cluster.settings import Cluster
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_DURATION_MS, MAX_EPISODE_JOBS, MAX_WEIGHT
from spark_env.support.settings import Reasons, Settings, borrowed, names_in, setting
from spark_env.workload.settings import TPCH_SETTINGS, JobSource

if TYPE_CHECKING:  # It loads networkx, which --help must not wait for.
    from spark_env.workload.jobs import Workload

DRAWING_SETTINGS = ("num_init_dags", "num_stream_dags", "stream_interval", "load", "burst_size")

DRAWN_BY = {"weight": "job_weights", "deadline_ms": "deadline_factors"}
"""The setting that draws each of a job's attributes."""
AUTO, SCRIPT, CLOCK = "auto", "script", "clock"


@dataclass(frozen=True)
class Traffic(Settings):
    """Arrivals"""

    num_init_dags: int = setting(10, "jobs at time 0", minimum=0, maximum=MAX_EPISODE_JOBS)
    num_stream_dags: int = setting(
        100, "jobs in the Poisson stream after them", minimum=0, maximum=MAX_EPISODE_JOBS
    )
    stream_interval: float = setting(25000.0, "mean ms between arrivals", minimum=0, maximum=MAX_DURATION_MS)
    seed: int = setting(42, "fixes every random choice", minimum=0)
    burst_size: float = setting(
        1.0, "mean number of streamed jobs that arrive together", minimum=1, maximum=MAX_EPISODE_JOBS
    )
    job_weights: tuple[float, ...] = setting(
        (), "a job with no weight draws one of these", minimum=1 / MAX_WEIGHT, maximum=MAX_WEIGHT
    )
    deadline_factors: tuple[float, ...] = setting(
        (), "a job with no deadline gets its time alone times one of these", minimum=0.001, maximum=1e6
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.jobs <= MAX_EPISODE_JOBS:
            raise InputError(
                f"num_init_dags + num_stream_dags must be from 1 to {MAX_EPISODE_JOBS:,}, not {self.jobs:,}"
            )

    @property
    def jobs(self) -> int:
        return self.num_init_dags + self.num_stream_dags


@dataclass(frozen=True)
class Pace(Settings):
    """Arrival rate, in place of stream_interval"""

    load: float | None = setting(
        None, "draw arrivals at this offered load, such as 0.7", minimum=1e-6, maximum=1000
    )


@dataclass(frozen=True)
class Replay(Settings):
    """Replayed arrivals"""

    arrivals: str | None = setting(None, "replay this CSV of arrival_ms, job and optionally episode")
    arrival_speed: float = setting(1.0, "replay arrivals this many times as fast", minimum=1e-6, maximum=1e12)
    submission: str = setting(
        AUTO,
        "under Spark's rules, whether a query follows the one before, as in a script, or the clock; "
        "auto takes queries that neither overlap nor keep time for a script",
        choices=(AUTO, SCRIPT, CLOCK),
    )


@dataclass(frozen=True)
class Variation(Settings):
    """Values that an episode draws from evenly. An empty list leaves the scenario's own value."""

    exec_cap: tuple[int, ...] = borrowed(Cluster, "exec_cap", ())
    moving_delay: tuple[int, ...] = borrowed(Cluster, "moving_delay", ())
    level_mixing: tuple[str, ...] = borrowed(Cluster, "level_mixing", ())
    reoffer: tuple[bool, ...] = borrowed(Cluster, "reoffer", ())
    num_init_dags: tuple[int, ...] = borrowed(Traffic, "num_init_dags", ())
    num_stream_dags: tuple[int, ...] = borrowed(Traffic, "num_stream_dags", ())
    load: tuple[float, ...] = borrowed(Pace, "load", ())
    burst_size: tuple[float, ...] = borrowed(Traffic, "burst_size", ())

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 in self.num_init_dags:  # With no stream either, an episode would be empty.
            raise InputError("num_init_dags must be at least 1, not 0")

    @property
    def of_cluster(self) -> dict[str, tuple[Any, ...]]:
        """The cluster's settings that have values, in the order in which they are drawn."""
        names = ("exec_cap", "moving_delay", "level_mixing", "reoffer")
        return {name: values for name in names if (values := getattr(self, name))}


@dataclass(frozen=True)
class ScenarioSpec:
    """Which jobs arrive when, on what cluster, with every default settled."""

    source: JobSource | None = None
    """Where the jobs come from, or None if the workload was made in Python."""
    cluster: Cluster = field(default_factory=Cluster)
    traffic: Traffic = field(default_factory=Traffic)
    replay: Replay = field(default_factory=Replay)
    replays_recording: bool = False
    """The workload's own arrival times are replayed."""
    on_recorded_executors: bool = False
    """Each Spark application has the executors that its log shows, and `exec_cap` is only their peak."""

    def with_traffic(self, **changes: Any) -> Self:
        return replace(self, traffic=replace(self.traffic, **changes))

    def as_recorded(self) -> dict[str, Any]:
        """The jobs, cluster and traffic by name, for a run's files. What did not shape the jobs is None."""
        source = vars(self.source) if self.source else dict.fromkeys(names_in(JobSource))
        source = source | dict.fromkeys(self.source.idle_settings if self.source else ())
        return source | vars(self.cluster) | vars(self.traffic)

    def unused(self, workload: "Workload", *, has_mix: bool = False) -> Reasons:
        if self.source is None:
            other_sources = ("job_folder", "family", "generator_seed", *TPCH_SETTINGS)
            yield "the jobs are those of the Workload", other_sources
        else:
            yield from self.source.unused()
        if self.replay.arrivals is not None:
            yield "--arrivals gives the arrivals", DRAWING_SETTINGS
        if self.source and self.source.job_folder is not None and not self.cluster.classes:
            yield (
                "it draws only the traces' memory requests, and the cluster has no classes",
                ["generator_seed"],
            )
        yield from self.cluster.unused()
        if not self.replays_recording:
            yield "the recorded arrivals are not replayed", ["submission"]
        if self.cluster.has_spark_rules and all(job.spark for job in workload.jobs):
            yield "every task has its recorded time", ["level_mixing"]
        if has_mix:  # Its entries may bring other jobs and other arrivals.
            return
        for attribute, flag in DRAWN_BY.items():
            if all(attribute in job.job_attributes for job in workload.jobs):
                yield f"every job has a {attribute} of its own", [flag]
        if self.traffic.num_stream_dags == 0 and not self.replays_recording:
            yield "no jobs are streamed", ("stream_interval", "load", "burst_size", "piece_jobs")
        stages = [stage for job in workload.jobs for stage in job.stages]
        if all(stage.cold_task_ms and all(map(len, stage.cold_task_ms.values())) for stage in stages):
            yield "every stage has its own cold task times", ["warmup_delay"]
        durations = [(stage.task_ms, stage.first_task_ms, stage.cold_task_ms) for stage in stages]
        if all(len(levels) <= 1 for kinds in durations for levels in kinds):
            yield "no stage has task times at several levels", ["level_mixing"]
