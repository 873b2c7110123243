"""The runs that measure the plug-in. Each is named after its check, its scheme and its repeat."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from decima.schedulers.schemes import PolicyScheme
from decima.schedulers.settings import LEARNED, LEARNING_SRPT
from decima.studies.real_spark import traffic
from decima.studies.real_spark.checks import WARM_UP_QUERIES, scaled_count, sleeping_settings
from decima.studies.real_spark.runs import Groups, Launch, Plugin, Run, Submission, local_settings
from decima.studies.real_spark.settings import SparkCheckOptions
from decima.studies.real_spark.tpch import SMALL_TABLES, staggered, tpch_queries

FIFO, FAIR, STOCK = "fifo", "fair", "stock"
ALONE, WITH_WORKLOAD, WEIGHTED = "alone", "with_workload", "weighted"
"""Runs of the jar's own scheduler."""
_WEIGHT = 8
LOAD, CROWD, QUERIES_IN_A_GROUP = 0.85, 100, 8
_STREAM_QUERIES, _MEMORY_QUERIES = 60, 10_000
_SHORT_QUERIES, _SHORT_TASKS, _SHORT_ROUNDS = 4, 500, 5
_LEAD_IN_S = 5
"""A session in a warm JVM starts at once. This gives the planner the time that a first session takes."""
_JAR_ALONE = Plugin(LEARNING_SRPT, None, {})
_FAIR_MODE = {"spark.scheduler.mode": "FAIR"}
_CROWD_BEYOND = 1.6
"""Some queries end while others are still arriving."""
# Spark keeps this much history, which would hide our own memory until it was full.
_SHORT_HISTORY = dict.fromkeys(
    ("spark.ui.retainedJobs", "spark.ui.retainedStages", "spark.sql.ui.retainedExecutions"), "50"
)


def run_name(check: str, scheme: str, repeat: int) -> str:
    return f"{check}_{scheme}_{repeat + 1}"


def plugin_launch(check: str, options: SparkCheckOptions) -> Launch:
    return _LAUNCHES[check](check, options, np.random.default_rng([options.seed, *check.encode()]))


def _stream(check: str, options: SparkCheckOptions, random: np.random.Generator) -> Launch:
    slots, earlier = options.sleeping_slots, f"{check}_earlier"
    warm_up = traffic.warm_up(scaled_count(WARM_UP_QUERIES, options), random)
    count = scaled_count(_STREAM_QUERIES, options)
    streams = traffic.repeating_streams(1 + options.repeats, count, slots, LOAD, random)
    plugins = _plugins(options, earlier) | {FAIR: None}
    return Launch(_runs(check, sleeping_settings(slots, options.adaptive), plugins, streams), warm_up)


def _novel(check: str, options: SparkCheckOptions, random: np.random.Generator) -> Launch:
    """FAIR's runs have the weights too. Stock Spark only logs them, so that their effect can be foretold."""
    slots, count = options.sleeping_slots, scaled_count(_STREAM_QUERIES, options)
    warm_up = traffic.warm_up(scaled_count(WARM_UP_QUERIES, options), random)
    settings, runs = sleeping_settings(slots, options.adaptive), []
    for repeat in range(options.repeats):
        [weighted] = traffic.two_sessions(count, slots, LOAD, _WEIGHT, random)
        equal = [query._replace(weight=None) for query in weighted]
        schemes = {FAIR: None, ALONE: _JAR_ALONE, WEIGHTED: _JAR_ALONE}
        runs += [
            _run(check, scheme, repeat, settings, [equal if scheme == ALONE else weighted], plugin)
            for scheme, plugin in _in_turn(schemes, repeat)
        ]
    return Launch(runs, warm_up)


def _tpch(check: str, options: SparkCheckOptions, random: np.random.Generator) -> Launch:
    queries, earlier = tpch_queries(options.queries), f"{check}_earlier"
    orders = [random.permutation(len(queries)) for _ in range(1 + options.repeats)]
    streams = [[staggered([queries[index] for index in order])] for order in orders]
    plugins = _plugins(options, earlier) | {FAIR: None, FIFO: None}
    settings = local_settings(options.slots, adaptive=options.adaptive) | SMALL_TABLES
    runs = [run._replace(tpch_scale=options.scale) for run in _runs(check, settings, plugins, streams)]
    return Launch(runs, [queries])


