"""The settings of the checks on real Spark."""

from dataclasses import dataclass

from decima.evaluation.settings import ResultFolder
from decima.policy.settings import SavedModel
from spark_env.scenario.settings import Traffic
from spark_env.support.settings import Settings, borrowed, setting

SPARK_CHECKS = ("tpch", "stream", "script", "production", "dynamic")
PLUGIN_CHECKS = (
    "plugin_stream",
    "plugin_novel",
    "plugin_tpch",
    "plugin_plan_time",
    "plugin_throughput",
    "plugin_memory",
)
ADVICE_CHECKS = tuple(
    f"advice_{kind}" for kind in ("fewer", "more", "dynamic", "fair", "stream", "barrier", "partitions")
)
ALL_PLUGIN_CHECKS, ALL_ADVICE_CHECKS = "plugin", "advice"


@dataclass(frozen=True)
class SparkCheckOptions(Settings):
    """Real Spark"""

    checks: tuple[str, ...] = setting(
        ("tpch",),
        "which to run; advice and plugin stand for all of their kind",
        choices=(*SPARK_CHECKS, ALL_ADVICE_CHECKS, *ADVICE_CHECKS, ALL_PLUGIN_CHECKS, *PLUGIN_CHECKS),
    )
    queries: tuple[int, ...] = setting(
        (1, 3, 5, 9, 10, 13, 18, 21), "TPC-H queries to run", minimum=1, maximum=22
    )
    scale: float = setting(0.5, "TPC-H scale factor, about GB", minimum=0.001)
    slots: int = setting(2, "Spark's task slots for TPC-H", minimum=1, maximum=1024)
    at_once: int = setting(2, "TPC-H queries that share the slots, started a second apart", minimum=2)
    sleeping_slots: int = setting(
        12, "task slots for the other checks, whose tasks sleep", minimum=3, maximum=512
    )
    length: float = setting(1.0, "multiplies the number of queries in those checks", minimum=0.01, maximum=10)
    seed: int = borrowed(Traffic, "seed", 0, "draws the queries and arrivals of those checks")
    adaptive: bool = setting(False, "turn on adaptive query execution, which production always has")
    saved_model: str = borrowed(
        SavedModel, "saved_model", "default", "what the plug-in's checks run as learn"
    )
    repeats: int = setting(3, "runs of each scheme in the plug-in's checks", minimum=1, maximum=100)
    result_folder: str = borrowed(ResultFolder, "result_folder", "results/spark")
    reuse_logs: bool = setting(False, "only compare, with the logs that are already there")
