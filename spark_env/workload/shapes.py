"""Random DAGs of several kinds, with each stage's size still relative to its job's."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np


class Node(NamedTuple):
    parents: tuple[int, ...]
    width: float = 1.0
    """Its tasks, as a multiple of the job's usual number. 0 stands for one task."""
    length: float = 1.0
    """Its task time, as a multiple of the job's usual time."""


Shape: TypeAlias = Callable[[np.random.Generator], list[Node]]


def _between(random: np.random.Generator, fewest: int, most: int) -> int:
    return int(random.integers(fewest, most + 1))


def _node(random: np.random.Generator, *parents: int) -> Node:
    return Node(parents, random.lognormal(0, 1.0), random.lognormal(0, 0.8))


def _some_of(random: np.random.Generator, stages: range, most: int) -> list[int]:
    return random.choice(stages, _between(random, 1, most)).tolist() if stages else []


def _chain(random: np.random.Generator) -> list[Node]:
    return [_node(random, *range(stage)[-1:]) for stage in range(_between(random, 1, 20))]


def _fan(random: np.random.Generator) -> list[Node]:
    branches = _between(random, 3, 60)
    middle = [
        Node((0,), random.lognormal(0, 1.0) * 3 / branches, random.lognormal(0, 0.8)) for _ in range(branches)
    ]
    return [Node((), 0), *middle, _node(random, *range(1, branches + 1))]


def _deep(random: np.random.Generator) -> list[Node]:
    """A long DAG whose stages read from the few before them, so that only two or three run at once."""
    stages = range(_between(random, 30, 100))
    return [_node(random, *_some_of(random, range(stage)[-3:], 2)) for stage in stages]


def _random(random: np.random.Generator) -> list[Node]:
    stages = range(_between(random, 10, 50))
    return [
        _node(random, *_some_of(random, range(stage if random.random() < 0.8 else 0), 3)) for stage in stages
    ]


def _iterative(random: np.random.Generator) -> list[Node]:
    """A job that loads its data, and then repeats one wide step and the single task that sums it up."""
    step, nodes = _node(random), [Node((), 1, 3)]
    for _ in range(_between(random, 3, 25)):
        nodes += [step._replace(parents=(len(nodes) - 1,)), Node((len(nodes),), 0, 0.2)]
    return nodes


def _joins(random: np.random.Generator) -> list[Node]:
    nodes = [_node(random) for _ in range(_between(random, 2, 16))]
    unjoined = list(range(len(nodes)))
    while len(unjoined) > 1:
        inputs = [unjoined.pop(_between(random, 0, len(unjoined) - 1)) for _ in range(2)]
        unjoined.append(len(nodes))
        nodes.append(_node(random, *inputs))
    return nodes


def _short(random: np.random.Generator) -> list[Node]:
    """A few stages, which differ greatly in both their tasks and their times."""
    nodes = []
    for stage in range(_between(random, 1, 8)):
        parents = _some_of(random, range(stage if random.random() < 0.7 else 0), 2)
        nodes.append(Node(tuple(parents), *random.lognormal(0, 1.6, 2)))
    return nodes


def _layers(random: np.random.Generator) -> list[Node]:
    """Layers of single tasks. Each reads a few of the layer before or, if it is alone, all of them."""
    nodes: list[Node] = []
    before, widest = range(0), _between(random, 3, 40)
    for _ in range(_between(random, 2, 7)):
        stages = 1 if random.random() < 0.35 else _between(random, widest // 2, widest)
        length, spread = random.lognormal(0, 1.2), random.choice([0.1, 1.0])
        for _ in range(stages):
            parents = before if stages == 1 else _some_of(random, before, 2)
            nodes.append(Node(tuple(parents), 0, length * random.lognormal(0, spread)))
        before = range(len(nodes) - stages, len(nodes))
    return nodes


def _critical_path(random: np.random.Generator) -> list[Node]:
    """Sources that look alike, of which one heads a long narrow chain. That one must go first."""
    sources, links = _between(random, 4, 12), _between(random, 4, 12)
    chain = [Node((sources + link - 1,), 0.1) for link in range(links)]
    sink = Node((*range(sources - 1), sources + links - 1), 0)
    return [*(Node((), random.lognormal(0, 0.2)) for _ in range(sources)), *chain, sink]


def _gates(random: np.random.Generator) -> list[Node]:
    """Sources that look alike, of which one or two lead through a long task to more work. They go first."""
    nodes = [Node((), random.lognormal(0, 0.2)) for _ in range(_between(random, 10, 30))]
    for gate in range(_between(random, 1, 2)):
        nodes += [Node((gate,), 0, len(nodes) / 3), Node((len(nodes),), 2 * random.lognormal(0, 0.5))]
    return nodes


def series_parallel(random: np.random.Generator) -> list[Node]:
    """Parts that follow each other or run side by side, and are made of such parts in turn."""
    nodes: list[Node] = []

    def add_part(parents: list[int], stages: int) -> list[int]:
        """Add about this many stages below the parents, and return their sinks."""
        if stages == 1:
            nodes.append(_node(random, *parents))
            return [len(nodes) - 1]
        if random.random() < 0.55:
            first = _between(random, 1, stages - 1)
            return add_part(add_part(parents, first), stages - first)
        branches = _between(random, 2, stages)
        return [sink for _ in range(branches) for sink in add_part(parents, stages // branches)]

    add_part([], round(2 ** random.uniform(1, 6)))
    return nodes


SHAPES: dict[str, Shape] = {
    "chain": _chain,
    "fan": _fan,
    "deep": _deep,
    "random": _random,
    "iterative": _iterative,
    "joins": _joins,
    "short": _short,
    "layers": _layers,
    "critical_path": _critical_path,
    "gates": _gates,
}
LEFT_OUT = ("deep", "iterative", "gates")
"""No other family has these shapes, so that a policy can be tested on shapes that it has never met."""
SEEN_SHAPES = [shape for shape in SHAPES if shape not in LEFT_OUT]
