"""Flattens the SQL plans of an event log, for their stages' edges and for their fingerprints."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spark_env.workload.fingerprints import PlanNode


class Operator(NamedTuple):
    """A node of a SQL plan. Its accumulators tell which stages ran it."""

    accumulators: tuple[int, ...]
    parent: int | None


def operators_of(plan: Any) -> list[Operator]:
    """A plan's operators, with parents before their children. An event may have no plan."""
    operators: list[Operator] = []
    waiting: list[tuple[Any, int | None]] = [(plan, None)] if plan else []
    while waiting:
        node, parent = waiting.pop()
        # An exchange's metrics are written by the stages on both sides of it, so they name neither.
        metrics = () if "Exchange" in node["nodeName"] else node.get("metrics", ())
        waiting += [(child, len(operators)) for child in node.get("children", ())]
        operators.append(Operator(tuple(metric["accumulatorId"] for metric in metrics), parent))
    return operators


def nodes_of(plan: Any) -> Iterator[PlanNode]:
    waiting = [plan]
    while waiting:
        node = waiting.pop()
        children = node.get("children", ())
        location = (node.get("metadata") or {}).get("Location", "")
        yield PlanNode(node["nodeName"], node.get("simpleString") or "", len(children), location)
        waiting += reversed(children)
