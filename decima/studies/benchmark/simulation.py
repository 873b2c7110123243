"""How fast episodes run."""

import dataclasses
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from decima.api import env_agent
from decima.evaluation.lineup import load_schemes
from decima.schedulers.schemes import Scheme, load_scheme
from decima.schedulers.settings import LEARNED, SPARK_FAIR, SchemeOptions
from decima.studies.benchmark.figure import STREAM, Measured, MeasuredTable, varied
from spark_env.cluster.settings import SPARK_RULES
from spark_env.heuristics.registry import HEURISTICS
from spark_env.scenario.arrivals import interval_at_load
from spark_env.scenario.scenario import Scenario
from spark_env.scenario.settings import ScenarioSpec, Traffic
from spark_env.simulator.episode import Episode
from spark_env.workload.jobs import Job, Stage, Workload

_FEW_STAGES, _MANY_STAGES = 400, 4000
_SIZE_REPEATS = 15
# The parents of a stage, given its index and the job's size.
_SHAPES: dict[str, Callable[[int, int], Sequence[int]]] = {
    "chain": lambda stage, _: [stage - 1] if stage else [],
    "fan": lambda stage, size: range(1, size - 1) if stage == size - 1 else [0] if stage else [],
}

_SCHEMES = ("dynamic_partition", LEARNED)
_REPEATS = 3
_STREAM_LENGTHS = (500, 5_000, 50_000)
_STABLE_LOAD = 0.7
_ENVS, _VECTOR_STEPS, _EXECUTORS_A_STEP = 64, 3000, 4


def episode(scenario: Scenario) -> Iterator[Measured]:
    episodes = scenario.episodes(scenario.arrivals(40))
    for name, scheme in load_schemes(SchemeOptions(test_schemes=_SCHEMES)).items():
        mean_ms = 1000 * statistics.median(_cpu_s(scheme, episodes) for _ in range(_REPEATS)) / len(episodes)
        yield Measured(f"201-job episode, {name}", mean_ms, "CPU ms")


def rules(scenario: Scenario) -> Iterator[MeasuredTable]:
    spec = dataclasses.replace(
        scenario.spec, cluster=dataclasses.replace(scenario.cluster, rules=SPARK_RULES)
    )
    both = [
        ruled.episodes(scenario.arrivals(10)) for ruled in (scenario, Scenario.of(spec, scenario.workload))
    ]
    rows = [["scheme", "decima, CPU ms", "spark, CPU ms", "ratio"]]
    names = ("spark_fifo", SPARK_FAIR, "dynamic_partition", "fair", "srpt", LEARNED)
    schemes = load_schemes(SchemeOptions(test_schemes=names))
    for name in names:
        pair = schemes["fair" if name == SPARK_FAIR else name], schemes[name]
        decima_ms, spark_ms = 1000 * _cpu_s_in_turn([*zip(pair, both, strict=True)], _REPEATS) / len(both[0])
        rows.append([name, f"{decima_ms:.1f}", f"{spark_ms:.1f}", f"{spark_ms / decima_ms:.2f}"])
    yield MeasuredTable("A 201-job episode under each rule set", rows)


