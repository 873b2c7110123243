"""Carries out a training run: its folder, its starting point, its agents and its signals."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from decima.agents.connect import connect
from decima.agents.local import Agents
from decima.agents.pool import AgentsFailed
from decima.machine import agent_count
from decima.notices import notice
from decima.training.events import Callback, Stopped
from decima.training.loop import Limits, train
from decima.training.plan import Plan
from decima.training.problem import Problem, build_problem, validation_episodes
from decima.training.progress import ProgressBar
from decima.training.run_folder import RunFolder, new_folder_under
from decima.training.state import TrainingState
from decima.training.tensorboard_log import TensorBoardLog, tensorboard_is_installed
from decima.training.validation import Validator
from spark_env.simulator.episode import check_size

if TYPE_CHECKING:
    from decima.agents.dask_pool import DaskPool


def run_training(
    plan: Plan, callbacks: Sequence[Callback] = (), *, progress: bool = True
) -> tuple[Path, Stopped]:
    config, options, started_at = plan.config, plan.options, time.monotonic()
    problem = build_problem(config, plan.workload)
    for episode in validation_episodes(problem, 0):  # Refused here, it leaves no folder behind.
        check_size(episode.catalogue, episode.arrivals)
    limits = Limits(
        rl_iterations=options.num_ep,
        deadline=None if options.time_budget is None else started_at + options.time_budget,
        when_flat=options.num_ep is None or options.early_stop,
    )
    with _stop_on_signals() as stop, _open_pool(plan, problem, stop) as agents:
        path = new_folder_under(Path("runs")) if options.model_folder is None else Path(options.model_folder)
        with RunFolder(path, problem, options, started_at) as folder:
            state = (options.resume and folder.saved_state()) or TrainingState.initial(
                config, plan.pretrained
            )
            folder.begin(state)
            own: list[Callback] = [Validator(problem, agents), folder]
            if tensorboard_is_installed():
                own.append(TensorBoardLog(path, config))
            if progress:
                print(f"Run folder: {path}   Agents: {agents.count}")
                print("A machine's first run also compiles, for about a minute.")
                own.append(ProgressBar(config, limits))
            try:
                return path, train(problem, state, agents, limits, [*own, *callbacks])
            except AgentsFailed as error:
                raise AgentsFailed(
                    f"{error}\nThe run is saved: go on with --resume --model_folder {path}"
                ) from None


def _open_pool(plan: Plan, problem: Problem, stop: threading.Event) -> "Agents | DaskPool":
    if plan.agent_options.dask_address is not None:
        return connect(problem, plan.agent_options, notice, stop)
    count = agent_count(plan.options.num_agents, plan.config.recipe.units, notice)
    return Agents(problem, count, stop, notice, plan.agent_options.agent_timeout)


@contextlib.contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that they never cut a write short."""
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
