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
    """From the start of its group to its submission."""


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
    """Of the tables that it reads, if any."""
    plugin: Plugin | None = None

    def __repr__(self) -> str:
        """Its folder's fingerprint is made of this, which must not change for runs without the plug-in."""
        fields = (f"{name}={value!r}" for name, value in self._asdict().items() if value or name != "plugin")
        return f"Run({', '.join(fields)})"


class Launch(NamedTuple):
    """Runs that share one JVM, after an unlogged warm-up of its compiler."""

    runs: Sequence[Run]
    warm_up: Groups = ()
    samples_memory: bool = False
    """In place of an event log."""


def local_settings(slots: int, *, adaptive: bool, mode: str = "FIFO") -> dict[str, str]:
    return {
        "spark.master": f"local[{slots}]",
        "spark.scheduler.mode": mode,
        "spark.sql.adaptive.enabled": str(adaptive).lower(),
    }