def _plan_time(check: str, options: SparkCheckOptions, random: np.random.Generator) -> Launch:
    warm_up = traffic.warm_up(scaled_count(WARM_UP_QUERIES, options), random)
    streams = traffic.crowds(1 + options.repeats, round(_CROWD_BEYOND * CROWD), random)
    settings = sleeping_settings(options.sleeping_slots, options.adaptive)
    return Launch(_runs(check, settings, {LEARNED: _learned(options, f"{check}_earlier")}, streams), warm_up)


def _throughput(check: str, options: SparkCheckOptions, _: np.random.Generator) -> Launch:
    """Many tasks that take no time. Several queries compete, so that the plug-in has work to do."""
    tasks = scaled_count(_SHORT_TASKS, options)
    groups = [[_short_query(number, tasks) for number in range(_SHORT_QUERIES)]] * _SHORT_ROUNDS
    settings = sleeping_settings(options.slots, options.adaptive)
    runs = [
        _run(check, scheme, repeat, settings, groups, plugin)
        for repeat in range(options.repeats)
        for scheme, plugin in _in_turn({ALONE: _JAR_ALONE, STOCK: None}, repeat)
    ]
    return Launch(runs, groups)


def _memory(check: str, options: SparkCheckOptions, _: np.random.Generator) -> Launch:
    count = QUERIES_IN_A_GROUP * scaled_count(_MEMORY_QUERIES // QUERIES_IN_A_GROUP, options)
    queries = [traffic.with_plan_of_its_own(_short_query(number, 3), f"q{number}") for number in range(count)]
    groups = [queries[first : first + QUERIES_IN_A_GROUP] for first in range(0, count, QUERIES_IN_A_GROUP)]
    settings = sleeping_settings(options.slots, options.adaptive) | _SHORT_HISTORY
    return Launch([_run(check, LEARNED, 0, settings, groups, _learned(options, None))], samples_memory=True)


def _runs(
    check: str, settings: Mapping[str, str], plugins: Mapping[str, Plugin | None], streams: Sequence[Groups]
) -> list[Run]:
    """An earlier run of the first stream, and then a run of each other stream under each scheme."""
    return [Run(f"{check}_earlier", {**settings, **_FAIR_MODE}, streams[0])] + [
        _run(check, scheme, repeat, settings, groups, plugin)
        for repeat, groups in enumerate(streams[1:])
        for scheme, plugin in _in_turn(plugins, repeat)
    ]


def _run(
    check: str, scheme: str, repeat: int, settings: Mapping[str, str], groups: Groups, plugin: Plugin | None
) -> Run:
    return Run(
        run_name(check, scheme, repeat),
        {**settings, **_FAIR_MODE} if scheme == FAIR else settings,
        _led_in(groups) if scheme == LEARNED else groups,
        plugin=plugin,
    )


def _in_turn(schemes: Mapping[str, Plugin | None], repeat: int) -> list[tuple[str, Plugin | None]]:
    """The schemes in a repeat's order. Every other is reversed, as the JVM goes on getting faster."""
    return list(schemes.items())[:: -1 if repeat % 2 else 1]


def _plugins(options: SparkCheckOptions, earlier_run: str) -> dict[str, Plugin | None]:
    with_workload = _JAR_ALONE._replace(earlier_run=earlier_run)
    return {LEARNED: _learned(options, earlier_run), WITH_WORKLOAD: with_workload, ALONE: _JAR_ALONE}


def _learned(options: SparkCheckOptions, earlier_run: str | None) -> Plugin:
    scheme = PolicyScheme.load(options.saved_model)
    return Plugin(
        LEARNED, earlier_run, {"saved_model": scheme.absolute_name}, scheme.provenance()["fingerprint"]
    )


def _short_query(number: int, tasks: int) -> Submission:
    return Submission(f"short-{number}", f"SELECT id FROM range(0, {tasks}, 1, {tasks})")


def _led_in(groups: Groups) -> Groups:
    return [[query._replace(delay_s=query.delay_s + _LEAD_IN_S) for query in groups[0]], *groups[1:]]


_LAUNCHES: dict[str, Callable[[str, SparkCheckOptions, np.random.Generator], Launch]] = {
    "plugin_stream": _stream,
    "plugin_novel": _novel,
    "plugin_tpch": _tpch,
    "plugin_plan_time": _plan_time,
    "plugin_throughput": _throughput,
    "plugin_memory": _memory,
}
