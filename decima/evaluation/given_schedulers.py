"""The schedulers that a Python caller gives, as names, paths, objects or training runs, and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from decima.evaluation.lineup import Lineup
from decima.policy.settings import BUILT_IN
from decima.schedulers.labels import labelled_scheme
from decima.schedulers.schemes import SchedulerLike
from decima.schedulers.settings import SchemeFlags
from decima.training.runs.training_run import TrainingRun
from spark_env.scenario.scenario import Scenario
from spark_env.support.errors import InputError, refuse_credentials

GivenScheduler: TypeAlias = SchedulerLike | TrainingRun


def lineup_of(
    flags: SchemeFlags,
    scenario: Scenario,
    schedulers: Sequence[GivenScheduler] | Mapping[str, GivenScheduler],
) -> Lineup:
    """Whoever has trained a run has already named its network."""
    labelled = _labelled(schedulers)
    networks = {run.network for run in labelled.values() if isinstance(run, TrainingRun)} - {BUILT_IN}
    flags = replace(flags, network=tuple(sorted({*flags.network, *networks})))
    return Lineup(flags, scenario.cluster, {label: as_scheduler(given) for label, given in labelled.items()})


def as_scheduler(scheduler: GivenScheduler) -> SchedulerLike:
    return scheduler.checkpoint if isinstance(scheduler, TrainingRun) else scheduler


def _labelled(
    schedulers: Sequence[GivenScheduler] | Mapping[str, GivenScheduler],
) -> Mapping[str, GivenScheduler]:
    if isinstance(schedulers, str) or not isinstance(schedulers, Sequence | Mapping) or not schedulers:
        raise InputError("compare takes a list of schedulers, or a dict from labels to schedulers")
    refuse_credentials_in(
        "scheduler", *(schedulers.values() if isinstance(schedulers, Mapping) else schedulers)
    )
    if isinstance(schedulers, Mapping):
        return schedulers
    pairs = list(map(_with_label, schedulers))
    labels = [label for label, _ in pairs]
    if len(set(labels)) < len(labels):
        raise InputError(f"two schedulers are named {max(labels, key=labels.count)}; label them with a dict")
    return dict(pairs)


def _with_label(scheduler: GivenScheduler) -> tuple[str, GivenScheduler]:
    if isinstance(scheduler, TrainingRun):
        return str(scheduler.folder), scheduler
    if isinstance(scheduler, str):
        return labelled_scheme(scheduler)
    if isinstance(scheduler, Path):
        return str(scheduler), scheduler
    return getattr(scheduler, "__name__", type(scheduler).__name__), scheduler


def refuse_credentials_in(name: str, *arguments: object) -> None:
    for argument in arguments:
        if isinstance(argument, str | Path):
            refuse_credentials(name, argument)
