"""The functions of the Python API (docs/python.md). Their `**settings` are the commands' flags, by name."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from decima.evaluation.evaluation import Evaluation, evaluate
from decima.evaluation.python_scheme import PythonScheme, checked_scheduler
from decima.evaluation.results import results_of
from decima.evaluation.schemes import PolicyScheme, Scheme, fitted, load_schemes
from decima.options import AgentOptions, RunOptions, Schemes
from decima.recipes import TRAIN_SECTIONS
from decima.training.events import Callback, StopReason
from decima.training.plan import plan_run
from decima.training.run import run_training
from decima.training.run_folder import BEST
from spark_env import sources
from spark_env.config import JobSource, Pace
from spark_env.envs.graph import GraphEnv
from spark_env.errors import InputError
from spark_env.heuristics import BASELINE
from spark_env.limits import MAX_EVALUATION_JOBS
from spark_env.scenario import SECTIONS, Scenario
from spark_env.scheduler import Scheduler
from spark_env.settings import names_in, refuse_unknown, section_from, whole_number
from spark_env.workload import Job, Workload

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SchedulerLike: TypeAlias = str | Path | Scheduler | type[Scheduler]
"""A scheme's name, the path of a checkpoint or a run folder, or a scheduler of your own."""

_SCHEME_SETTINGS = [name for name in names_in(Schemes) if name != "test_schemes"]


@dataclass(frozen=True)
class Schedule:
    """One episode's jobs, in arrival order."""

    names: tuple[str, ...]
    arrival_ms: NDArray[np.int64]
    completion_ms: NDArray[np.int64]

    @property
    def mean_jct_s(self) -> float:
        return float(np.mean(self.completion_ms - self.arrival_ms) / 1000)


@dataclass(frozen=True)
class TrainingRun:
    folder: Path
    checkpoint: Path
    """best.npz, which `simulate` and `compare` take as a scheduler."""
    stop_reason: StopReason
    iterations: int


def load_workload(source: str | Path | None = None, **settings: Any) -> Workload:
    """From a workload file, a shipped workload's name or a trace folder. By default, synthetic jobs."""
    refuse_unknown(settings, names_in(JobSource))
    if source is not None:
        settings["job_folder" if Path(source).is_dir() else "workload"] = source
    return sources.load_workload(JobSource(**settings))


def simulate(
    scheduler: SchedulerLike, workload: Workload | None = None, *, episode: int = 0, **settings: Any
) -> Schedule:
    """Run one of the episodes that `compare` would, with the same settings."""
    refuse_unknown(settings, [*names_in(*SECTIONS), *_SCHEME_SETTINGS])
    scenario = _scenario(workload, settings)
    drawn = scenario.episode(whole_number("episode", episode, 0, MAX_EVALUATION_JOBS), scenario.traffic.seed)
    outcome = _scheme(scheduler, scenario, settings)(drawn)
    names = tuple(scenario.catalogue.names[each] for each in drawn.arrivals.job_in_workload)
    return Schedule(names, outcome.arrival_ms, outcome.completion_ms)


def compare(
    schedulers: Sequence[SchedulerLike] | Mapping[str, SchedulerLike] = Schemes.test_schemes,
    workload: Workload | None = None,
    **settings: Any,
) -> Evaluation:
    """Run each scheduler on the same arrivals and task durations. A mapping gives them labels."""
    refuse_unknown(
        settings, [*names_in(*SECTIONS, AgentOptions), *_SCHEME_SETTINGS, "num_exp", "pictured_episodes"]
    )
    scenario = _scenario(workload, settings)
    chosen, schemes = _schemes(_labelled(schedulers), scenario, settings)
    return evaluate(scenario, scenario.cluster, chosen, schemes, settings)


def train(
    workload: Workload | None = None,
    *,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **settings: Any,
) -> TrainingRun:
    """Agents are fresh interpreters that never import the calling script, so it needs no `__main__` guard."""
    refuse_unknown(settings, names_in(RunOptions, AgentOptions, Pace, *TRAIN_SECTIONS))
    if isinstance(workload, str | Path):
        workload, settings = None, settings | {"workload": workload}
    folder, stopped = run_training(plan_run(settings, workload), callbacks, progress=progress)
    if stopped.reason == StopReason.INTERRUPTED:
        raise KeyboardInterrupt(f"the run is saved; go on with resume=True, model_folder={str(folder)!r}")
    return TrainingRun(folder, folder / BEST, stopped.reason, stopped.iteration)


