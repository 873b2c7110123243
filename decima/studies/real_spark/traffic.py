"""Streams and scripts of sleeping queries, drawn from a seed."""

from collections.abc import Sequence

import numpy as np

from decima.studies.real_spark import sleeping
from decima.studies.real_spark.runs import Groups, Submission
from decima.studies.real_spark.sleeping import QueryShape, Size, SleepingStage, draw_stage

STREAM_LOAD = 0.8
HEAVY = "heavy"
"""The end of the labels of a session that has more weight."""
_REPEATS = 3
_MIXED_SIZES = (
    Size("small", 0.6, 2, 6, 300),
    Size("medium", 0.3, 6, 18, 450),
    Size("large", 0.1, 20, 44, 750),
)
_MIXED_SHAPES = (
    sleeping.TWO_STAGES,
    sleeping.CHAIN,
    sleeping.JOIN,
    sleeping.JOIN_THEN_SHUFFLE,
    sleeping.TWO_JOINS,
    sleeping.BROADCAST,
)
_SHORT_SIZES = (Size("tiny", 0.6, 1, 2, 20), Size("narrow", 0.28, 2, 8, 50), Size("wide", 0.12, 12, 40, 120))
_SHORT_SHAPES = (
    sleeping.SCAN,
    sleeping.TWO_STAGES,
    sleeping.JOIN,
    sleeping.BROADCAST,
    sleeping.JOIN_THEN_BROADCAST,
    sleeping.SUBQUERY,
)
# These add stages that do not sleep, and whose widths Spark chooses.
_SHORT_ENDINGS = (
    "{}",
    "SELECT count(*) FROM ({})",
    "SELECT id % 10, sum(id) FROM ({}) GROUP BY 1",
    "SELECT id % 10, count(*) FROM ({}) GROUP BY 1 ORDER BY 2",
)
_BURSTS, _QUIET_S = 3, 25
_CROWD_GAP_S = 0.07


def stream(count: int, slots: int, random: np.random.Generator) -> Groups:
    """Poisson arrivals, over the time in which their sleep is STREAM_LOAD of what the slots can do."""
    stages = _draw(count, _MIXED_SIZES, _MIXED_SHAPES, random)
    return [_arriving(stages, slots, STREAM_LOAD, random)]


def repeating_streams(
    streams: int, count: int, slots: int, load: float, random: np.random.Generator
) -> list[Groups]:
    """Streams in which each of the same queries comes three times. Each has its own order and times."""
    kinds = _draw(max(1, count // _REPEATS), _MIXED_SIZES, _MIXED_SHAPES, random)

    def one_stream() -> Groups:
        stages = {
            f"{kind}.{turn}": stage.again(random) for kind, stage in kinds.items() for turn in range(_REPEATS)
        }
        queries = _arriving(_shuffled(stages, random), slots, load, random)
        return [[with_plan_of_its_own(query, query.label.partition(".")[0]) for query in queries]]

    return [one_stream() for _ in range(streams)]


def two_sessions(count: int, slots: int, load: float, weight: float, random: np.random.Generator) -> Groups:
    """A stream in which no plan comes twice. Two sessions have the same work, and one has this weight."""
    kinds = _draw(max(1, count // 2), _MIXED_SIZES, _MIXED_SHAPES, random)
    stages = {f"{kind}.{session}": stage for kind, stage in kinds.items() for session in (HEAVY, "light")}
    queries = _arriving(_shuffled(stages, random), slots, load, random)
    weighted = (query._replace(weight=weight if query.label.endswith(HEAVY) else None) for query in queries)
    return [[with_plan_of_its_own(query, query.label) for query in weighted]]


def with_plan_of_its_own(query: Submission, name: str) -> Submission:
    """Give its column a name that shows in its fingerprint, which leaves digits out."""
    column = name.translate(str.maketrans("0123456789-.", "ABCDEFGHIJ__"))
    return query._replace(sql=f"SELECT id AS {column} FROM ({query.sql})")


def crowds(orders: int, count: int, random: np.random.Generator) -> list[Groups]:
    """Queries that come far faster than they end, and whose few long tasks leave the processor free."""
    stages = _draw(count, [Size("crowd", 1, 1, 2, 1000)], (sleeping.TWO_STAGES, sleeping.JOIN), random)
    return [[_queries(_shuffled(stages, random), np.arange(count) * _CROWD_GAP_S)] for _ in range(orders)]


def bursts(count: int, slots: int, random: np.random.Generator) -> Groups:
    """A stream with pauses that are long enough for idle executors to be released."""
    [queries] = stream(count, slots, random)
    pauses_s = (_QUIET_S * (number * _BURSTS // count) for number in range(count))
    return [[query._replace(delay_s=query.delay_s + next(pauses_s)) for query in queries]]


def script(count: int, random: np.random.Generator) -> Groups:
    stages = _draw(count, _MIXED_SIZES, _MIXED_SHAPES, random)
    return [[query] for query in _queries(stages, random.exponential(0.5, count))]


def production_script(count: int, random: np.random.Generator) -> Groups:
    stages = _draw(count, _SHORT_SIZES, _SHORT_SHAPES, random)
    return [
        [query._replace(sql=random.choice(_SHORT_ENDINGS).format(query.sql))]
        for query in _queries(stages, random.exponential(0.05, count))
    ]


def warm_up(count: int, random: np.random.Generator) -> Groups:
    stages = _draw(count, [Size("warm-up", 1, 4, 12, 1)], _MIXED_SHAPES, random)
    return [[query] for query in _queries(stages, np.zeros(count))]


def _draw(
    count: int, sizes: Sequence[Size], shapes: Sequence[QueryShape], random: np.random.Generator
) -> dict[str, SleepingStage]:
    """Queries by their labels. Each size gets its exact share, so that no seed lacks the large ones."""
    places = (random.permutation(count) + 0.5) / count
    drawn = [sizes[index] for index in np.searchsorted(np.cumsum([size.share for size in sizes]), places)]
    return {
        f"q{number}-{size.name}": draw_stage(shapes[int(random.integers(len(shapes)))], size, random)
        for number, size in enumerate(drawn, 1)
    }


def _shuffled(stages: dict[str, SleepingStage], random: np.random.Generator) -> dict[str, SleepingStage]:
    labels = list(stages)
    return {labels[index]: stages[labels[index]] for index in random.permutation(len(labels))}


def _arriving(
    stages: dict[str, SleepingStage], slots: int, load: float, random: np.random.Generator
) -> list[Submission]:
    window_s = sum(stage.work_ms for stage in stages.values()) / 1000 / slots / load
    arrivals_s = np.sort(random.uniform(0, window_s, len(stages)))
    return _queries(stages, arrivals_s - arrivals_s[0])


def _queries(stages: dict[str, SleepingStage], delays_s: np.ndarray) -> list[Submission]:
    return [
        Submission(label, stage.sql, round(float(delay_s), 3))
        for (label, stage), delay_s in zip(stages.items(), delays_s, strict=True)
    ]
