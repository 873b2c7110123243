"""Settings as the flags that would give them."""

import dataclasses
import shlex
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from spark_env.cluster.settings import DECIMA_RULES_SETTINGS
from spark_env.scenario.settings import ScenarioSpec
from spark_env.support.settings import Settings
from spark_env.workload.settings import JobSource

if TYPE_CHECKING:  # It loads numba, which --help must not wait for.
    from spark_env.workload.jobs import Workload


def as_words(value: Any) -> str:
    """A setting's value as a shell would be given it."""
    if isinstance(value, tuple):
        return " ".join(map(as_words, value))
    if isinstance(value, bool | float):
        return f"{value:.12g}"
    return "" if value is None else shlex.quote(str(value))


def as_flags(*sections: Settings, also: Collection[str] = (), without: Collection[str] = ()) -> list[str]:
    """The flags that would give these settings: those that are not defaults, and those in `also`."""
    changed = [
        (field.name, getattr(section, field.name))
        for section in sections
        for field in dataclasses.fields(section)
        if getattr(section, field.name) != field.default or field.name in also
    ]
    return [f"--{name} {as_words(value)}" for name, value in changed if name not in without]


def scenario_flags(spec: ScenarioSpec, workload: "Workload") -> list[str]:
    """The flags that make another command draw the same episodes."""
    source = spec.source or JobSource()
    implied = list(source.idle_settings)
    if spec.cluster.exec_group_num:
        implied.append("exec_cap")
    if spec.cluster.has_spark_rules:
        implied += DECIMA_RULES_SETTINGS
    # A recorded workload brings defaults of its own.
    recorded = [*workload.cluster, "stream_interval"] if workload.is_recorded else list(workload.cluster)
    return as_flags(source, spec.cluster, spec.traffic, also=recorded, without=implied)
