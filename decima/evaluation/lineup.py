"""Loads the schemes of a table under their labels. A folder of runs with several seeds gives a group."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from decima.schedulers.labels import by_label
from decima.schedulers.schemes import (
    PolicyScheme,
    SchedulerLike,
    Scheme,
    load_scheme,
)
from decima.schedulers.settings import LEARNED, SchemeOptions
from decima.training.runs.seeds import groups_in, has_finished, runs_by_seed
from spark_env.support.errors import InputError, shown
from spark_env.support.notices import notice_once


def load_schemes(options: SchemeOptions) -> dict[str, Scheme]:
    return labelled_schemes(by_label(options), options)


def labelled_schemes(schedulers: Mapping[str, SchedulerLike], options: SchemeOptions) -> dict[str, Scheme]:
    """A folder of runs with several seeds gives a scheme for each, as `label/seed_1`."""
    schemes = [each for label, own in schedulers.items() for each in _schemes_under(str(label), own, options)]
    labels = [label for label, _ in schemes]
    if len(set(labels)) < len(labels):
        raise InputError(f"two schemes have the label {shown(max(labels, key=labels.count))}")
    return dict(schemes)


def _schemes_under(label: str, scheduler: SchedulerLike, options: SchemeOptions) -> list[tuple[str, Scheme]]:
    is_learned = isinstance(scheduler, str) and scheduler == LEARNED
    folder = Path(options.saved_model) if is_learned and options.saved_model else scheduler
    if isinstance(folder, Path) and (runs := runs_by_seed(folder)):
        if unfinished := ", ".join(each.name for each in runs.values() if not has_finished(each)):
            notice_once(f"{folder}: {unfinished} did not finish training, so its row mixes unequal runs")
        return [
            (f"{label}/{each.name}", dataclasses.replace(PolicyScheme.load(each), group=label))
            for each in runs.values()
        ]
    if isinstance(folder, Path) and (groups := groups_in(folder)):
        names = " ".join(f"{name}={group}" for name, group in groups.items())
        raise InputError(f"{folder}: holds a sweep of several settings; give each a label, as in {names}")
    return [(label, load_scheme(scheduler, options))]


def groups_of(schemes: Mapping[str, Scheme]) -> dict[str, tuple[str, ...]]:
    groups: dict[str, tuple[str, ...]] = {}
    for label, scheme in schemes.items():
        if isinstance(scheme, PolicyScheme) and scheme.group is not None:
            groups[scheme.group] = (*groups.get(scheme.group, ()), label)
    return groups
