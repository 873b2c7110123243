"""How the cost of simulating one job grows with its stages."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import LEARNED, SchemeOptions
from decima.studies.benchmark.figure import MeasuredTable, cpu_s
from spark_env.heuristics.registry import HEURISTICS
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import ScenarioSpec, Traffic
from spark_env.simulator.episode import Episode
from spark_env.workload.jobs import Job, Stage, Workload

_FEW_STAGES, _MANY_STAGES = 400, 4000
_REPEATS = 15
# The parents of a stage, given its index and the job's size.
_SHAPES: dict[str, Callable[[int, int], Sequence[int]]] = {
    "chain": lambda stage, _: [stage - 1] if stage else [],
    "fan": lambda stage, size: range(1, size - 1) if stage == size - 1 else [0] if stage else [],
}


def job_size(_: Scenario) -> Iterator[MeasuredTable]:
    episodes = {shape: [_episode(shape, size) for size in (_FEW_STAGES, _MANY_STAGES)] for shape in _SHAPES}
    rows = [["scheme", *(f"{shape}, {column}" for shape in _SHAPES for column in ("CPU ms", "growth"))]]
    for name in (*HEURISTICS, LEARNED):
        scheme, repeats = load_scheme(name, SchemeOptions()), 2 if name == LEARNED else _REPEATS
        rows.append([name])
        for both_sizes in episodes.values():
            # The sizes take turns, so that a slow spell of the machine meets both.
            times = [[cpu_s(scheme, [episode], repeats=1) for episode in both_sizes] for _ in range(repeats)]
            few_s, many_s = np.min(times, axis=0)
            rows[-1] += [f"{1000 * many_s:,.1f}", f"{many_s / few_s:.1f}"]
    yield MeasuredTable(f"One job of {_MANY_STAGES:,} stages, and its cost over that of {_FEW_STAGES}", rows)


def _episode(shape: str, size: int) -> Episode:
    stages = [
        Stage(1 + stage % 4, [700 + stage % 97, 1000, 1400], parents=_SHAPES[shape](stage, size))
        for stage in range(size)
    ]
    spec = ScenarioSpec(traffic=Traffic(num_init_dags=1, num_stream_dags=0))
    return Scenario.of(spec, Workload([Job(shape, stages)])).episode(0, seed=0)
