"""Recovers which of a query's stages waited for which."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations, product

import networkx

from spark_env.importers.spark.application import Application
from spark_env.importers.spark.records import Query
from spark_env.importers.spark.stage_runs import StageRun

Edge = tuple[int, int]


def dependencies(application: Application, query: Query, runs: Mapping[int, StageRun]) -> networkx.DiGraph:
    """A DAG over the ids of the query's stages that ran."""
    graph = networkx.DiGraph()
    graph.add_nodes_from(runs)
    for parent, child in _shuffle_edges(application, runs):
        if not networkx.has_path(graph, child, parent):
            graph.add_edge(parent, child)

    unstated = [
        (other, stage) for stage in runs if application.stages[stage].parents is None for other in runs
    ]
    inferred = {*unstated, *_plan_edges(application, query, runs)}
    # An inferred edge must fit the clock. The closest go first, so that those they imply are not added.
    gaps = {(parent, child): runs[child].start_ms - runs[parent].end_ms for parent, child in inferred}
    for parent, child in sorted(inferred, key=lambda edge: (gaps[edge], edge)):
        if gaps[parent, child] >= 0 and not any(
            networkx.has_path(graph, *ends) for ends in permutations((parent, child))
        ):
            graph.add_edge(parent, child)
    return graph


def _shuffle_edges(application: Application, runs: Mapping[int, StageRun]) -> Iterator[Edge]:
    # A parent is often a skipped copy under a fresh id. The stage that did its work ends in the same RDD.
    by_last_rdd = {application.stages[stage].last_rdd: stage for stage in sorted(runs, reverse=True)}
    by_last_rdd.pop(None, None)
    for child in runs:
        for named in application.stages[child].parents or ():
            parent = named if named in runs else by_last_rdd.get(application.stages[named].last_rdd)
            if parent is not None:
                yield parent, child


def _plan_edges(application: Application, query: Query, runs: Mapping[int, StageRun]) -> Iterator[Edge]:
    """The edges from broadcasts, subqueries and sampling jobs, which no stage lists among its parents."""
    writers: dict[int, set[int]] = defaultdict(set)
    for stage in runs:
        for accumulator in application.stages[stage].accumulators:
            writers[accumulator].add(stage)
    for plan in query.plans.values():
        consumers: list[set[int]] = []
        for operator in plan:
            runners = {
                stage for accumulator in operator.accumulators for stage in writers.get(accumulator, ())
            }
            above = set() if operator.parent is None else consumers[operator.parent]
            consumers.append(runners or above)
            yield from product(runners, above - runners)
            # ORDER BY samples its input in a job of its own, and then runs the same operators again.
            yield from (
                edge for edge in permutations(runners, 2) if application.stages[edge[0]].returns_result
            )
