"""The planner's side of the protocol: it turns each of a driver's messages into a reply."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from decima.schedulers.settings import LEARNED
from decima.spark.plugin.decision_log import DecisionLog
from decima.spark.plugin.messages import PROTOCOL, DriverUpdate, read_update
from decima.spark.plugin.plan_maker import PlanEntry
from decima.spark.plugin.properties import plan_maker_of
from spark_env.support.errors import InputError


class MessageHandler:
    """Serves the application that sent this greeting."""

    def __init__(self, greeting: Mapping[str, Any]) -> None:
        if greeting["protocol"] != PROTOCOL:
            raise InputError("the jar is from another version of Decima; make the settings again")
        settings = greeting["settings"]
        self._plan_maker, self._log = plan_maker_of(settings), None
        if "decisionLog" in settings:
            self._log = DecisionLog(
                Path(settings["decisionLog"]),
                greeting["application"],
                settings.get("scheduler", LEARNED),
                is_shadow=settings.get("shadow", "").strip().lower() == "true",
            )

    def handle(self, line: bytes) -> dict[str, Any]:
        begun_s, update = time.perf_counter(), read_update(line)
        self._plan_maker.apply(update)
        if not update.wants_plan:
            return {"plan": None}
        plan = self._plan_maker.plan(update)
        pairs = [(entry.task_set.id, entry.tasks) for entry in plan]
        return {"plan": pairs, **self._add_to_log(update, plan, begun_s)}

    def _add_to_log(self, update: DriverUpdate, plan: list[PlanEntry], begun_s: float) -> dict[str, str]:
        """Log the plan. A failure comes back as a warning for the reply, and planning goes on."""
        try:
            if self._log:
                self._log.add(update, plan, self._plan_maker.running, 1000 * (time.perf_counter() - begun_s))
        except InputError as error:
            self._log = None
            return {"warning": f"no more decisions are logged: {error}"}
        return {}
