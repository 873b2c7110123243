"""One application's conversation with the planner."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from decima.schedulers.settings import LEARNED, SchemeOptions
from decima.spark.plugin.decision_log import DecisionLog
from decima.spark.plugin.messages import PROTOCOL, News, read_news
from decima.spark.plugin.planning import Entry, Planner
from decima.spark.plugin.schedulers import named_scheme
from spark_env.support.errors import InputError, located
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
"""Those that `spark_conf` gives."""


def planner_of(settings: Mapping[str, str]) -> Planner:
    """From the `spark.decima` properties, without that prefix."""
    with located(f"{PREFIX}*"):
        refuse_unknown(settings, [*PROPERTIES, "timeout"])
    parameters = tuple(settings.get("parameters", "").split())
    options = SchemeOptions(saved_model=settings.get("savedModel"), parameters=parameters)
    scheme = named_scheme(settings.get("scheduler", LEARNED), options)
    workload = load_workload(JobSource(workload=settings["workload"])) if "workload" in settings else None
    return Planner(scheme, workload)


class Session:
    def __init__(self, greeting: Mapping[str, Any]) -> None:
        if greeting["protocol"] != PROTOCOL:
            raise InputError("the jar is from another version of Decima; make the settings again")
        settings = greeting["settings"]
        self._planner, self._log = planner_of(settings), None
        if "decisionLog" in settings:
            self._log = DecisionLog(
                Path(settings["decisionLog"]),
                greeting["application"],
                settings.get("scheduler", LEARNED),
                is_shadow=settings.get("shadow", "").strip().lower() == "true",
            )

    def answer(self, line: bytes) -> dict[str, Any]:
        begun_s, news = time.perf_counter(), read_news(line)
        self._planner.take(news)
        if not news.wants_plan:
            return {"plan": None}
        plan = self._planner.plan(news)
        return {
            "plan": [(each.task_set.id, each.tasks) for each in plan],
            **self._logged(news, plan, begun_s),
        }

    def _logged(self, news: News, plan: list[Entry], begun_s: float) -> dict[str, str]:
        """A log that cannot be written is no reason to stop planning."""
        try:
            if self._log:
                self._log.add(news, plan, self._planner.running, 1000 * (time.perf_counter() - begun_s))
        except InputError as error:
            self._log = None
            return {"warning": f"no more decisions are logged: {error}"}
        return {}
