"""The interface of schedulers written in Python, and the check of their answers."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Protocol, TypeAlias

from spark_env.support.errors import InputError, first_few, shown
from spark_env.support.users_code import call_users_code
from spark_env.view.layout import NONE, Answer, ClusterView
from spark_env.view.snapshot import Snapshot, StageView, take_snapshot

Choice: TypeAlias = tuple[StageView, int] | tuple[StageView, int, int] | None
"""A candidate, the most executors to give it and optionally their class; or None to decline the offer."""


class Scheduler(Protocol):
    def schedule(self, snapshot: Snapshot) -> Choice:
        """Place some of the offered executors. If any are left over, it is called again."""


def ask(
    scheduler: Scheduler,
    view: ClusterView,
    job_name: Callable[[int], str],
    job_numbers: Sequence[int] | None = None,
) -> Answer:
    """Show the scheduler a snapshot of the view, and turn its choice into an answer or a clear error."""
    snapshot = take_snapshot(view, job_name, job_numbers)
    choice = call_users_code(f"at {snapshot.now_ms} ms", scheduler.schedule, snapshot)
    return answer_for(choice, snapshot, view, type(scheduler).__name__, job_numbers)


def answer_for(
    choice: Choice,
    snapshot: Snapshot,
    view: ClusterView,
    chooser: str,
    job_numbers: Sequence[int] | None = None,
) -> Answer:
    """Turn a choice into an answer, or into an error that names the chooser."""
    if choice is None:
        return Answer(NONE, snapshot.offer)
    if fault := _fault(choice, snapshot):
        raise InputError(f"{chooser}: at {snapshot.now_ms} ms: {fault}. {_legal_answers(snapshot)}")
    stage = choice[0]
    job_id = job_numbers.index(stage.job) if job_numbers else stage.job
    return Answer(int(view.jobs["first_stage"][job_id]) + stage.number, *choice[1:])


def _fault(choice: Any, snapshot: Snapshot) -> str | None:
    """Say what is wrong with a choice, if anything is."""
    if not (isinstance(choice, tuple) and len(choice) in (2, 3) and isinstance(choice[0], StageView)):
        return f"answered {shown(choice)}, which is not (stage, executors)"
    stage, executors, *exec_class = choice
    current = next((candidate for candidate in snapshot.candidates if candidate[:2] == stage[:2]), None)
    if current is None:
        return f"stage {stage.number} of job {stage.job} is not a candidate"
    if not (isinstance(executors, Integral) and 1 <= int(executors) <= snapshot.offer):
        return f"cannot give {shown(executors)} executors"
    if exec_class and not (isinstance(exec_class[0], Integral) and exec_class[0] in current.classes):
        return f"stage {stage.number} of job {stage.job} cannot take class {shown(exec_class[0])}"
    return None


def _legal_answers(snapshot: Snapshot) -> str:
    def described(stage: StageView) -> str:
        classes = f" with class in {list(stage.classes)}" if len(snapshot.classes) > 1 else ""
        return f"job {stage.job} stage {stage.number}{classes}"

    stages = first_few(list(map(described, snapshot.candidates)))
    return (
        f"Legal answers are None, or 1 to {snapshot.offer} executors for one of snapshot.candidates: {stages}"
    )
