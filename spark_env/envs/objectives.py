"""What an env shows of each objective, and which weights and deadlines that objective leaves unused."""

from spark_env.envs.observation import ObjectiveColumns
from spark_env.objectives.registry import objective_class
from spark_env.scenario.attribute_checks import attributes_read_by
from spark_env.scenario.scenario import Scenario
from spark_env.support.notices import notice
from spark_env.support.raw_settings import RawSettings, note_unused
from spark_env.workload.job_attributes import DEADLINE, WEIGHT

# Every observation has each job's age, which is all that p95 needs.
_COLUMNS = {
    "p95": (),
    "weighted": ("weight",),
    "slowdown": ("time_alone",),
    "deadline": ("has_deadline", "time_to_deadline", "time_past_deadline", "time_alone"),
}
_DRAWN_BY = {WEIGHT: "job_weights", DEADLINE: "deadline_factors"}


def columns_for(learn_obj: str) -> tuple[str, ...]:
    """The `ObjectiveColumns` that this objective needs. A user's own may need any of them."""
    if not objective_class(learn_obj).reads_job_attributes:
        return ()
    return _COLUMNS.get(learn_obj, ObjectiveColumns._fields)


def note_unused_by_env(settings: RawSettings, scenario: Scenario, learn_obj: str) -> None:
    """Name the settings that have no effect, and any weights or deadlines in files that go unread."""
    ignored = {name: flag for name, flag in _DRAWN_BY.items() if name not in attributes_read_by(learn_obj)}
    reason = f"rewards and observations follow learn_obj {learn_obj}"
    note_unused(settings, [(reason, ignored.values())], scenario.spec.unused(scenario.workload))
    stated = scenario.job_attributes
    if in_files := [name for name, flag in ignored.items() if name in stated and settings.get(flag) is None]:
        notice(f"the jobs' {' and '.join(in_files)} can have no effect ({reason})")
