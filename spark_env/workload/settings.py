"""The settings that say where jobs come from."""

from dataclasses import dataclass

from spark_env.support.errors import InputError
from spark_env.support.settings import Reasons, Settings, setting
from spark_env.workload import tpch

TPCH_SETTINGS = ("tpch_size", "tpch_num", "tpch_queries")


@dataclass(frozen=True)
class JobSource(Settings):
    """Jobs (synthetic unless a folder, a file or a family is given)"""

    job_folder: str | None = setting(None, "a decima-sim trace folder")
    workload: str | None = setting(None, "a workload file, or the name of a shipped one")
    tpch_size: tuple[str, ...] = setting(tpch.SIZES, "input sizes of traces or synthetic jobs")
    tpch_num: int = setting(tpch.QUERIES, "use queries 1 to this number", minimum=1, maximum=10_000)
    tpch_queries: tuple[int, ...] = setting((), "use only these queries", minimum=1)
    generator_seed: int = setting(0, "which set of synthetic jobs, and of TPC-H memory requests", minimum=0)
    family: str | None = setting(
        None, "generate jobs of this family, such as chain, fan or mixed, and a cluster"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [name for name in ("job_folder", "workload", "family") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"give {given[0]} or {given[1]}, not both")

    @property
    def idle_settings(self) -> tuple[str, ...]:
        """The settings that do not shape these jobs."""
        if self.workload is not None:
            return (*TPCH_SETTINGS, "generator_seed")
        return () if self.family is None else TPCH_SETTINGS

    def unused(self) -> Reasons:
        if self.idle_settings:
            flag = "family" if self.workload is None else "workload"
            yield f"the jobs come from --{flag}", self.idle_settings
        elif self.tpch_queries:
            yield "--tpch_queries picks the queries", ["tpch_num"]
