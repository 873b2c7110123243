"""Every name that `import decima` offers. `**settings` are the commands' flags, by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from decima.evaluation.compare import compare as compare_schemes
from decima.evaluation.env_steps import agent_of, graph_env_in, recorded_steps
from decima.evaluation.evaluating import Evaluation, evaluate
from decima.evaluation.given_schedulers import GivenScheduler, as_scheduler, lineup_of, refuse_credentials_in
from decima.evaluation.lineup import Lineup
from decima.evaluation.results.schedules import results_of
from decima.evaluation.schedule import Schedule
from decima.evaluation.settings import EvaluateOptions
from decima.evaluation.statistics import Figures
from decima.evaluation.tracing.trace import Trace
from decima.schedulers.playing_out import costs_of_choices
from decima.schedulers.settings import LEARNING_SRPT, SchemeFlags, SchemeOptions
from decima.spark.plugin.settings import PluginOptions
from decima.spark.report.report import Report, claiming_report
from decima.spark.report.settings import ReportOptions
from decima.training.algorithm.events import (
    STOP,
    Callback,
    Event,
    IterationDone,
    Started,
    Stopped,
    StopReason,
)
from decima.training.algorithm.state import Validation
from decima.training.runs.folder import BEST, arguments_to_resume
from decima.training.runs.kept_weights import kept_weights
from decima.training.runs.recipes import TRAIN_SECTIONS
from decima.training.runs.resolving import resolve_run
from decima.training.runs.run import run_training
from decima.training.runs.settings import RunOptions
from decima.training.runs.training_run import TrainingRun
from decima.workers.settings import AgentOptions
from spark_env.heuristics.heuristic import Range
from spark_env.objectives.objective import Objective, SumOverJobs
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.reading import SCENARIO_SECTIONS, read_scenario, with_workloads_objective
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import Pace
from spark_env.simulator.arrivals import Arrivals
from spark_env.support.errors import InputError, RunError
from spark_env.support.limits import MAX_EVALUATION_JOBS
from spark_env.support.notices import notice
from spark_env.support.raw_settings import RawSettings, note_unused, section_from
from spark_env.support.settings import names_in, refuse_unknown, whole_number
from spark_env.support.users_code import UsersCodeFailed, import_name
from spark_env.view.python_scheduler import Choice, Scheduler
from spark_env.view.snapshot import JobView, Snapshot, StageView
from spark_env.workload import sources
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.settings import JobSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "STOP",
    "Choice",
    "Evaluation",
    "Event",
    "Figures",
    "InputError",
    "IterationDone",
    "Job",
    "JobView",
    "Objective",
    "Outcome",
    "Range",
    "Report",
    "RunError",
    "Schedule",
    "Scheduler",
    "Snapshot",
    "Stage",
    "StageView",
    "Started",
    "StopReason",
    "Stopped",
    "SumOverJobs",
    "Trace",
    "TrainingRun",
    "Validation",
    "Workload",
    "compare",
    "env_agent",
    "load_workload",
    "play_out",
    "plot",
    "record",
    "report",
    "simulate",
    "spark_conf",
    "trace",
    "train",
]

_MOST_FUTURES = 10_000
_SCHEME_SETTINGS = [name for name in names_in(SchemeFlags) if name != "test_schemes"]


def load_workload(source: str | Path | None = None, **settings: Any) -> Workload:
    """Read a workload file, a shipped workload or a trace folder. By default, make synthetic jobs."""
    refuse_unknown(settings, names_in(JobSource))
    if source is not None:
        settings["job_folder" if Path(source).is_dir() else "workload"] = source
    note_unused(settings, (job_source := JobSource(**settings)).unused())
    return sources.load_workload(job_source)


def simulate(
    scheduler: GivenScheduler, workload: Workload | None = None, *, episode: int = 0, **settings: Any
) -> Schedule:
    """Run one of the episodes that `compare` would, with the same settings."""
    with _users_own_exceptions():
        scenario, arrivals, lineup = _one_episode(scheduler, workload, episode, settings)
        schemes = dict([lineup.only(scenario)])
        [[outcome]] = compare_schemes(scenario, arrivals, schemes, 1, spans_are_tasks=True).outcomes.values()
    [(_, jobs, _)] = arrivals.values()
    names = tuple(scenario.catalogue.names[job] for job in jobs)
    return Schedule(names, outcome.arrival_ms, outcome.completion_ms, outcome.spans)


def trace(
    scheduler: GivenScheduler, workload: Workload | None = None, *, episode: int = 0, **settings: Any
) -> Trace:
    """Run the episode that `simulate` would, and keep each of its decisions and tasks."""
    with _users_own_exceptions():
        scenario, arrivals, lineup = _one_episode(scheduler, workload, episode, settings)
        scenario.check_figures()
        return Trace(lineup.only(scenario)[1], scenario.episodes(arrivals)[0], scenario.workload)


def _one_episode(
    scheduler: GivenScheduler, workload: Workload | None, episode: int, settings: RawSettings
) -> tuple[Scenario, dict[int, Arrivals], Lineup]:
    refuse_unknown(settings, [*names_in(*SCENARIO_SECTIONS), *_SCHEME_SETTINGS])
    scenario = _scenario(workload, settings)
    arrivals = scenario.arrivals_at(whole_number("episode", episode, 0, MAX_EVALUATION_JOBS))
    flags = section_from(SchemeFlags, with_workloads_objective(settings, scenario))
    lineup = lineup_of(flags, scenario, [scheduler])
    note_unused(settings, scenario.spec.unused(scenario.workload), lineup.unused())
    return scenario, arrivals, lineup


def compare(
    schedulers: Sequence[GivenScheduler] | Mapping[str, GivenScheduler] | None = None,
    workload: Workload | None = None,
    **settings: Any,
) -> Evaluation:
    """Run each scheduler on the same arrivals and task durations. A mapping gives them labels.

    The default schedulers are those of the command `evaluate`.
    """
    refuse_unknown(
        settings,
        [*names_in(*SCENARIO_SECTIONS, AgentOptions), *_SCHEME_SETTINGS, "num_exp", "pictured_episodes"],
    )
    scenario = _scenario(workload, settings)
    flags = section_from(SchemeFlags, with_workloads_objective(settings, scenario))
    options, agents = section_from(EvaluateOptions, settings), section_from(AgentOptions, settings)
    with _users_own_exceptions():
        if schedulers is None:
            lineup = Lineup.of_default_table(flags, scenario.cluster)
        else:
            lineup = lineup_of(flags, scenario, schedulers)
        note_unused(
            settings,
            scenario.spec.unused(scenario.workload),
            lineup.unused(has_table=True),
            options.unused(agents),
        )
        scenario.check_figures()
        return evaluate(scenario, lineup.fitted(scenario), lineup.options, options, agents)


def train(
    workload: Workload | None = None,
    *,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
    **settings: Any,
) -> TrainingRun:
    """Train a scheduler. Agents never import the calling script, so it needs no `__main__` guard."""
    refuse_unknown(settings, names_in(RunOptions, AgentOptions, Pace, *TRAIN_SECTIONS))
    # The network and the teacher are looked up by name before any section is built.
    settings = {
        name: import_name(value) if isinstance(value, type) else value for name, value in settings.items()
    }
    spec = resolve_run(settings if workload is None else settings | {"workload": workload})
    folder, stopped = run_training(spec, callbacks, progress=progress)
    network = spec.config.architecture.network
    if stopped.reason == StopReason.INTERRUPTED:
        raise KeyboardInterrupt(f"the run is saved; go on with {arguments_to_resume(folder, network)}")
    if caveat := kept_weights(folder / BEST).caveat:
        notice(f"{folder / BEST} holds {caveat}")
    return TrainingRun(folder, folder / BEST, stopped.reason, stopped.iteration, network)


def report(logs: str | Path | Iterable[str | Path], **settings: Any) -> Report:
    """Advice from Spark event logs. It writes files only if it is given an `output`."""
    from decima.spark.report.reporting import make_report

    refuse_unknown(settings, names_in(ReportOptions))
    paths = list(logs) if isinstance(logs, Iterable) and not isinstance(logs, str) else [logs]
    if not (paths and all(isinstance(path, str | Path) for path in paths)):
        raise InputError("report takes the path of an event log or a folder, or a list of such paths")
    given = {name: value for name, value in settings.items() if value is not None}
    options = section_from(ReportOptions, given)
    if "output" not in given:
        return make_report(paths, options)
    with claiming_report(options.output, paths):
        (made := make_report(paths, options)).save(options.output)
    return made


def spark_conf(
    scheduler: GivenScheduler = LEARNING_SRPT, workload: str | Path | Workload | None = None, **settings: Any
) -> dict[str, str]:
    """The Spark settings that switch the plug-in on. `workload` holds earlier runs of the queries."""
    from decima.spark.plugin.conf import plugin_conf, unused_by_plugin

    refuse_unknown(settings, names_in(PluginOptions))
    refuse_credentials_in("scheduler", scheduler)
    refuse_credentials_in("workload", workload)
    scheduler, options = as_scheduler(scheduler), section_from(PluginOptions, settings)
    note_unused(settings | {"workload": workload}, unused_by_plugin(scheduler, options))
    with _users_own_exceptions():
        return plugin_conf(scheduler, workload, options)


def plot(subject: Evaluation | TrainingRun | Job) -> dict[str, "Figure"]:
    """The pictures that the commands would write, by file name, as matplotlib figures."""
    from decima.evaluation.plots.dag import job_dag
    from decima.evaluation.plots.learning import curves_of_run
    from decima.evaluation.plots.result_pictures import result_figures
    from decima.evaluation.plots.style import NamedFigures

    match subject:
        case Evaluation():
            return NamedFigures(result_figures(results_of(subject.comparison)))
        case TrainingRun():
            return NamedFigures(learning_curves=curves_of_run(subject.folder))
        case Job():
            return NamedFigures(dag=job_dag(subject))
    raise InputError(f"plot takes what compare or train returns, or a Job, not a {type(subject).__name__}")


def env_agent(
    scheduler: GivenScheduler, env: gymnasium.Env[Any, Any], **settings: Any
) -> Callable[[], NDArray[np.int64]]:
    """A function that gives the scheduler's action for the present step of a SparkScheduling-v0 env."""
    refuse_unknown(settings, _SCHEME_SETTINGS)
    scenario = (graph_env := graph_env_in(env)).scenario
    flags = section_from(SchemeFlags, {"learn_obj": graph_env.learn_obj, **settings})
    lineup = lineup_of(flags, scenario, [scheduler])
    note_unused(settings, lineup.unused())
    return _users_own_exceptions()(agent_of(lineup.only(scenario)[1], graph_env))


