"""Reads the entries of `--test_schemes`, which may give a scheme or a checkpoint a label."""

from pathlib import Path

from decima.schedulers.settings import (
    LEARNING_SRPT,
    SPARK_FAIR,
    SPARK_POOLS,
    TUNED_HEURISTIC,
    WITH_POLICY,
    SchemeOptions,
)
from spark_env.heuristics.registry import HEURISTICS
from spark_env.support.errors import InputError, shown

HEURISTIC_NAMES = (*HEURISTICS, SPARK_FAIR, SPARK_POOLS, LEARNING_SRPT, TUNED_HEURISTIC)


def labelled_scheme(entry: str) -> tuple[str, str | Path]:
    """An entry's label and its scheduler. After `label=`, anything but a scheme's name is a checkpoint."""
    label, has_label, scheduler = entry.partition("=")
    if not has_label:
        return entry, entry
    if not (label.strip() and scheduler):
        raise InputError(f"expected label=CHECKPOINT, not {shown(entry)}")
    is_class = ":" in scheduler and "/" not in scheduler and not Path(scheduler).exists()
    is_name = is_class or scheduler in (*HEURISTIC_NAMES, *WITH_POLICY)
    return label, scheduler if is_name else Path(scheduler)


def by_label(options: SchemeOptions) -> dict[str, str | Path]:
    """Each scheme's name or checkpoint, by its label."""
    schemes: dict[str, str | Path] = {}
    for label, scheduler in map(labelled_scheme, options.test_schemes):
        if schemes.setdefault(label, scheduler) != scheduler:
            raise InputError(f"two schemes have the label {shown(label)}")
    return schemes


def scheme_names(options: SchemeOptions) -> list[str]:
    """The names of the schemes, without their labels. A checkpoint that has a label has no name."""
    return list(dict.fromkeys(name for name in by_label(options).values() if isinstance(name, str)))
