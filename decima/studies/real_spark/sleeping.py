"""SQL queries whose tasks sleep, so that a machine with few cores can stand in for a cluster."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

# Enough that hashing leaves no partition of the widest stage empty.
_ROWS = 1000
# monotonically_increasing_id() counts a partition's rows in its lower 33 bits.
_IS_FIRST_ROW = f"monotonically_increasing_id() % {2**33} = 0"
_TASK_SIGMA, _DAY_SIGMA = 0.3, 0.15
_STRAGGLER_SHARE, _STRAGGLER_FACTOR = 0.03, 3


class Reads(StrEnum):
    """How a stage gets its rows."""

    SCAN = "scan"
    SHUFFLE = "shuffle"
    JOIN = "join"
    BROADCAST = "broadcast"
    """A shuffle of its first input, joined with a broadcast of its second."""
    SUBQUERY = "subquery"
    """A shuffle of its first input, filtered by a scalar subquery on its second."""


class QueryShape(NamedTuple):
    """A query's last stage, and through its inputs the others."""

    reads: Reads
    inputs: tuple["QueryShape", ...] = ()


SCAN = QueryShape(Reads.SCAN)
TWO_STAGES = QueryShape(Reads.SHUFFLE, (SCAN,))
CHAIN = QueryShape(Reads.SHUFFLE, (TWO_STAGES,))
JOIN = QueryShape(Reads.JOIN, (SCAN, SCAN))
JOIN_THEN_SHUFFLE = QueryShape(Reads.SHUFFLE, (JOIN,))
TWO_JOINS = QueryShape(Reads.JOIN, (JOIN, SCAN))
BROADCAST = QueryShape(Reads.BROADCAST, (SCAN, SCAN))
JOIN_THEN_BROADCAST = QueryShape(Reads.BROADCAST, (JOIN, SCAN))
SUBQUERY = QueryShape(Reads.SUBQUERY, (SCAN, SCAN))


class Size(NamedTuple):
    """A class of queries."""

    name: str
    share: float
    fewest_tasks: int
    most_tasks: int
    task_ms: int


@dataclass(frozen=True)
class SleepingStage:
    reads: Reads
    sleeps_ms: tuple[int, ...]
    """How long each task sleeps."""
    inputs: tuple["SleepingStage", ...] = ()

    @property
    def work_ms(self) -> int:
        """All its tasks' sleep, with that of its inputs."""
        return sum(self.sleeps_ms) + sum(stage.work_ms for stage in self.inputs)

    @property
    def sql(self) -> str:
        sleep_ms = f"array({', '.join(f'{ms}L' for ms in self.sleeps_ms)})[spark_partition_id()]"
        # Spark cannot move or drop this filter, as it does not know what reflect() does.
        sleep = f"IF({_IS_FIRST_ROW}, reflect('java.lang.Thread', 'sleep', {sleep_ms}), '') <> 'never'"
        return f"SELECT id FROM ({self._rows()}) WHERE {sleep}"

    def again(self, random: np.random.Generator) -> "SleepingStage":
        """The same query on another day, when each stage is a little faster or slower."""
        sleeps_ms = random.permutation(self.sleeps_ms) * random.lognormal(0, _DAY_SIGMA)
        inputs = tuple(stage.again(random) for stage in self.inputs)
        return SleepingStage(self.reads, tuple(map(round, sleeps_ms)), inputs)

    def _rows(self) -> str:
        tasks = len(self.sleeps_ms)
        if self.reads == Reads.SCAN:
            return f"SELECT id FROM range(0, {_ROWS}, 1, {tasks})"
        first, last = self.inputs[0].sql, self.inputs[-1].sql
        shuffled = f"SELECT /*+ REPARTITION({tasks}, id) */ id FROM"
        match self.reads:
            case Reads.JOIN:
                # Without this filter, Spark would widen both shuffles to spark.sql.shuffle.partitions.
                left, right = (
                    f"SELECT id FROM ({shuffled} ({side})) WHERE spark_partition_id() >= 0"
                    for side in (first, last)
                )
                return f"SELECT /*+ MERGE(b) */ id FROM ({left}) a JOIN ({right}) b USING (id)"
            case Reads.BROADCAST:
                return (
                    f"SELECT /*+ BROADCAST(b) */ id FROM ({shuffled} ({first})) a JOIN ({last}) b USING (id)"
                )
            case Reads.SUBQUERY:
                return f"{shuffled} ({first}) WHERE id <= (SELECT max(id) FROM ({last}))"
        return f"{shuffled} ({first})"


def draw_stage(shape: QueryShape, size: Size, random: np.random.Generator) -> SleepingStage:
    tasks = random.integers(size.fewest_tasks, size.most_tasks, endpoint=True)
    sleeps_ms = size.task_ms * random.uniform(0.5, 1.5) * random.lognormal(0, _TASK_SIGMA, tasks)
    sleeps_ms[random.random(tasks) < _STRAGGLER_SHARE] *= _STRAGGLER_FACTOR
    inputs = tuple(draw_stage(source, size, random) for source in shape.inputs)
    return SleepingStage(shape.reads, tuple(map(round, sleeps_ms)), inputs)