def plot(subject: Evaluation | TrainingRun | Job) -> dict[str, "Figure"]:
    """The pictures that the commands would write, by file name, as matplotlib figures."""
    from decima.plots.dag import job_dag
    from decima.plots.learning import curves_of_run
    from decima.plots.result_pictures import result_figures

    match subject:
        case Evaluation():
            return dict(result_figures(results_of(subject.comparison)))
        case TrainingRun():
            return {"learning_curves": curves_of_run(subject.folder)}
        case Job():
            return {"dag": job_dag(subject)}
    raise InputError(f"plot takes what compare or train returns, or a Job, not a {type(subject).__name__}")


def env_agent(
    scheduler: SchedulerLike, env: gymnasium.Env[Any, Any], **settings: Any
) -> Callable[[], NDArray[np.int64]]:
    """A function that gives the scheduler's action for the present step of a SparkScheduling-v0 env."""
    refuse_unknown(settings, _SCHEME_SETTINGS)
    if not isinstance(graph_env := env.unwrapped, GraphEnv):
        raise InputError("env_agent needs SparkScheduling-v0, whose actions can say any number of executors")
    scheme = _scheme(scheduler, graph_env.scenario, settings)
    sim, advise = None, None

    def act() -> NDArray[np.int64]:
        nonlocal sim, advise
        if not graph_env.is_running:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset()")
        if advise is None or sim is not graph_env.sim:
            sim, advise = graph_env.sim, scheme.adviser(graph_env.sim, graph_env.episode)
        return graph_env.action_for(advise())

    return act


def _scenario(workload: Workload | None, settings: dict[str, Any]) -> Scenario:
    if workload is not None and (clash := set(settings) & set(names_in(JobSource))):
        raise InputError(f"{min(clash)} has no meaning beside a workload; give it to load_workload")
    return Scenario(settings if workload is None else settings | {"workload": workload})


def _labelled(
    schedulers: Sequence[SchedulerLike] | Mapping[str, SchedulerLike],
) -> Mapping[str, SchedulerLike]:
    if isinstance(schedulers, str) or not isinstance(schedulers, Sequence | Mapping) or not schedulers:
        raise InputError("compare takes a list of schedulers, or a dict from labels to schedulers")
    if isinstance(schedulers, Mapping):
        return schedulers
    labels = [
        str(each) if isinstance(each, str | Path) else getattr(each, "__name__", type(each).__name__)
        for each in schedulers
    ]
    if len(set(labels)) < len(labels):
        raise InputError(f"two schedulers are named {max(labels, key=labels.count)}; label them with a dict")
    return dict(zip(labels, schedulers, strict=True))


def _schemes(
    schedulers: Mapping[str, SchedulerLike], scenario: Scenario, settings: dict[str, Any]
) -> tuple[Schemes, dict[str, Scheme]]:
    names = [each for each in schedulers.values() if isinstance(each, str)]
    wanted = section_from(Schemes, settings | {"test_schemes": names or [BASELINE]})
    chosen = fitted(wanted, scenario.workload, scenario.cluster, scenario.traffic)
    named = load_schemes(chosen)

    def scheme(scheduler: SchedulerLike) -> Scheme:
        if isinstance(scheduler, Path):
            return PolicyScheme.load(scheduler)
        return (
            named[scheduler]
            if isinstance(scheduler, str)
            else PythonScheme(checked_scheduler(scheduler, repr(scheduler)))
        )

    schemes = {str(label): scheme(each) for label, each in schedulers.items()}
    return dataclasses.replace(chosen, test_schemes=tuple(schemes)), schemes


def _scheme(scheduler: SchedulerLike, scenario: Scenario, settings: dict[str, Any]) -> Scheme:
    return _schemes({"only": scheduler}, scenario, settings)[1]["only"]
