"""Loads the schemes of a table under their labels. A folder of runs with several seeds gives a group."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from decima.schedulers.labels import by_label
from decima.schedulers.schemes import PolicyScheme, SchedulerLike, Scheme, load_scheme
from decima.schedulers.settings import LEARNED, SchemeOptions
from decima.training.runs.kept_weights import kept_weights
from decima.training.runs.seeds import groups_in, runs_by_seed
from spark_env.support.errors import InputError, shown


def load_schemes(options: SchemeOptions) -> dict[str, Scheme]:
    return labelled_schemes(by_label(options), options)


def labelled_schemes(schedulers: Mapping[str, SchedulerLike], options: SchemeOptions) -> dict[str, Scheme]:
    """Load each scheduler. A folder of runs with several seeds gives a scheme for each, as `label/seed_1`."""
    schemes = [
        pair for label in schedulers for pair in _schemes_under(str(label), schedulers[label], options)
    ]
    labels = [label for label, _ in schemes]
    if len(set(labels)) < len(labels):
        raise InputError(f"two schemes have the label {shown(max(labels, key=labels.count))}")
    return dict(schemes)


def _schemes_under(label: str, scheduler: SchedulerLike, options: SchemeOptions) -> list[tuple[str, Scheme]]:
    is_learned = isinstance(scheduler, str) and scheduler == LEARNED
    folder = Path(options.saved_model) if is_learned and options.saved_model else scheduler
    if isinstance(folder, Path) and (runs := runs_by_seed(folder, finished=True)):
        return [
            (f"{label}/{run.name}", dataclasses.replace(PolicyScheme.load(run), group=label))
            for run in runs.values()
        ]
    if isinstance(folder, Path) and (groups := groups_in(folder)):
        names = " ".join(f"{name}={group}" for name, group in groups.items())
        raise InputError(f"{folder}: holds a sweep of several settings; give each a label, as in {names}")
    return [(label, load_scheme(scheduler, options))]


def groups_of(schemes: Mapping[str, Scheme]) -> dict[str, tuple[str, ...]]:
    """The labels of each group's seeds, by the group's label."""
    groups: dict[str, tuple[str, ...]] = {}
    for label, scheme in schemes.items():
        if isinstance(scheme, PolicyScheme) and scheme.group is not None:
            groups[scheme.group] = (*groups.get(scheme.group, ()), label)
    return groups


def untrained_lines(schemes: Mapping[str, Scheme]) -> list[str]:
    """A sentence for each checkpoint that a reader would wrongly take for a policy that RL has trained."""
    return [
        f"{label} holds {caveat}."
        for label, scheme in schemes.items()
        if isinstance(scheme, PolicyScheme)
        and not scheme.is_pretrained
        and Path(scheme.name).is_file()
        and (caveat := kept_weights(Path(scheme.name)).caveat)
    ]
