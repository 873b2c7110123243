"""What is asked of Spark."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

TABLES = "tables"
"""The folder of TPC-H tables, beside those of the runs."""
DECISIONS, MEMORY = "decisions.jsonl", "memory.json"
"""Files in the folder of a run with the plug-in."""


class Submission(NamedTuple):
    label: str
    sql: str
    delay_s: float = 0
    """The time from the start of its group to its submission."""
    weight: float | None = None


Groups = Sequence[Sequence[Submission]]
"""A group's queries run side by side, and a group starts when the one before it has ended."""


class Plugin(NamedTuple):
    """The arguments of `spark_conf`."""

    scheduler: str
    earlier_run: str | None
    """The run whose log is the workload."""
    settings: Mapping[str, Any]
    weights: str = ""
    """The checkpoint's fingerprint, so that a run is not resumed with another of the same name."""


class Run(NamedTuple):
    """One Spark application. Its log goes in a folder of its name."""

    name: str
    settings: Mapping[str, str]
    groups: Groups
    tpch_scale: float | None = None
    """The scale of the tables that it reads, if any."""
    plugin: Plugin | None = None


class Launch(NamedTuple):
    """Runs that share one JVM, after an unlogged warm-up of its compiler."""

    runs: Sequence[Run]
    warm_up: Groups = ()
    samples_memory: bool = False
    """Whether the runs sample their memory, in place of writing an event log."""


def local_settings(slots: int, *, adaptive: bool, mode: str = "FIFO") -> dict[str, str]:
    return {
        "spark.master": f"local[{slots}]",
        "spark.scheduler.mode": mode,
        "spark.sql.adaptive.enabled": str(adaptive).lower(),
    }
