"""The `spark.decima` properties, and the plan maker that they describe."""

from collections.abc import Mapping

from decima.schedulers.settings import LEARNED, SchemeOptions
from decima.spark.plugin.live_schedulers import named_scheme
from decima.spark.plugin.plan_maker import PlanMaker
from spark_env.support.errors import located
from spark_env.support.settings import refuse_unknown
from spark_env.workload.settings import JobSource
from spark_env.workload.sources import load_workload

PREFIX = "spark.decima."
PROPERTIES = (
    "scheduler",
    "savedModel",
    "parameters",
    "workload",
    "shadow",
    "decisionLog",
    "maxWait",
    "python",
    "pythonPath",
)
"""The properties that `spark_conf` gives, without their prefix."""


def plan_maker_of(settings: Mapping[str, str]) -> PlanMaker:
    """Load the scheme and the workload that the properties name. Their keys lack the prefix."""
    with located(f"{PREFIX}*"):
        refuse_unknown(settings, [*PROPERTIES, "timeout"])
    parameters = tuple(settings.get("parameters", "").split())
    options = SchemeOptions(saved_model=settings.get("savedModel"), parameters=parameters)
    scheme = named_scheme(settings.get("scheduler", LEARNED), options)
    workload = load_workload(JobSource(workload=settings["workload"])) if "workload" in settings else None
    return PlanMaker(scheme, workload)