def scaling(scenario: Scenario) -> Iterator[Measured]:
    jobs = max(_STREAM_LENGTHS)
    interval_ms = interval_at_load(scenario.workload.mean_work_ms, _STABLE_LOAD, scenario.cluster.exec_cap)
    for name, scheme in load_schemes(SchemeOptions(test_schemes=_SCHEMES)).items():
        for length in _STREAM_LENGTHS:
            traffic = dataclasses.replace(STREAM, num_stream_dags=length - 1, stream_interval=interval_ms)
            episodes = scenario.episodes(varied(scenario, traffic=traffic).arrivals(jobs // length))
            job_us = 1e6 * _cpu_s(scheme, episodes) / jobs
            yield Measured(f"{length:,}-job streams, {name}", job_us, "CPU us a job")


def env_steps(scenario: Scenario) -> Iterator[Measured]:
    """Steps a second, with wrappers and resets. Actions are recorded first, so choosing them is free."""
    idle = {"seed", *(name for _, names in scenario.spec.unused(scenario.workload) for name in names)}
    given = vars(scenario.cluster) | vars(scenario.traffic) | {"workload": scenario.workload}
    settings: dict[str, Any] = {name: given[name] for name in given.keys() - idle if given[name] != ()}
    graph, flat = (
        gymnasium.make(name, **settings) for name in ("SparkScheduling-v0", "SparkSchedulingFlat-v0")
    )
    masks, random = flat.get_wrapper_attr("action_masks"), np.random.default_rng(0)

    def random_legal_action() -> int:
        return 1 + random.choice(np.flatnonzero(masks()[1:]))

    for name, env, act in (
        ("Graph env, dynamic_partition's actions", graph, env_agent("dynamic_partition", graph)),
        ("Flat env with its masks, random legal actions", flat, random_legal_action),
    ):
        actions, terminated = [], False
        env.reset(seed=STREAM.seed)
        while not terminated:
            actions.append(act())
            terminated = env.step(actions[-1])[2]
        started = time.process_time()
        for _ in range(_REPEATS):
            env.reset(seed=STREAM.seed)
            for action in actions:
                if env is flat:
                    masks()
                env.step(action)
        yield Measured(name, _REPEATS * len(actions) / (time.process_time() - started), "steps a CPU second")
    yield Measured(
        f"A vector of {_ENVS} graph envs, the first legal stage", _vector_rate(settings), "steps a CPU second"
    )


def _vector_rate(settings: dict[str, Any]) -> float:
    """Choosing the actions is counted here. Each serves the oldest job, with a few executors."""
    envs = gymnasium.make_vec("SparkSchedulingBatch-v0", _ENVS, **settings)
    actions = np.tile([0, _EXECUTORS_A_STEP, 0], (_ENVS, 1))
    observation, _ = envs.reset(seed=STREAM.seed)
    envs.step(actions)  # This loads the compiled code.
    (observation, _), started = envs.reset(seed=STREAM.seed), time.process_time()
    for _ in range(_VECTOR_STEPS):
        firsts, legal = observation["ptr"][:-1], np.append(np.flatnonzero(observation["x"][:, -1]), 0)
        actions[:, 0] = np.maximum(0, legal[np.searchsorted(legal[:-1], firsts)] - firsts)
        observation, *_ = envs.step(actions)
    return _ENVS * _VECTOR_STEPS / (time.process_time() - started)


def job_size(_: Scenario) -> Iterator[MeasuredTable]:
    episodes = {shape: [_one_job(shape, size) for size in (_FEW_STAGES, _MANY_STAGES)] for shape in _SHAPES}
    rows = [["scheme", *(f"{shape}, {column}" for shape in _SHAPES for column in ("CPU ms", "growth"))]]
    for name in (*HEURISTICS, LEARNED):
        scheme, repeats = load_scheme(name, SchemeOptions()), 2 if name == LEARNED else _SIZE_REPEATS
        rows.append([name])
        for both_sizes in episodes.values():
            few_s, many_s = _cpu_s_in_turn([(scheme, [episode]) for episode in both_sizes], repeats)
            rows[-1] += [f"{1000 * many_s:,.1f}", f"{many_s / few_s:.1f}"]
    yield MeasuredTable(f"One job of {_MANY_STAGES:,} stages, and its cost over that of {_FEW_STAGES}", rows)


def _one_job(shape: str, size: int) -> Episode:
    stages = [
        Stage(1 + stage % 4, [700 + stage % 97, 1000, 1400], parents=_SHAPES[shape](stage, size))
        for stage in range(size)
    ]
    spec = ScenarioSpec(traffic=Traffic(num_init_dags=1, num_stream_dags=0))
    return Scenario.of(spec, Workload([Job(shape, stages)])).episode(0, seed=0)


def _cpu_s(scheme: Scheme, episodes: Sequence[Episode]) -> float:
    scheme(episodes[0]._replace(horizon_ms=0))  # Loads the compiled code.
    started = time.process_time()
    for episode in episodes:
        scheme(episode)
    return time.process_time() - started


def _cpu_s_in_turn(cases: Sequence[tuple[Scheme, list[Episode]]], repeats: int) -> NDArray[np.float64]:
    """Each case's least time. They take turns, so that a slow spell of the machine meets all of them."""
    return np.array([[_cpu_s(*case) for case in cases] for _ in range(repeats)]).min(axis=0)
