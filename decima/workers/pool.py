"""What local agents and a Dask cluster have in common."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from spark_env.support.errors import RunError

Argument = TypeVar("Argument")
Result = TypeVar("Result")

POLL_S = 0.05
"""How often a pool that is waiting looks at its stop event."""


class Interrupted(Exception):
    """The run was asked to stop."""


class AgentsFailed(RunError):
    """The work cannot be done: it killed every agent that tried it, or there is none left."""


class UnitFailed(RunError):
    """A unit of work raised an unexpected exception. The message holds the agent's traceback."""


class WorkerPool(Protocol):
    """Agents that share a setup, which travels to each of them once. Lost work is simply done again."""

    def map(
        self,
        function: Callable[[Any, Argument], Result],
        arguments: Sequence[Argument],
        size: Callable[[Argument], float] = ...,
    ) -> list[Result]:
        """`function(setup, argument)` for each argument, in order. `size` helps to start the largest first.

        The first exception ends the map and all its other work. An `InputError` or a `RunError` is raised as
        it was, and any other as `UnitFailed`.
        """


def largest_first(arguments: Sequence[Argument], size: Callable[[Argument], float]) -> list[int]:
    """The order in which to start them, so that agents finish together."""
    return sorted(range(len(arguments)), key=lambda index: -size(arguments[index]))


def run_in_turn(
    setup: Any, share: tuple[Callable[[Any, Argument], Result], Sequence[Argument]]
) -> list[Result]:
    """Do several pieces of work as one task."""
    function, arguments = share
    return [function(setup, argument) for argument in arguments]
