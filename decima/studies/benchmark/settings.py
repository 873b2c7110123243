"""The settings of the benchmark."""

from dataclasses import dataclass

from decima.policy.settings import Architecture, SavedModel
from spark_env.importers.settings import ImportOptions
from spark_env.support.settings import Reasons, Settings, borrowed, setting

QUICK_BENCHMARKS = ("episode", "rules", "scaling", "throughput", "agents", "memory", "start_up", "gymnasium")
QUALITY_BENCHMARKS = ("headline", "settings", "estimates", "unseen")
BENCHMARKS = (
    *QUICK_BENCHMARKS,
    "job_size",
    "report",
    "first_evaluation",
    "main_job",
    "time_to_quality",
    "distribution",
    "own_network",
    *QUALITY_BENCHMARKS,
)


@dataclass(frozen=True)
class BenchmarkOptions(Settings):
    """Benchmark"""

    parts: tuple[str, ...] = setting(QUICK_BENCHMARKS, "what to measure", choices=BENCHMARKS)
    saved_model: str = borrowed(
        SavedModel, "saved_model", "default", "the checkpoint for headline, settings, estimates and unseen"
    )
    other_models: tuple[str, ...] = setting((), "more checkpoints, each a column of unseen's tables")
    unseen_workloads: tuple[str, ...] = setting((), "workload files, each a row of unseen's first table")
    network: str = borrowed(
        Architecture, "network", "examples.attention:Attention", "the network for own_network"
    )
    output: str | None = borrowed(ImportOptions, "output", None, "also write the figures to this JSON file")

    def unused(self) -> Reasons:
        if not set(QUALITY_BENCHMARKS) & set(self.parts):
            yield f"it is for the parts {', '.join(QUALITY_BENCHMARKS)}", ["saved_model"]
        if "own_network" not in self.parts:
            yield "it is for the part own_network", ["network"]
        if "unseen" not in self.parts:
            yield "it is for the part unseen", ("unseen_workloads", "other_models")
