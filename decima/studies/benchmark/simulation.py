"""How fast episodes run."""

import dataclasses
import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from decima.api import env_agent
from decima.evaluation.lineup import load_schemes
from decima.schedulers.settings import LEARNED, SPARK_FAIR, SchemeOptions
from decima.studies.benchmark.figure import STREAM, Measured, MeasuredTable, cpu_s, varied
from spark_env.cluster.settings import SPARK_RULES
from spark_env.scenario.arrivals import interval_at_load
from spark_env.scenario.scenario import Scenario

_SCHEMES = ("dynamic_partition", LEARNED)
_REPEATS = 3
_STREAM_LENGTHS = (500, 5_000, 50_000)
_STABLE_LOAD = 0.7


def episode(scenario: Scenario) -> Iterator[Measured]:
    episodes = scenario.episodes(scenario.arrivals(40))
    for name, scheme in load_schemes(SchemeOptions(test_schemes=_SCHEMES)).items():
        mean_ms = 1000 * cpu_s(scheme, episodes, _REPEATS) / len(episodes)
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
        # The rule sets take turns, so that a slow spell of the machine meets both.
        times = [[cpu_s(*turn, repeats=1) for turn in zip(pair, both, strict=True)] for _ in range(_REPEATS)]
        decima_ms, spark_ms = 1000 * np.min(times, axis=0) / len(both[0])
        rows.append([name, f"{decima_ms:.1f}", f"{spark_ms:.1f}", f"{spark_ms / decima_ms:.2f}"])
    yield MeasuredTable("A 201-job episode under each rule set", rows)


def scaling(scenario: Scenario) -> Iterator[Measured]:
    jobs = max(_STREAM_LENGTHS)
    interval_ms = interval_at_load(scenario.workload.mean_work_ms, _STABLE_LOAD, scenario.cluster.exec_cap)
    for name, scheme in load_schemes(SchemeOptions(test_schemes=_SCHEMES)).items():
        for length in _STREAM_LENGTHS:
            traffic = dataclasses.replace(STREAM, num_stream_dags=length - 1, stream_interval=interval_ms)
            episodes = scenario.episodes(varied(scenario, traffic=traffic).arrivals(jobs // length))
            job_us = 1e6 * cpu_s(scheme, episodes, repeats=1) / jobs
            yield Measured(f"{length:,}-job streams, {name}", job_us, "CPU us a job")


def env_steps(scenario: Scenario) -> Iterator[Measured]:
    """Steps a second, with wrappers and resets. Actions are recorded first, so choosing them is free."""
    settings: dict[str, Any] = (
        vars(scenario.cluster) | vars(scenario.traffic) | {"workload": scenario.workload}
    )
    del settings["seed"]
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
