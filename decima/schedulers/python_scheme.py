"""A user's own scheduler as a scheme."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, get_type_hints

from spark_env.heuristics.heuristic import Evolution, Parameters, Range, declared_ranges
from spark_env.objectives.outcome import Outcome
from spark_env.simulator.episode import Episode
from spark_env.simulator.state import AnySimulation
from spark_env.simulator.stepping import run_decider
from spark_env.support.errors import InputError
from spark_env.support.settings import is_number
from spark_env.support.users_code import call_users_code, import_name, import_users_class
from spark_env.view.layout import Answer, read_only
from spark_env.view.python_scheduler import Scheduler, ask
from spark_env.workload.job_attributes import STATED_ATTRIBUTES


class World(NamedTuple):
    """A simulation that a Python scheduler plays in."""

    sim: AnySimulation
    episode: Episode
    forks: dict[Any, Any]
    """What `play_out` keeps between decisions, by its settings."""


asking_world: ContextVar[World | None] = ContextVar("asking_world", default=None)
"""The world that is waiting for a scheduler's answer, which is how `play_out` finds it."""


@dataclass(frozen=True)
class PythonScheme:
    """A scheduler that is written in Python, with the values of any parameters that it declares."""

    scheduler: str | type[Scheduler] | Scheduler
    """An instance, or a class to make anew for each episode. Other machines can find a `module:Class`."""
    values: tuple[float, ...] = ()
    """The given or tuned values of the parameters. If there are none, the class keeps its defaults."""

    tuning: ClassVar[Evolution] = Evolution()
    # There is no telling what it reads, or whether it draws random numbers.
    attributes_read, is_random = STATED_ATTRIBUTES, True

    def __call__(self, episode: Episode, *, record_spans: bool = False) -> Outcome:
        return run_decider(episode, self.decider, record_spans=record_spans)

    def decider(self, sim: AnySimulation, episode: Episode) -> Callable[[], Answer]:
        scheduler, view, world = self.instance(), read_only(sim.visible), World(sim, episode, {})

        def decide() -> Answer:
            token = asking_world.set(world)
            try:
                return ask(scheduler, view, episode.job_name)
            finally:
                asking_world.reset(token)

        return decide

    def provenance(self) -> dict[str, Any]:
        parameters = {"parameters": self.parameters._asdict()} if self.values else {}
        return {"kind": "python", "name": self.name, **parameters}

    @property
    def name(self) -> str:
        kind = self.scheduler if isinstance(self.scheduler, type) else type(self.scheduler)
        return self.scheduler if isinstance(self.scheduler, str) else import_name(kind)

    def instance(self) -> Scheduler:
        """The scheduler for one episode, with its parameters set."""
        scheduler = self._found()
        if not isinstance(scheduler, type):
            return scheduler
        given = self.parameters._asdict() if self.values else {}
        if given and not dataclasses.is_dataclass(scheduler):
            # A subclass holds the values, so that __init__ sees them.
            scheduler, given = type(scheduler.__name__, (scheduler,), given), {}
        return call_users_code("at 0 ms, as it was being made", partial(scheduler, **given))

    @property
    def is_left_to_tune(self) -> bool:
        return bool(self.ranges) and not self.values

    @property
    def ranges(self) -> dict[str, Range]:
        """The range of each of the class's attributes that is annotated with one."""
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
    """The class or instance, if it can serve as a scheduler."""
    if not callable(getattr(scheduler, "schedule", None)):
        raise InputError(f"{name}: a scheduler needs a method schedule(self, snapshot)")
    if isinstance(scheduler, type):
        try:
            inspect.signature(scheduler).bind()
        except TypeError as error:
            raise InputError(f"{name}: a scheduler's class is called with no arguments ({error})") from None
    return scheduler
