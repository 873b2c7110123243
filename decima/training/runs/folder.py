"""A run's folder: its settings, metrics, checkpoints and summary (docs/reference/formats.md)."""

import dataclasses
import json
import math
import time
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from decima.policy.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from decima.policy.own_network.loading import network_metadata
from decima.policy.settings import BUILT_IN
from decima.policy.weights import Floats, Policy
from decima.schedulers.schemes import weights_fingerprint
from decima.support.files import append, make_folder, write_atomically, write_json
from decima.training.algorithm.events import Event, IterationDone, Stopped, StopReason
from decima.training.algorithm.setup import WorkerSetup
from decima.training.algorithm.state import TrainingState, Validation
from decima.training.runs.metrics import METRICS, metrics_line, read_metrics
from decima.training.runs.saved_state import as_checkpoint, state_in
from decima.training.runs.settings import RunOptions
from decima.training.settings import TrainConfig
from spark_env.support.errors import InputError, located
from spark_env.support.text_files import check_format, read_json

FORMAT = 1
CONFIG, SUMMARY, LAST, BEST = "config.json", "summary.json", "last.npz", "best.npz"
PATH_SETTINGS = ("job_folder", "workload", "mix_workload")
_ROOM_FOR_SUMMARY, _SUMMARY_BYTES = ".room_for_summary", 16_384
"""A file that is removed at the end, so that even a full disk can take the summary that says so."""


def new_folder_under(parent: Path) -> Path:
    stem = time.strftime("%Y%m%d-%H%M%S")
    make_folder(parent)
    for attempt in count(1):
        folder = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


def read_saved_settings(folder: Path) -> dict[str, Any]:
    """Read config.json: `settings` decide the weights, and `options` say how the run was last carried out."""
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder}: no run to resume here ({CONFIG} is missing)")
    with located(folder / CONFIG):
        document = read_json(folder / CONFIG)
        check_format(document, FORMAT)
        if not all(isinstance(document.get(key), dict) for key in ("settings", "options")):
            raise InputError('expected the objects "settings" and "options"')
        return document


def read_summary(folder: Path) -> dict[str, Any]:
    """Read summary.json. It is empty for a run that has not stopped yet."""
    if not (folder / SUMMARY).exists():
        return {}
    with located(folder / SUMMARY):
        check_format(summary := read_json(folder / SUMMARY), FORMAT)
    return summary


def holds_run(folder: Path) -> bool:
    has_own_file = any((folder / name).exists() for name in (CONFIG, METRICS, SUMMARY, LAST, BEST))
    return has_own_file or any(folder.glob("model_ep_*.npz"))


