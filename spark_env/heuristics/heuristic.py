"""What a heuristic declares: its kernel, its parameters with their ranges, and how they are tuned."""

import typing
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from spark_env.heuristics.memory import Memory, new_memory
from spark_env.view.deciding import Decide, compiled
from spark_env.view.layout import Answer, ClusterView

Parameters: TypeAlias = Any
"""A named tuple whose fields are `Annotated[float, Range(...)]`, each with a default."""


class NoParameters(NamedTuple):
    pass


class Range(NamedTuple):
    """Where tuning may look for a parameter, and how far it first looks."""

    lowest: float
    highest: float
    step: float = 0.0
    """By default, a fifth of the range."""


def declared_ranges(kind: type) -> dict[str, Range]:
    """The range of each of the class's fields that is annotated with one."""
    hints = typing.get_type_hints(kind, include_extras=True)
    return {
        name: bounds._replace(step=bounds.step or (bounds.highest - bounds.lowest) / 5)
        for name, hint in hints.items()
        for bounds in getattr(hint, "__metadata__", ())
        if isinstance(bounds, Range)
    }


class Evolution(NamedTuple):
    """Tuning by CMA-ES within the parameters' ranges. It is slow, so it is done only when asked for."""

    guesses: Callable[[float, int], Sequence[Parameters]] | None = None
    """Gives the points that the search may start from, for a time unit and a number of executors."""
    always_finalists: tuple[Parameters, ...] = ()
    """Rivals to the search's result, beside the defaults and the guesses."""


class GridSearch(NamedTuple):
    """Tuning by trying a short list. It is done whenever the parameters are not given."""

    tries: Callable[[Callable[[str], Parameters]], Sequence[Parameters]]
    """Gives the list. It is passed a function that tunes another heuristic by name, to build on that."""
    always_finalists: tuple[Parameters, ...] = ()
    final_scale: int = 4
    """The best few tries are run again on this many times the jobs."""


class Heuristic(NamedTuple):
    """A compiled scheduler, with the values of its parameters."""

    description: str
    decide: Decide
    parameters: Parameters = NoParameters()
    tuning: Evolution | GridSearch | None = Evolution()
    """How its parameters are tuned, or None to keep them as they are."""
    for_classes: bool = False
    """Whether it is meant for executor classes. The `tune` command passes it over without them."""
    attributes_read: tuple[str, ...] = ()
    """Which of a job's "weight" and "deadline_ms" it reads, so that a malformed one is refused."""
    is_random: bool = False
    """Whether it draws from its memory's seed, so that identical episodes may end differently."""

    @property
    def is_tunable(self) -> bool:
        return bool(self.parameters) and self.tuning is not None

    @property
    def ranges(self) -> dict[str, Range]:
        return declared_ranges(type(self.parameters))

    def with_parameters(self, values: Sequence[float]) -> "Heuristic":
        return self._replace(parameters=self.parameters._make(map(float, values)))

    def new_memory(self, view: ClusterView, seed: int) -> Memory:
        return new_memory(view, self.parameters, seed)

    def decider(self, view: ClusterView, seed: int) -> Callable[[], Answer]:
        """A function that answers whatever offer the view shows, over one episode."""
        return partial(compiled(self.decide), view, self.new_memory(view, seed))
