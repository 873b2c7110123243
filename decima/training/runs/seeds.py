"""Groups of runs that differ only in their seeds: how they lie on disk, and when they are a fair group."""

import re
from collections.abc import Iterable, Mapping
from itertools import combinations, permutations
from pathlib import Path
from typing import Any, NamedTuple

from decima.policy.checkpoint import load_checkpoint
from decima.schedulers.settings import LEARNED
from decima.training.algorithm.events import StopReason
from decima.training.runs.folder import BEST, CONFIG, LAST, PATH_SETTINGS, read_saved_settings, read_summary
from decima.training.runs.recipes import config_from
from decima.training.runs.without_later_settings import with_implied_settings
from spark_env.objectives.registry import MEAN
from spark_env.support.errors import InputError, located, shown
from spark_env.support.notices import notice_once

LIMITS = ("num_ep", "time_budget", "early_stop")
"""The options that say when a run stops."""
_SEED_FOLDER = re.compile(r"seed_(0|[1-9][0-9]*)")
_START = "the checkpoints that they started from"
_BY_ITSELF = (StopReason.CONVERGED, StopReason.COLLAPSED)
_BY_A_LIMIT = (StopReason.NUM_EP, StopReason.TIME_BUDGET)
_LEAST_SHARE_IN_EQUAL_TIME = 0.5
"""Runs with one time budget differ in speed. Beyond this, one lost its time to compiling, or was resumed."""


def seed_folder(group: Path, seed: int) -> Path:
    return group / f"seed_{seed}"


def seed_folders(group: Path) -> dict[int, Path]:
    """The runs in a group's folder, by seed. Empty for any other folder, a single run's included."""
    if not group.is_dir() or (group / CONFIG).exists():
        return {}
    matches = {run: _SEED_FOLDER.fullmatch(run.name) for run in group.iterdir() if (run / CONFIG).is_file()}
    return dict(sorted((int(match[1]), run) for run, match in matches.items() if match))


def groups_in(sweep: Path) -> dict[str, Path]:
    """The groups in a sweep's folder, by label. A sweep that varies no setting is one group."""
    if seed_folders(sweep):
        return {LEARNED: sweep}
    inside = sorted(sweep.iterdir()) if sweep.is_dir() and not (sweep / CONFIG).exists() else []
    return {group.name: group for group in inside if seed_folders(group)}


def has_finished(run: Path) -> bool:
    return read_summary(run).get("stop_reason") in (*_BY_ITSELF, *_BY_A_LIMIT)


def runs_by_seed(group: Path, *, finished: bool = False) -> dict[int, Path]:
    """The `seed_folders` of a group, which is refused if its runs differ in more than the seed.

    Curves compare runs at equal iterations, so they may show runs that are still going. Whoever compares
    the final policies asks for `finished` runs.
    """
    folders = seed_folders(group)
    runs = list(map(_Run.read, folders.values())) if len(folders) > 1 else []
    for run, other in combinations(runs, 2):
        if difference := _difference_in_recipe(run, other):
            raise _refusal(run, other, difference, "Compare them under separate labels")
        if run.settings["seed"] == other.settings["seed"]:
            notice_once(f"{run.folder} and {other.folder} were trained with one seed, so they are one run")
    if finished and (unfinished := [run.folder.name for run in runs if not run.has_ended]):
        raise InputError(
            f"{group}: {', '.join(unfinished)} did not finish training, so the runs are not a group yet. "
            "Run the sweep again, resume each, or compare them under separate labels"
        )
    for run, other in permutations([run for run in runs if run.has_ended], 2):
        if difference := _difference_in_length(run, other):
            raise _refusal(run, other, difference, "Resume them with one --num_ep, or label them separately")
    return folders


class _Run(NamedTuple):
    folder: Path
    settings: dict[str, Any]
    options: dict[str, Any]
    fingerprints: dict[str, str | None]
    """Hashes of its jobs and its start, by the words that name each. None where its files do not tell."""
    stop_reason: str | None
    rl_iterations: int

    @classmethod
    def read(cls, folder: Path) -> "_Run":
        saved, summary = read_saved_settings(folder), read_summary(folder)
        stored = with_implied_settings(saved["settings"])
        with located(folder / CONFIG):  # A user's objective need not be importable for its name to be read.
            settings = config_from(stored | {"learn_obj": MEAN}).as_recorded()
        settings["learn_obj"] = stored.get("learn_obj", MEAN)
        checkpoint = next((folder / name for name in (BEST, LAST) if (folder / name).exists()), None)
        metadata = load_checkpoint(checkpoint).metadata if checkpoint else {}
        fingerprints = {
            _START: saved.get("start_fingerprint"),
            "their workloads": saved.get("workload", {}).get("fingerprint"),
            "the jobs that they trained on": metadata.get("workload_fingerprint"),
        }
        ending = summary.get("stop_reason"), summary.get("rl_iterations", 0)
        return cls(folder, settings, saved["options"], fingerprints, *ending)

    @property
    def has_ended(self) -> bool:
        return self.stop_reason in (*_BY_ITSELF, *_BY_A_LIMIT, StopReason.CALLBACK)


def _difference_in_recipe(run: _Run, other: _Run) -> str | None:
    """What the runs were given differently, if anything. Files may move, so fingerprints stand for paths."""
    names = [name for name in run.settings if name not in ("seed", *PATH_SETTINGS)]
    differences = _unequal(names, run.settings, other.settings)
    if not (run.fingerprints[_START] and other.fingerprints[_START]):
        differences += _unequal(["saved_model"], run.options, other.options)
    if differences:
        return ", ".join(differences)
    for subject, fingerprint in run.fingerprints.items():
        if fingerprint and other.fingerprints[subject] not in (None, fingerprint):
            return subject
    return None


def _difference_in_length(run: _Run, other: _Run) -> str | None:
    """How `run` had less training than `other`, unless it converged sooner or was only a little slower."""
    if run.rl_iterations >= other.rl_iterations or {run.stop_reason, other.stop_reason} <= {*_BY_ITSELF}:
        return None
    limits = _unequal(LIMITS, run.options, other.options)
    is_close = run.rl_iterations >= _LEAST_SHARE_IN_EQUAL_TIME * other.rl_iterations
    if not limits and (
        run.stop_reason in _BY_ITSELF or (run.stop_reason == StopReason.TIME_BUDGET and is_close)
    ):
        return None
    return ", ".join([f"RL iterations ({run.rl_iterations:,} and {other.rl_iterations:,})", *limits])


def _unequal(names: Iterable[str], ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} ({shown(ours.get(name))} and {shown(theirs.get(name))})"
        for name in names
        if ours.get(name) != theirs.get(name)
    ]


def _refusal(run: _Run, other: _Run, difference: str, remedy: str) -> InputError:
    return InputError(
        f"{run.folder.parent}: {run.folder.name} and {other.folder.name} are not seeds of one recipe, "
        f"as they differ in {difference}. {remedy}"
    )
