"""Carries out a training run: its folder, its starting point, its agents and its signals."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from decima.config import RunOptions, TrainConfig
from decima.machine import agent_count
from decima.policy.weights import Policy
from decima.training.agents import Agents
from decima.training.events import Callback, Stopped
from decima.training.loop import Limits, train
from decima.training.problem import build_problem, validation_episodes
from decima.training.progress import ProgressBar, notice
from decima.training.run_folder import RunFolder, new_folder_under
from decima.training.state import TrainingState
from decima.training.tensorboard_log import TensorBoardLog, tensorboard_is_installed
from spark_env.simulator.episode import check_size
from spark_env.workload import Workload


def run_training(
    config: TrainConfig, options: RunOptions, workload: Workload, pretrained: Policy | None = None
) -> tuple[Path, Stopped]:
    started_at = time.monotonic()
    problem = build_problem(config, workload)
    for episode in validation_episodes(problem, 0):  # Refused here, it leaves no folder behind.
        check_size(episode.catalogue, episode.arrivals)
    limits = Limits(
        rl_iterations=options.num_ep,
        deadline=None if options.time_budget is None else started_at + options.time_budget,
        when_flat=options.num_ep is None or options.early_stop,
    )
    path = new_folder_under(Path("runs")) if options.model_folder is None else Path(options.model_folder)
    with _stop_on_signals() as stop, RunFolder(path, problem, options, started_at) as folder:
        state = folder.saved_state() if options.resume else TrainingState.initial(config, pretrained)
        count = agent_count(options.num_agents, config.recipe.units, notice)
        print(f"Run folder: {path}   Agents: {count}")
        callbacks: list[Callback] = [folder, ProgressBar(config, limits)]
        if tensorboard_is_installed():
            callbacks.append(TensorBoardLog(path, config))
        with Agents(problem, count, stop, notice) as agents:
            return path, train(problem, state, agents, limits, callbacks)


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
