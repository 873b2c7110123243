"""What an import keeps."""

from dataclasses import dataclass

from spark_env.support.settings import Settings, check_window, setting


@dataclass(frozen=True)
class ImportFilters(Settings):
    """What to keep"""

    window: tuple[float, ...] = setting(
        (), "first and last second of arrival: on Alibaba's clock, or from the first Spark query", minimum=0
    )
    min_stages: int = setting(1, "leave out jobs with fewer stages", minimum=1)
    max_stages: int | None = setting(None, "leave out jobs with more stages", minimum=1)
    max_work: float | None = setting(None, "leave out jobs of more executor-seconds", minimum=0)
    max_cpu: float | None = setting(None, "leave out jobs with a stage that asks for more CPUs", minimum=0)
    max_memory: float | None = setting(None, "the same for memory", minimum=0)
    max_jobs: int | None = setting(None, "keep only the earliest jobs", minimum=1)
    keep_names: bool = setting(
        False, "keep Spark's descriptions and stage names, which may hold SQL and paths"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_window(self.window)


@dataclass(frozen=True)
class ImportOptions(Settings):
    """Output"""

    output: str = setting("workload.json", "the workload file to write")
    overwrite: bool = setting(False, "replace it if it exists")
    list_left_out: bool = setting(False, "name everything that was left out, not the first ten of each kind")