class RunFolder:
    """Holds the folder for one run, and as a callback keeps its files up to date."""

    def __init__(self, path: Path, setup: WorkerSetup, options: RunOptions, started_at: float) -> None:
        self.path = path
        self._config, self._options, self._clock_zero = setup.config, options, started_at
        settings = setup.config.as_recorded()
        # Weights and deadlines that the objective does not read may change between sittings.
        sees_attributes = setup.config.recipe.objective(1.0).reads_job_attributes
        self._metadata = {
            "settings": {name: value for name, value in settings.items() if name not in PATH_SETTINGS},
            "workload_fingerprint": "".join(
                scenario.catalogue.fingerprint(with_attributes=sees_attributes)
                for scenario in (setup.scenario, setup.mix_scenario)
                if scenario
            ),
            **network_metadata(setup.config.architecture),
        }
        self._workload = setup.scenario.catalogue.provenance()
        self._lock = FileLock(path / ".lock", timeout=0)
        self._saved_best_cost = math.inf

    def __enter__(self) -> Self:
        make_folder(self.path)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{self.path}: another run is using this folder") from None
        if not self._options.resume and holds_run(self.path):
            self._lock.release()
            raise InputError(
                f"{self.path}: already holds a run; add --resume, or choose another --model_folder"
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def saved_state(self) -> TrainingState | None:
        """The state to resume from, or None if the run was killed before its first checkpoint."""
        if not any((self.path / name).exists() for name in (LAST, METRICS)):
            return None
        checkpoint = load_checkpoint(self.path / LAST)
        with located(self.path / LAST):
            state = state_in(checkpoint)
            if checkpoint.metadata.get("workload_fingerprint") != self._metadata["workload_fingerprint"]:
                raise InputError(
                    f"was trained on other jobs than {self._workload['origin']}; give it the workload that "
                    f"{CONFIG} names, or fine-tune it with --saved_model"
                )
            if checkpoint.policy.architecture != self._config.architecture:
                raise InputError(f"has another architecture than {CONFIG} states")
        if (self.path / BEST).exists() and state.has_comparable_costs:
            validation = load_checkpoint(self.path / BEST).metadata.get("validation", {})
            self._saved_best_cost = validation.get("relative_cost", math.inf)
        return state

    def begin(self, state: TrainingState, pretrained: Policy | None) -> None:
        """Write the files from which the run can be resumed."""
        self._write_settings(pretrained)
        self._save_last(state)
        self._keep_metrics(state.iteration)
        (self.path / SUMMARY).unlink(missing_ok=True)
        write_atomically(self.path / _ROOM_FOR_SUMMARY, bytes(_SUMMARY_BYTES))

    def __call__(self, event: Event) -> None:
        match event:
            case IterationDone(state):
                # Metrics go first: a resumed run can drop surplus lines, but cannot make up missing ones.
                line = json.dumps(metrics_line(self._config, event, self._wall_s()))
                append(self.path / METRICS, f"{line}\n".encode())
                self._save_numbered(state)
                if state.is_validated:
                    self._save_best_if_better(state)
                    self._save_last(state)
            case Stopped():
                self._close(event)

    def _close(self, event: Stopped) -> None:
        try:
            self._save_last(event.resume_state)
            self._save_final_best(event)
        except OSError as error:
            event = dataclasses.replace(event, reason=StopReason.FAILED, error=event.error or error)
            raise
        finally:
            (self.path / _ROOM_FOR_SUMMARY).unlink(missing_ok=True)
            write_json(self.path / SUMMARY, _summary(self._config, event, self._wall_s()))

    def _wall_s(self) -> float:
        return round(time.monotonic() - self._clock_zero, 3)

    def _write_settings(self, pretrained: Policy | None) -> None:
        settings = self._config.as_recorded()
        settings |= {
            name: str(Path(settings[name]).resolve())
            for name in PATH_SETTINGS
            if settings[name] and Path(settings[name]).exists()
        }
        document: dict[str, Any] = {
            "settings": settings,
            "options": vars(self._options),
            "workload": self._workload,
        }
        earlier = read_saved_settings(self.path) if (self.path / CONFIG).exists() else {}
        if start := (weights_fingerprint(pretrained) if pretrained else earlier.get("start_fingerprint")):
            document["start_fingerprint"] = start
        write_json(self.path / CONFIG, {"format": FORMAT, **document})

    def _keep_metrics(self, iterations: int) -> None:
        """Drop the lines that came after the checkpoint, and take up the clock from the last."""
        path = self.path / METRICS
        lines = path.read_bytes().splitlines(keepends=True)[:iterations] if path.exists() else []
        lines = [line for line in lines if line.endswith(b"}\n")]
        write_atomically(path, b"".join(lines))
        if lines:
            self._clock_zero -= read_metrics(self.path)[-1]["wall_s"]

    def _save_last(self, state: TrainingState) -> None:
        save_checkpoint(self.path / LAST, as_checkpoint(state, self._config.architecture, self._metadata))

    def _save_final_best(self, event: Stopped) -> None:
        state, final = event.state, event.state.final_validation
        if event.reason in (StopReason.INTERRUPTED, StopReason.FAILED):
            self._save_best_if_better(state)
        elif state.is_validated or final is None or final.relative_cost < self._saved_best_cost:
            self._save_best(state, final)

    def _save_best_if_better(self, state: TrainingState) -> None:
        """Until the run ends, keep out untrained weights, and those worse than an earlier stop's."""
        is_trained = state.validations and (state.began_trained or state.best.iteration > 0)
        if is_trained and state.best.relative_cost < self._saved_best_cost:
            self._save_best(state, state.best)

    def _save_best(self, state: TrainingState, validation: Validation | None) -> None:
        if not state.has_comparable_costs and (self.path / BEST).exists():
            return  # Nothing has been validated since it was saved.
        if validation is None:
            self._save_policy(BEST, state.averaged_weights, {"iteration": state.iteration})
        else:
            self._save_policy(BEST, state.best_weights, {"validation": validation._asdict()})
            self._saved_best_cost = validation.relative_cost

    def _save_numbered(self, state: TrainingState) -> None:
        done, interval = self._config.recipe.rl_iterations(state.iteration), self._options.model_save_interval
        if done > 0 and done % interval == 0:
            self._save_policy(f"model_ep_{done}.npz", state.averaged_weights, {"iteration": state.iteration})
            oldest = done - interval * self._options.num_saved_models
            (self.path / f"model_ep_{oldest}.npz").unlink(missing_ok=True)

    def _save_policy(self, name: str, weights: Floats, metadata: dict[str, Any]) -> None:
        policy = Policy(self._config.architecture, weights)
        save_checkpoint(self.path / name, Checkpoint(policy, self._metadata | metadata, {}))


def _summary(config: TrainConfig, event: Stopped, wall_s: float) -> dict[str, Any]:
    state = event.state
    warm_start = state.validation_at(config.recipe.warm_start_iterations)
    best = state.final_validation
    return {
        "format": FORMAT,
        "stop_reason": event.reason,
        "error": None if event.error is None else f"{type(event.error).__name__}: {event.error}",
        "verdict": event.verdict,
        "iterations": state.iteration,
        "rl_iterations": config.recipe.rl_done(state.iteration),
        "warm_start_jct_s": warm_start and warm_start.mean_jct_s,
        "warm_start_relative_cost": warm_start and warm_start.relative_cost,
        "best_jct_s": best and best.mean_jct_s,
        "best_relative_cost": best and best.relative_cost,
        "best_iteration": best and best.iteration,
        "convergence_window": config.checks.convergence_window,
        "jobs": state.jobs,
        "wall_s": wall_s,
    }


def resuming_in_python(folder: Path, network: str = BUILT_IN) -> str:
    """The call that resumes a run, which is the only way if its jobs are in no file."""
    return f"decima.train(workload, {arguments_to_resume(folder, network)})"


def arguments_to_resume(folder: Path, network: str) -> str:
    own = "" if network == BUILT_IN else f", network={network!r}"
    return f"resume=True, model_folder={str(folder)!r}{own}"
