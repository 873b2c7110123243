"""The planner's side of the protocol: it turns each of a driver's messages into a reply."""

import time
from collections.abc import Mapping
from typing import Any

from decima.schedulers.settings import SchemeOptions
from decima.spark.plugin.live_schedulers import named_scheme
from decima.spark.plugin.messages import PROTOCOL, read_update
from decima.spark.plugin.plan_maker import PlanMaker
from spark_env.support.errors import InputError


class MessageHandler:
    """Serves the application that sent this greeting."""

    def __init__(self, greeting: Mapping[str, Any]) -> None:
        if greeting["protocol"] != PROTOCOL:
            raise InputError("the jar is from another version of Decima; make the settings again")
        settings = greeting["settings"]
        parameters = tuple(settings.get("parameters", "").split())
        options = SchemeOptions(saved_model=settings.get("savedModel"), parameters=parameters)
        scheme = named_scheme(settings["scheduler"], options)
        self._plan_maker = PlanMaker(scheme)
        self.welcome = {"plan": None, "reads": [name.removesuffix("_ms") for name in scheme.attributes_read]}

    def handle(self, line: bytes) -> dict[str, Any]:
        begun_s, update = time.perf_counter(), read_update(line)
        self._plan_maker.apply(update)
        plan = self._plan_maker.plan(update) if update.wants_plan else None
        return {"plan": plan, "plan_ms": 1000 * (time.perf_counter() - begun_s)}
