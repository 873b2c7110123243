"""The settings of the paper's experiments."""

from dataclasses import dataclass

from decima.evaluation.settings import ResultFolder
from spark_env.support.settings import Reasons, Settings, borrowed, setting
from spark_env.workload.settings import JobSource

EXPERIMENTS = ("batches", "stream", "load", "multi_resource", "transfer", "ablations", "search", "latency")


@dataclass(frozen=True)
class ReproduceOptions(Settings):
    """Reproducing the paper"""

    experiments: tuple[str, ...] = setting(EXPERIMENTS, "which to run", choices=EXPERIMENTS)
    full: bool = setting(False, "train its checkpoints again, and run more episodes; run it again to resume")
    job_folder: str | None = borrowed(
        JobSource, "job_folder", None, "use decima-sim's TPC-H traces in place of synthetic jobs"
    )
    alibaba: str | None = setting(None, "an imported Alibaba workload, for the multi-resource experiment")
    alibaba_training: str | None = setting(None, "other Alibaba jobs, for the full form to train on")
    result_folder: str = borrowed(ResultFolder, "result_folder", "results/paper")

    def unused(self) -> Reasons:
        if "multi_resource" not in self.experiments:
            yield "the multi_resource experiment is not run", ("alibaba", "alibaba_training")
        if not self.full:
            yield "nothing is trained without --full", ["alibaba_training"]
