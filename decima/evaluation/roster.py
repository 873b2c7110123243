"""The schedulers that a command or a function is asked to run, from their names to schemes that are ready."""

from collections.abc import Mapping
from dataclasses import replace

from decima.evaluation.first_run import compile_side_by_side
from decima.evaluation.lineup import labelled_schemes
from decima.schedulers.fitting import fitted, unused_by_tuning
from decima.schedulers.labels import by_label
from decima.schedulers.parameters import unused_by_schemes
from decima.schedulers.schemes import SchedulerLike, Scheme
from decima.schedulers.settings import LEARNED, SPARK_POOLS, TUNED_HEURISTIC, SchemeFlags, untuned_schemes
from decima.schedulers.shorthands import unused_shorthands, with_shorthand
from spark_env.cluster.settings import Cluster
from spark_env.heuristics.registry import BASELINE
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.spark.pools import note_unused_pools
from spark_env.support.errors import InputError
from spark_env.support.settings import Reasons

_PRETRAINED_FOR_CLASSES = "multi_resource"


class Roster:
    """Loads the schedulers, by default the flags' `test_schemes`, and refuses a bad name or checkpoint."""

    def __init__(
        self, flags: SchemeFlags, cluster: Cluster, schedulers: Mapping[str, SchedulerLike] | None = None
    ) -> None:
        if schedulers is not None:
            names = tuple(name for name in schedulers.values() if isinstance(name, str))
            flags = replace(flags, test_schemes=names or (BASELINE,))  # The setting cannot be empty.
        if flags.saved_model is None and len(cluster.classes) > 1:
            flags = replace(flags, saved_model=_PRETRAINED_FOR_CLASSES)
        self.options = flags
        self._schedulers = by_label(flags) if schedulers is None else schedulers
        loaded = labelled_schemes(self._schedulers, flags)
        self._schemes = {label: with_shorthand(scheme, flags) for label, scheme in loaded.items()}

    @classmethod
    def of_default_table(cls, flags: SchemeFlags, cluster: Cluster) -> "Roster":
        names = (*untuned_schemes(cluster, flags.objective), TUNED_HEURISTIC, LEARNED)
        return cls(replace(flags, test_schemes=names), cluster)

    def unused(self, *, has_table: bool = False) -> Reasons:
        yield from unused_by_schemes(self.options)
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
