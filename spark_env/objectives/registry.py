"""The objectives, by the names that `--learn_obj` takes."""

import inspect
from collections.abc import Collection
from pkgutil import resolve_name

from spark_env.objectives.objective import Objective
from spark_env.support.errors import InputError, shown
from spark_env.support.users_code import import_users_class

MEAN = "mean"
OBJECTIVES: dict[str, type[Objective]] = {
    name: resolve_name(f"spark_env.objectives.{place}")
    for name, place in {
        MEAN: "times:MeanCompletionTime",
        "makespan": "times:Makespan",
        "weighted": "times:WeightedCompletionTime",
        "slowdown": "times:Slowdown",
        "p95": "thresholds:TailCompletionTime",
        "deadline": "thresholds:LateJobs",
    }.items()
}
_DRAWN_BY = {"weight": "--job_weights 1 4 16", "deadline_ms": "--deadline_factors 2 4 8"}


def objective_name(given: str) -> str:
    """A built-in name in any letter case, or `module:Class` as it is."""
    if ":" not in given and given.strip().lower() not in OBJECTIVES:
        raise InputError(
            f"learn_obj must be one of {', '.join(OBJECTIVES)}, or module:Class, not {shown(given)}"
        )
    return given if ":" in given else given.strip().lower()


def objective_class(name: str) -> type[Objective]:
    """A built-in objective, or a user's `module:Class`, checked."""
    if name in OBJECTIVES:
        return OBJECTIVES[name]
    kind = import_users_class(name, "objective")
    if not (isinstance(kind, type) and issubclass(kind, Objective)) or inspect.isabstract(kind):
        raise InputError(
            f"{name}: an objective is a subclass of decima.SumOverJobs with a method job_cost, "
            "or of decima.Objective with a method accrued_cost"
        )
    try:
        inspect.signature(kind).bind(time_unit_ms=1, age_penalty=0, usual_cost=1, reward_scale=1)
    except TypeError:
        raise InputError(
            f"{name}: an objective cannot have an __init__ of its own; use class attributes"
        ) from None
    return kind


def check_job_attributes(name: str, stated_attribute_names: Collection[str]) -> None:
    """Refuse an objective that needs an attribute which no job has."""
    if (attribute := objective_class(name).needs_term) and attribute not in stated_attribute_names:
        raise InputError(
            f"learn_obj {name} needs jobs that have a {attribute}. Give it in the workload or arrivals file, "
            f"or draw it, as with {_DRAWN_BY.get(attribute, ' or '.join(_DRAWN_BY.values()))}"
        )
