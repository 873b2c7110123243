"""What local agents and a Dask cluster have in common."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from spark_env.errors import RunError

Argument = TypeVar("Argument")
Result = TypeVar("Result")

POLL_S = 0.1


class Interrupted(Exception):
    """The run was asked to stop."""


class AgentsFailed(RunError):
    """The work cannot be done: it killed every agent that tried it, or there is none left."""


class Pool(Protocol):
    """Holds a setup, which travels to each agent once. Lost work is simply done again."""

    def map(
        self,
        function: Callable[[Any, Argument], Result],
        arguments: Sequence[Argument],
        size: Callable[[Argument], float] = ...,
    ) -> list[Result]:
        """`function(setup, argument)` for each argument, in order. The largest are started first."""
