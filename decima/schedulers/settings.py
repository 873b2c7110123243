"""The settings that name schedulers, and give or tune their parameters."""

from dataclasses import dataclass

from decima.policy.settings import Architecture, SavedModel
from spark_env.cluster.settings import Cluster
from spark_env.objectives.objective import Objective
from spark_env.objectives.registry import objective_class
from spark_env.objectives.settings import ObjectiveChoice
from spark_env.support.settings import Settings, borrowed, setting

LEARNED, LOOKAHEAD = "learn", "lookahead"
WITH_POLICY = (LEARNED, LOOKAHEAD)
"""The schemes that `saved_model` gives their policy."""
TUNED_HEURISTIC = "tuned_heuristic"
"""The scheme that stands for the strongest heuristic, tuned for the setting."""
SPARK_FAIR, SPARK_POOLS = "spark_fair", "spark_pools"
LEARNING_SRPT = "learning_srpt"
"""The plug-in's own scheduler."""
_UNTUNED = ("spark_fifo", "dynamic_partition", "fair", "srpt")


@dataclass(frozen=True)
class TuneOptions(ObjectiveChoice):
    """Tuning"""

    tuning_jobs: int = setting(
        1500, "jobs that each try of a heuristic's numbers runs", minimum=1, maximum=10**6
    )

    @property
    def objective(self) -> Objective:
        """The objective as tables show it, with times in seconds."""
        return objective_class(self.learn_obj)(time_unit_ms=1000.0)


@dataclass(frozen=True)
class OneScheduler(Settings):
    """Scheduler"""

    scheduler: str = setting(LEARNED, "a scheme's name, or module:Class for your own", takes_class=True)


@dataclass(frozen=True)
class SchemeParameters(SavedModel):
    """Checkpoint and parameters"""

    parameters: tuple[str, ...] = setting((), "any scheme's parameters by name, as srpt.log_cap=3.5")


@dataclass(frozen=True, kw_only=True)
class SchemeOptions(SchemeParameters, TuneOptions):
    """Schedulers"""

    test_schemes: tuple[str, ...] = setting(
        (*_UNTUNED, TUNED_HEURISTIC, LEARNED),
        "the schedulers to compare: names, label=CHECKPOINT, or module:Class for your own",
        takes_class=True,
    )
    network: tuple[str, ...] = borrowed(
        Architecture, "network", (), "module:Class of each Keras network that a checkpoint may use"
    )
    pool_file: str | None = setting(None, "spark_pools' fairscheduler.xml, for weights and minShare")
    tune_srpt: bool = setting(
        False, "first tune srpt, and every other scheme with parameters, for this setting"
    )


@dataclass(frozen=True, kw_only=True)
class SchemeFlags(SchemeOptions):
    """Schedulers"""

    # Only the commands and the Python API know these shorthands. They reach beyond where tuning looks.
    fair_alpha: float | None = setting(
        None, "weighted_fair's exponent; by default it is tuned", minimum=-8, maximum=8
    )
    srpt_numbers: tuple[float, ...] = setting(
        (), "srpt's seven numbers, as tune prints them", minimum=-50, maximum=50
    )
    just_in_time_numbers: tuple[float, ...] = setting(
        (), "just_in_time's own seven; by default srpt's", minimum=-50, maximum=50
    )
    graphene_numbers: tuple[float, ...] = setting(
        (), "graphene's three numbers; by default they are tuned", minimum=-8, maximum=8
    )


@dataclass(frozen=True)
class SchemesToTune(Settings):
    """What to tune"""

    test_schemes: tuple[str, ...] = borrowed(
        SchemeOptions,
        "test_schemes",
        (),
        "heuristics, or module:Class for your own; by default those that suit the cluster and the objective",
    )


def untuned_schemes(cluster: Cluster, objective: Objective | None = None) -> tuple[str, ...]:
    """The default table's untuned heuristics: the usual ones, and those for the cluster and objective."""
    fifo, *others = _UNTUNED
    for_rules = [SPARK_FAIR] if cluster.has_spark_rules else []
    for_shop = ["mwkr"] if cluster.is_job_shop else []
    return (fifo, *for_rules, *others, *for_shop, *(objective.baselines if objective else ()))
