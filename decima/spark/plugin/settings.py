"""The settings of the plug-in."""

from dataclasses import dataclass

from decima.schedulers.settings import SPARK_FAIR, OneScheduler, SchemeParameters
from spark_env.cluster.settings import Cluster
from spark_env.support.settings import borrowed, setting
from spark_env.workload.settings import JobSource

WITHOUT_PLANNER = ("spark_fifo", SPARK_FAIR)
"""The schemes by which the jar sorts on its own."""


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
    shadow: bool = setting(False, "plan and log, but leave Spark's order alone")
    decision_log: str | None = setting(None, "add a line to this file for each plan")
    spark_home: str | None = setting(
        None, "the Spark to compile for; by default SPARK_HOME, or else pyspark's"
    )


@dataclass(frozen=True)
class SparkConfOptions(OneScheduler):
    """Scheduler and output"""

    workload: str | None = borrowed(
        JobSource, "workload", None, "a workload file of earlier runs, from import"
    )
    syntax: str = setting(
        "defaults",
        "print lines for spark-defaults.conf, or flags for spark-submit",
        choices=("defaults", "submit"),
    )
