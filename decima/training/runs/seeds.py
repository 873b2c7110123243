"""How runs that differ only in their seeds lie on disk (docs/formats.md)."""

import re
from pathlib import Path

from decima.schedulers.settings import LEARNED
from decima.training.algorithm.events import StopReason
from decima.training.runs.folder import CONFIG, read_summary

_SEED_FOLDER = re.compile(r"seed_(0|[1-9][0-9]*)")


def seed_folder(group: Path, seed: int) -> Path:
    return group / f"seed_{seed}"


def runs_by_seed(group: Path) -> dict[int, Path]:
    """Empty unless the folder is a group of runs, and not a run itself."""
    if not group.is_dir() or (group / CONFIG).exists():
        return {}
    matches = {
        each: _SEED_FOLDER.fullmatch(each.name) for each in group.iterdir() if (each / CONFIG).is_file()
    }
    return dict(sorted((int(match[1]), each) for each, match in matches.items() if match))


def has_finished(run: Path) -> bool:
    reason = read_summary(run).get("stop_reason")
    return reason in (StopReason.CONVERGED, StopReason.COLLAPSED, StopReason.NUM_EP, StopReason.TIME_BUDGET)


def groups_in(sweep: Path) -> dict[str, Path]:
    """By label. A sweep that varies no setting is one group."""
    if runs_by_seed(sweep):
        return {LEARNED: sweep}
    inside = sorted(sweep.iterdir()) if sweep.is_dir() and not (sweep / CONFIG).exists() else []
    return {each.name: each for each in inside if runs_by_seed(each)}
