"""Reads the entries of `--test_schemes`, which may give a scheme or a checkpoint a label."""

from pathlib import Path

from decima.schedulers.settings import LEARNED, SPARK_FAIR, SPARK_POOLS, SchemeOptions
from spark_env.heuristics.registry import HEURISTICS
from spark_env.support.errors import InputError, shown


def labelled_scheme(entry: str) -> tuple[str, str | Path]:
    """After `label=`, anything but the name of a scheme is a checkpoint."""
    label, has_label, scheduler = entry.partition("=")
    if not has_label:
        return entry, entry
    if not (label.strip() and scheduler):
        raise InputError(f"expected label=CHECKPOINT, not {shown(entry)}")
    is_class = ":" in scheduler and "/" not in scheduler and not Path(scheduler).exists()
    is_name = is_class or scheduler in (*HEURISTICS, LEARNED, SPARK_FAIR, SPARK_POOLS)
    return label, scheduler if is_name else Path(scheduler)


def by_label(options: SchemeOptions) -> dict[str, str | Path]:
    schemes: dict[str, str | Path] = {}
    for label, scheduler in map(labelled_scheme, options.test_schemes):
        if schemes.setdefault(label, scheduler) != scheduler:
            raise InputError(f"two schemes have the label {shown(label)}")
    return schemes


def scheme_names(options: SchemeOptions) -> list[str]:
    """Without labels, and without the checkpoints that have one."""
    return list(dict.fromkeys(each for each in by_label(options).values() if isinstance(each, str)))
