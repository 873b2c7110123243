"""Carries out a training run: its folder, its starting point, its agents and its signals."""

import shlex
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from decima.policy.checkpoint import load_checkpoint
from decima.policy.playing import check_policy_fits
from decima.support.machine import agent_count
from decima.training.algorithm.agreement import check_agreement
from decima.training.algorithm.budget import BudgetSpent, TimeBudget
from decima.training.algorithm.events import Callback, Event, IterationDone, Stopped
from decima.training.algorithm.loop import train
from decima.training.algorithm.setup import WorkerSetup, build_setup, validation_episodes
from decima.training.algorithm.state import TrainingState
from decima.training.algorithm.stopping import Limits
from decima.training.algorithm.teachers import run_teacher
from decima.training.algorithm.validation import Validator
from decima.training.runs.folder import LAST, RunFolder, holds_run, new_folder_under, resuming_in_python
from decima.training.runs.progress import ProgressBar
from decima.training.runs.resolving import RunSpec
from decima.training.runs.saved_state import state_in
from decima.training.runs.tensorboard_log import TensorBoardLog, tensorboard_is_installed
from decima.workers.connect import connect
from decima.workers.in_process import InProcess
from decima.workers.local import Agents
from spark_env.jit.heartbeat import listening
from spark_env.simulator.episode import check_size
from spark_env.support.errors import located
from spark_env.support.notices import notice
from spark_env.support.progress import progress_bar

if TYPE_CHECKING:
    from decima.workers.dask_pool import DaskPool

_LONGEST_WAIT_S = 3600


def run_training(
    spec: RunSpec,
    callbacks: Sequence[Callback] = (),
    *,
    progress: bool = True,
    heading: bool = True,
    budget: TimeBudget | None = None,
) -> tuple[Path, Stopped]:
    """Train, and return the run's folder and how it stopped. A caller may pass a budget that it shares."""
    config, options, budget = spec.config, spec.options, budget or TimeBudget(spec.options.time_budget)
    setup = build_setup(config, spec.workload, spec.mix_workload)
    for entry in range(len(setup.mix)):  # What is refused here leaves no folder behind.
        for episode in validation_episodes(setup, entry):
            check_size(episode.catalogue, episode.arrivals)
            check_policy_fits(config.architecture, episode)
    if _will_imitate(spec):
        with suppress(BudgetSpent), listening(budget.check):  # The run then ends before it needs a teacher.
            setup = setup._replace(teacher=run_teacher(config, spec.workload, options.saved_model))
    limits = Limits(options.num_ep, budget, when_flat=options.num_ep is None or options.early_stop)
    with _stop_event(budget) as stop, _open_pool(spec, setup, stop) as agents:
        path = new_folder_under(Path("runs")) if options.model_folder is None else Path(options.model_folder)
        with RunFolder(path, setup, options, budget.started_at) as folder:
            saved = folder.saved_state() if options.resume else None
            folder.begin(state := saved or TrainingState.initial(config, spec.pretrained), spec.pretrained)
            built_in: list[Callback] = [folder, _note_dropped_warm_start]
            if tensorboard_is_installed():
                built_in.append(TensorBoardLog(path, config))
            if progress and heading:
                print(f"Run folder: {path}   Agents: {agents.count}")
                print("A machine's first run also compiles, for about a minute.")
            if progress:
                built_in.append(ProgressBar(config, limits))
            listeners = [*built_in, *callbacks]
            validate, waiting_for = Validator(setup, agents), progress_bar if progress else nullcontext
            try:
                check = partial(check_agreement, setup, agents, agents.count)
                return path, train(setup, state, agents, validate, limits, listeners, waiting_for, check)
            except Exception as error:
                error.add_note(f"The run is saved: go on with {_how_to_resume(spec, path)}")
                raise


def _note_dropped_warm_start(event: Event) -> None:
    match event:
        case IterationDone(state, schedule) if schedule.imitate and state.is_back_at_start:
            notice("the warm start made validation worse, so RL goes on from the starting weights")


def _will_imitate(spec: RunSpec) -> bool:
    """Whether a warm start is to come: not if the folder will be refused, or the run is past it."""
    if not spec.config.recipe.warm_start_iterations:
        return False
    if spec.options.model_folder is None or not holds_run(folder := Path(spec.options.model_folder)):
        return True
    if not spec.options.resume or not (folder / LAST).exists():
        return spec.options.resume
    checkpoint = load_checkpoint(folder / LAST)
    with located(folder / LAST):
        return state_in(checkpoint).iteration < spec.config.recipe.warm_start_iterations


def _how_to_resume(spec: RunSpec, folder: Path) -> str:
    if spec.config.scenario.source is None:
        return resuming_in_python(folder, spec.config.architecture.network)
    return flags_to_resume(spec, folder)


def flags_to_resume(spec: RunSpec, folder: Path) -> str:
    return shlex.join(["--resume", "--model_folder", str(folder), *network_flag(spec)])


def network_flag(spec: RunSpec) -> list[str]:
    """What a command needs in order to load this run's files."""
    return [] if spec.config.architecture.is_built_in else ["--network", spec.config.architecture.network]


def _open_pool(spec: RunSpec, setup: WorkerSetup, stop: threading.Event) -> "Agents | DaskPool | InProcess":
    if spec.agent_options.dask_address is not None:
        return connect(setup, spec.agent_options, notice, stop)
    if spec.options.num_agents == 0:
        return InProcess(setup, stop, notice)
    count = agent_count(spec.options.num_agents, spec.config.recipe.units, notice)
    return Agents(setup, count, stop, notice, spec.agent_options.agent_timeout)


@contextmanager
def _stop_event(budget: TimeBudget) -> Iterator[threading.Event]:
    """Turn Ctrl-C, SIGTERM and the budget's deadline into a flag, so that they never cut a write short."""
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}

    def stop_at_deadline() -> None:
        while not (budget.is_spent or stop.wait(min(budget.remaining_s, _LONGEST_WAIT_S))):
            pass
        stop.set()

    threading.Thread(target=stop_at_deadline, daemon=True).start()
    try:
        yield stop
    finally:
        stop.set()
        for number, handler in previous.items():
            signal.signal(number, handler)
