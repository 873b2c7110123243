"""A user's own scheduler as a scheme."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, get_type_hints

from spark_env.heuristics.heuristic import Evolution, Parameters, Range, declared_ranges
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode, start
from spark_env.simulator.stepping import run_stepwise
from spark_env.support.errors import InputError
from spark_env.support.settings import is_number
from spark_env.support.users_code import call_users_code, import_users_class
from spark_env.view.layout import Answer, ClusterView
from spark_env.view.python_scheduler import Scheduler, ask


@dataclass(frozen=True)
class PythonScheme:
    scheduler: str | type[Scheduler] | Scheduler
    """A class is made anew for each episode. As `module:Class`, it can be found on other machines too."""
    values: tuple[float, ...] = ()
    """Of the parameters that a class declares. If there are none, it keeps its defaults."""

    tuning = Evolution()

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        decide = partial(ask, self.instance(), job_name=episode.job_name)
        return run_stepwise(start(episode, record_spans=record_spans), decide)

    def decider(self, view: ClusterView, episode: Episode) -> Callable[[], Answer]:
        return partial(ask, self.instance(), view, episode.job_name)

    def provenance(self) -> dict[str, Any]:
        kind = self.scheduler if isinstance(self.scheduler, type) else type(self.scheduler)
        name = self.scheduler if isinstance(self.scheduler, str) else f"{kind.__module__}:{kind.__qualname__}"
        return {"kind": "python", "name": name} | (
            {"parameters": self.parameters._asdict()} if self.values else {}
        )

    def instance(self) -> Scheduler:
        scheduler = self._found()
        if not isinstance(scheduler, type):
            return scheduler
        given = self.parameters._asdict() if self.values else {}
        if given and not dataclasses.is_dataclass(scheduler):
            scheduler, given = (
                type(scheduler.__name__, (scheduler,), given),
                {},
            )  # So that __init__ sees them.
        return call_users_code("at 0 ms, as it was being made", partial(scheduler, **given))

    @property
    def is_tunable(self) -> bool:
        return bool(self.ranges)

    @property
    def ranges(self) -> dict[str, Range]:
        """Of the class's attributes that are annotated with one."""
        kind = self._found()
        if not isinstance(kind, type):
            return {}
        try:
            ranges = declared_ranges(kind)
        except NameError:  # Its annotations name what only a type checker imports.
            return {}
        for name, (lowest, highest, step) in ranges.items():
            default: Any = getattr(kind, name, None)
            if not (
                all(map(is_number, (default, lowest, highest))) and lowest <= default <= highest and step > 0
            ):
                raise InputError(
                    f"{kind.__name__}.{name} needs a Range(lowest, highest), and a default within it"
                )
        return ranges

    @property
    def parameters(self) -> Parameters:
        kind, names = self._found(), list(self.ranges)
        hints = get_type_hints(kind) if names else {}
        values = self.values or [getattr(kind, name) for name in names]
        typed = (
            round(value) if hints[name] is int else value for name, value in zip(names, values, strict=True)
        )
        return NamedTuple("Parameters", [(name, float) for name in names])(*typed)  # type: ignore[operator]

    def with_parameters(self, values: Sequence[float]) -> "PythonScheme":
        return dataclasses.replace(self, values=tuple(map(float, values)))

    def _found(self) -> Any:
        return import_scheduler(self.scheduler) if isinstance(self.scheduler, str) else self.scheduler


def import_scheduler(name: str) -> Any:
    return checked_scheduler(import_users_class(name, "scheduler"), name)


def checked_scheduler(scheduler: Any, name: str) -> Any:
    if not callable(getattr(scheduler, "schedule", None)):
        raise InputError(f"{name}: a scheduler needs a method schedule(self, snapshot)")
    if isinstance(scheduler, type):
        try:
            inspect.signature(scheduler).bind()
        except TypeError as error:
            raise InputError(f"{name}: a scheduler's class is called with no arguments ({error})") from None
    return scheduler
