"""What an import found, and what it left out."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from spark_env.importers.spark.deployment import Deployment
from spark_env.importers.spark.stays import Stay
from spark_env.workload.jobs import Job, Workload


@dataclass
class Findings:
    jobs: list[Job] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The names of files, applications and jobs, by the reason for leaving them out."""
    notes: list[str] = field(default_factory=list)
    cluster: dict[str, Any] = field(default_factory=dict)
    """Cluster settings that the input shows."""
    learn_obj: str | None = None
    """The objective that the input poses."""
    executors: dict[str, list[Stay]] = field(default_factory=dict)
    """The executors of each Spark application, by its name."""
    deployments: dict[str, Deployment] = field(default_factory=dict)
    incomplete: dict[str, str] = field(default_factory=dict)
    """By their names, whether the jobs that were kept in spite of it are `failed` or `unfinished`."""

    def workload(self, origin: str) -> Workload:
        return Workload(self.jobs, origin, self.cluster, self.learn_obj)