def record(
    scheduler: GivenScheduler,
    env: gymnasium.Env[Any, Any],
    *,
    episodes: int = 1,
    seed: int = 0,
    **settings: Any,
) -> dict[str, NDArray[Any]]:
    """The scheduler's observations, actions and rewards in a SparkScheduling-v0 env, as arrays by name."""
    count = whole_number("episodes", episodes, 1, MAX_EVALUATION_JOBS)
    return recorded_steps(env_agent(scheduler, env, **settings), env, count, seed)


def play_out(
    snapshot: Snapshot, choices: list[Choice], scheduler: str = "srpt", *, futures: int = 8, **settings: Any
) -> NDArray[np.float64]:
    """The cost of each choice on each of some drawn futures, if the named scheduler plays on after it."""
    refuse_unknown(settings, ["learn_obj", "parameters", "saved_model"])
    count = whole_number("futures", futures, 1, _MOST_FUTURES)
    return costs_of_choices(snapshot, choices, scheduler, count, section_from(SchemeOptions, settings))


@contextmanager
def _users_own_exceptions() -> Iterator[None]:
    """Hand callers what their own scheduler raised, unless it would end their loop or program in silence."""
    try:
        yield
        return
    except UsersCodeFailed as failure:
        raised = failure.__cause__
        if raised is None or isinstance(raised, StopIteration | StopAsyncIteration | SystemExit):
            raise
        raised.add_note(str(failure).partition("\nTraceback")[0])
    raise raised


def _scenario(workload: Workload | None, settings: RawSettings) -> Scenario:
    if workload is not None and (clash := set(settings) & set(names_in(JobSource))):
        raise InputError(f"{min(clash)} has no meaning beside a workload; give it to load_workload")
    return Scenario.of(*read_scenario(settings if workload is None else {**settings, "workload": workload}))
