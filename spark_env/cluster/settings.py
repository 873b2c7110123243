"""The simulated cluster's settings."""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from spark_env.cluster.allocation import read_allocation
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_CLASSES, MAX_DURATION_MS, MAX_EXECUTORS
from spark_env.support.settings import Reasons, Settings, setting

DECIMA_RULES, SPARK_RULES = "decima", "spark"
NO_ESTIMATES = "none"
DECIMA_RULES_SETTINGS = ("moving_delay", "warmup_delay", "reoffer")
ALLOCATION_SETTINGS = ("allocation_settings", "executor_slots", "executor_startup")
CLASS_SETTINGS = ("exec_group_num", "exec_mems", "exec_cpus")


class ExecutorClass(NamedTuple):
    executors: int
    cpu: float
    memory: float


@dataclass(frozen=True)
class Cluster(Settings):
    """Cluster"""

    exec_cap: int = setting(100, "executors in the cluster", minimum=1, maximum=MAX_EXECUTORS)
    moving_delay: int = setting(
        2000, "ms that an executor travels to another job", minimum=0, maximum=MAX_DURATION_MS
    )
    warmup_delay: int = setting(
        1000,
        "ms added to a cold task where the workload has no cold time",
        minimum=0,
        maximum=MAX_DURATION_MS,
    )
    level_mixing: str = setting(
        "linear",
        "how a job's width picks between measured levels; reference is decima-sim's way",
        choices=("linear", "reference"),
    )
    duration_noise: float | str = setting(
        0.0,
        "schedulers' estimates of task times are off by a factor of exp(this times a standard normal); "
        "with none, they have no estimates",
        minimum=0,
        maximum=5,
        word=NO_ESTIMATES,
    )
    exec_group_num: tuple[int, ...] = setting(
        (), "executors in each class, in place of exec_cap", minimum=1, maximum=MAX_EXECUTORS
    )
    exec_mems: tuple[float, ...] = setting(
        (), "each class's memory; by default even steps down from 1", minimum=1e-9, maximum=1e15
    )
    exec_cpus: tuple[float, ...] = setting((), "each class's CPUs; by default 1", minimum=1e-9, maximum=1e15)
    rules: str = setting(
        DECIMA_RULES,
        "who gets a free executor: as in decima-sim, or task by task as in Spark; an imported log says spark",
        choices=(DECIMA_RULES, SPARK_RULES),
    )
    reoffer: bool = setting(False, "under decima's rules, offer waiting executors whenever a stage finishes")
    max_wait: int = setting(
        60_000,
        "under Spark's rules, ms that plans may leave a query with no task running; 0 for no bound",
        minimum=0,
        maximum=MAX_DURATION_MS,
    )
    dynamic_allocation: bool = setting(
        False, "under Spark's rules, executors come and go with the backlog, up to exec_cap slots"
    )
    allocation_settings: tuple[str, ...] = setting(
        (), "its spark.dynamicAllocation properties, as minExecutors=2; by default the log's, else Spark's"
    )
    executor_slots: int = setting(
        1, "slots of each executor that it adds; a log gives its own", minimum=1, maximum=MAX_EXECUTORS
    )
    executor_startup: int = setting(
        5000,
        "ms that such an executor takes to start; a log may give its own",
        minimum=0,
        maximum=MAX_DURATION_MS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        read_allocation(self.allocation_settings)
        if self.dynamic_allocation and not self.has_spark_rules:
            raise InputError("dynamic_allocation needs --rules spark")
        if self.exec_group_num:
            object.__setattr__(self, "exec_cap", sum(self.exec_group_num))
            super().__post_init__()
        lengths = {name: len(getattr(self, name)) for name in CLASS_SETTINGS if getattr(self, name)}
        if len(set(lengths.values())) > 1:
            found = " and ".join(f"{name} has {length}" for name, length in lengths.items())
            raise InputError(f"each class needs one value in every list, but {found}")
        if (count := max(lengths.values(), default=0)) > min(MAX_CLASSES, self.exec_cap):
            raise InputError(f"{count} classes are too many: the limit is {MAX_CLASSES}, and one an executor")
        if count and self.has_spark_rules:
            raise InputError(f"{min(lengths)} needs --rules decima: under Spark's rules all slots are alike")

    @property
    def has_spark_rules(self) -> bool:
        return self.rules == SPARK_RULES

    @property
    def dynamic_executors(self) -> tuple[int, int]:
        """The most executors that dynamic allocation may have, and the slots of each, within `exec_cap`."""
        slots = min(self.executor_slots, self.exec_cap)
        return min(read_allocation(self.allocation_settings).max_executors, self.exec_cap // slots), slots

    @property
    def classes(self) -> tuple[ExecutorClass, ...]:
        """The executor classes, or none if all fit any task. Without `exec_group_num`, sizes are equal."""
        count = max(len(getattr(self, name)) for name in CLASS_SETTINGS)
        sizes = self.exec_group_num or [(self.exec_cap + rank) // count for rank in reversed(range(count))]
        memories = self.exec_mems or [1 - rank / count for rank in range(count)]
        return tuple(map(ExecutorClass, sizes, self.exec_cpus or [1.0] * count, memories))

    @property
    def is_job_shop(self) -> bool:
        """Whether each of several executors is a class of its own, and none can stand in for another."""
        return 1 < len(self.classes) == self.exec_cap and not any(
            one.cpu >= other.cpu and one.memory >= other.memory
            for one, other in permutations(self.classes, 2)
        )

    def unused(self) -> Reasons:
        if self.exec_group_num:
            yield "--exec_group_num sets the cluster's size", ["exec_cap"]
        if not self.dynamic_allocation:
            yield "there is no --dynamic_allocation", ALLOCATION_SETTINGS
        if self.has_spark_rules:
            yield "the rules are Spark's", DECIMA_RULES_SETTINGS
        else:
            yield "the rules are not Spark's", ("submission", "max_wait")
