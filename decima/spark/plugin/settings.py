"""The settings of the plug-in."""

from dataclasses import dataclass

from decima.schedulers.settings import LEARNING_SRPT, SPARK_FAIR, OneScheduler, SchemeParameters
from spark_env.cluster.settings import Cluster
from spark_env.support.settings import Settings, borrowed, setting
from spark_env.workload.settings import JobSource

SPARK_MODES = ("spark_fifo", SPARK_FAIR)
"""The schemes by which the jar sorts with no plan."""
LIKE_THE_JARS_OWN = ("srpt", "weighted_srpt")
"""Without parameters, the jar's own scheduler stands for these."""


@dataclass(frozen=True)
class PluginOptions(SchemeParameters):
    """Plug-in"""

    max_wait: int | None = borrowed(
        Cluster,
        "max_wait",
        None,
        "ms that plans may leave a query with no task running, or 0 for no bound; "
        "by default 60000, or a fifth of spark.sql.broadcastTimeout if that is less",
    )
    shadow: bool | None = setting(None, "plan and log, but leave Spark's order alone")
    decision_log: str | None = setting(None, "add a line to this file for each plan")
    jar: str | None = setting(None, "write the jar to this path, for all to read; by default it is cached")
    spark_home: str | None = setting(
        None, "the Spark to compile for; by default SPARK_HOME, or else pyspark's"
    )


@dataclass(frozen=True)
class SparkConfOptions(Settings):
    """Scheduler and output"""

    scheduler: str = borrowed(OneScheduler, "scheduler", LEARNING_SRPT)
    workload: str | None = borrowed(
        JobSource, "workload", None, "a workload file of earlier runs, from import"
    )
    syntax: str = setting(
        "defaults",
        "print lines for spark-defaults.conf, or flags for spark-submit",
        choices=("defaults", "submit"),
    )
