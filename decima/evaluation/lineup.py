"""The schedulers that a command or a function is asked to run, from their names to schemes that are ready."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from decima.evaluation.first_run import compile_side_by_side
from decima.schedulers.fitting import fitted, unused_by_tuning
from decima.schedulers.labels import by_label
from decima.schedulers.parameters import unused_by_schemes
from decima.schedulers.schemes import PolicyScheme, SchedulerLike, Scheme, load_scheme
from decima.schedulers.settings import (
    LEARNED,
    SPARK_POOLS,
    TUNED_HEURISTIC,
    WITH_POLICY,
    SchemeFlags,
    SchemeOptions,
    untuned_schemes,
)
from decima.schedulers.shorthands import unused_shorthands, with_shorthand
from decima.training.runs.seeds import groups_in, runs_by_seed
from spark_env.cluster.settings import Cluster
from spark_env.heuristics.registry import BASELINE
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.spark.pools import note_unused_pools
from spark_env.support.errors import InputError, shown
from spark_env.support.settings import Reasons

_PRETRAINED_FOR_CLASSES, _PRETRAINED_FOR_JOB_SHOPS = "multi_resource", "job_shop"


class Lineup:
    """Loads the schedulers, by default the flags' `test_schemes`, and refuses a bad name or checkpoint."""

    def __init__(
        self, flags: SchemeFlags, cluster: Cluster, schedulers: Mapping[str, SchedulerLike] | None = None
    ) -> None:
        if schedulers is not None:
            names = tuple(name for name in schedulers.values() if isinstance(name, str))
            flags = replace(flags, test_schemes=names or (BASELINE,))  # The setting cannot be empty.
        if flags.saved_model is None and len(cluster.classes) > 1:
            is_shop = cluster.is_job_shop and flags.learn_obj == "makespan"
            flags = replace(
                flags, saved_model=_PRETRAINED_FOR_JOB_SHOPS if is_shop else _PRETRAINED_FOR_CLASSES
            )
        self.options = flags
        self._schedulers = by_label(flags) if schedulers is None else schedulers
        loaded = labelled_schemes(self._schedulers, flags)
        self._schemes = {label: with_shorthand(scheme, flags) for label, scheme in loaded.items()}

    @classmethod
    def of_default_table(cls, flags: SchemeFlags, cluster: Cluster) -> "Lineup":
        names = (*untuned_schemes(cluster, flags.objective), TUNED_HEURISTIC, LEARNED)
        return cls(replace(flags, test_schemes=names), cluster)

    def unused(self, *, has_table: bool = False) -> Reasons:
        yield from unused_by_schemes(self.options)
        policies = [scheme.policy for scheme in self._schemes.values() if isinstance(scheme, PolicyScheme)]
        if idle := sorted({*self.options.network} - {policy.architecture.network for policy in policies}):
            yield f"no checkpoint here is for {', '.join(idle)}; name one with --saved_model", ["network"]
        yield from unused_shorthands(self.options)
        yield from unused_by_tuning(self._schemes, self.options, has_table=has_table)

    def fitted(self, scenario: Scenario) -> dict[str, Scheme]:
        """The schemes by label, tuned for the scenario where that is called for."""
        compile_side_by_side(scenario, self._schemes.values())  # Tuning would compile one thing at a time.
        return self._fitted(scenario)

    def only(self, scenario: Scenario) -> tuple[str, Scheme]:
        """The label and the fitted scheme, where there is to be just one."""
        if len(self._schemes) > 1:
            raise InputError(f"choose one run of this group of seeds: {', '.join(self._schemes)}")
        return next(iter(self._fitted(scenario).items()))

    def _fitted(self, scenario: Scenario) -> dict[str, Scheme]:
        if self.options.pool_file is not None and SPARK_POOLS in self._schedulers.values():
            note_unused_pools(self.options.pool_file, scenario.workload)
        return fitted(self._schemes, self.options, scenario)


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
    name = scheduler if isinstance(scheduler, str) and scheduler in WITH_POLICY else None
    folder = Path(options.saved_model) if name and options.saved_model else scheduler
    if isinstance(folder, Path) and (runs := runs_by_seed(folder, finished=True)):
        by_run = {
            run: load_scheme(name or LEARNED, replace(options, saved_model=str(run))) for run in runs.values()
        }
        return [
            (f"{label}/{run.name}", replace(cast(PolicyScheme, scheme), group=label))
            for run, scheme in by_run.items()
        ]
    if isinstance(folder, Path) and (groups := groups_in(folder)):
        names = " ".join(f"{name}={group}" for name, group in groups.items())
        raise InputError(f"{folder}: holds a sweep of several settings; give each a label, as in {names}")
    return [(label, load_scheme(scheduler, options))]
