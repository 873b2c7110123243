"""The settings of evaluations, and of what is made from them."""

from dataclasses import dataclass

from decima.schedulers.settings import OneScheduler
from decima.training.runs.settings import RunOptions
from decima.workers.settings import AgentOptions
from spark_env.cluster.settings import Cluster
from spark_env.importers.settings import ImportFilters
from spark_env.support.limits import MAX_EVALUATION_JOBS
from spark_env.support.settings import Reasons, Settings, borrowed, check_window, names_in, setting
from spark_env.workload.settings import JobSource

PICTURE_FORMATS = ("png", "pdf", "svg")


@dataclass(frozen=True)
class ResultFolder(Settings):
    """Output"""

    result_folder: str = setting("results", "the folder for what the command writes")


@dataclass(frozen=True)
class JobPicture(Settings):
    """A job's picture"""

    job: str | None = setting(None, "draw this job's DAG into result_folder")


@dataclass(frozen=True)
class PictureOptions(Settings):
    """Pictures"""

    picture_formats: tuple[str, ...] = setting(("png",), "the pictures' file types", choices=PICTURE_FORMATS)


@dataclass(frozen=True)
class ExportOptions(PictureOptions):
    """Pictures and tables for a paper"""

    tables: tuple[str, ...] = setting((), "also write the table to these files: .csv, .md or .tex")


@dataclass(frozen=True)
class SweepOptions(Settings):
    """Sweep"""

    seeds: tuple[int, ...] = setting((1, 2, 3), "train each setting once with each of these", minimum=0)
    vary: tuple[str, ...] = setting(
        (), "train every combination of these settings, each given as lr=0.001,0.004"
    )


@dataclass(frozen=True)
class TraceOptions(OneScheduler, ResultFolder):
    """Trace"""

    episode: int = setting(
        0, "which of evaluate's episodes, counted from 0", minimum=0, maximum=MAX_EVALUATION_JOBS
    )


@dataclass(frozen=True)
class EvaluateOptions(ResultFolder):
    """Evaluation"""

    num_exp: int | None = setting(
        None, "episodes; by default 10, or all in --arrivals", minimum=1, maximum=10**6
    )
    canvs_visualization: bool = setting(True, "draw the first episodes and a job's DAG")
    pictured_episodes: int = setting(2, "how many episodes to draw", minimum=1)

    @property
    def episodes_to_draw(self) -> int:
        return self.pictured_episodes if self.canvs_visualization else 0

    def unused(self, agents: AgentOptions) -> Reasons:
        if not self.canvs_visualization:
            yield "--canvs_visualization is 0", ["pictured_episodes"]
        if agents.dask_address is None:
            yield "there is no --dask_address", ["agent_timeout"]


@dataclass(frozen=True)
class PlotOptions(JobPicture):
    """What to draw (by default, the results in ./results)"""

    result_folder: str | None = borrowed(ResultFolder, "result_folder", None, "redraw this evaluation")
    window: tuple[float, ...] = borrowed(
        ImportFilters, "window", (), "first and last second of its Gantt charts"
    )
    model_folder: str | None = borrowed(
        RunOptions, "model_folder", None, "redraw the learning curves of this run or sweep"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_window(self.window)

    @property
    def redraws_results(self) -> bool:
        return self.job is None and (self.result_folder is not None or self.model_folder is None)

    def unused(self, source: JobSource) -> Reasons:
        yield from source.unused() if self.job is not None else [("there is no --job", names_in(JobSource))]
        if not self.redraws_results:
            yield "no evaluation is redrawn", ("window", "tables")


@dataclass(frozen=True)
class SummaryOptions(JobPicture, ResultFolder):
    """Summary"""

    exec_cap: int | None = borrowed(Cluster, "exec_cap", None, "state the load on this many executors")

    def unused(self) -> Reasons:
        if self.job is None:
            yield "there is no --job to draw", ["result_folder"]
