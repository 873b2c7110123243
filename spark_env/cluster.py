"""The simulated cluster's settings."""

from dataclasses import dataclass

from spark_env.limits import MAX_DURATION_MS, MAX_EXECUTORS
from spark_env.settings import Settings, setting

NO_ESTIMATES = "none"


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
