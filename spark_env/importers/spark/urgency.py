"""Reads the weight and the deadline that a client set for its query, as `ClientSettings.scala` does."""

import re
from collections.abc import Mapping
from typing import Any

from spark_env.cluster.spark_time import spark_time_ms, time_property_ms
from spark_env.workload.job_attributes import DEADLINE, WEIGHT

_PREFIX = "spark.decima."
_NUMBER = re.compile(r"""['"]?(\d{1,12}(?:\.\d{0,12})?|\.\d{1,12})['"]?""", re.ASCII)
_TIME = re.compile(r"""['"]?(\d{1,9} *(?:ms|s|m|min|h|d))['"]?""", re.ASCII | re.IGNORECASE)
_MAX_WEIGHT = 100.0


def urgency_in(of_job: Mapping[str, Any], of_application: Mapping[str, str]) -> dict[str, float]:
    """The job attributes that these properties state, within the limits that the application sets."""

    def text(name: str) -> str:
        allowed = (of_application.get(f"{_PREFIX}clientsMaySet", "").strip() or name).lower()
        given = str(of_job.get(_PREFIX + name) or "").strip() or of_application.get(_PREFIX + name, "")
        return given.strip() if name in allowed else ""

    attributes: dict[str, float] = {}
    if weight := _number(text("weight")):
        attributes[WEIGHT] = min(
            weight, _number(of_application.get(f"{_PREFIX}maxWeight", "")) or _MAX_WEIGHT
        )
    if deadline := _TIME.fullmatch(text("deadline")):
        least_ms = time_property_ms(of_application, f"{_PREFIX}minDeadline", "ms", 0)
        attributes[DEADLINE] = max(least_ms, spark_time_ms(deadline[1], "ms") or 0)
    return attributes


def _number(text: str) -> float:
    return float(number[1]) if (number := _NUMBER.fullmatch(text.strip())) else 0.0
