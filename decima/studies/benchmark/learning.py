"""How fast agents train, and in how much memory."""

import functools
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import psutil

from decima.policy.settings import Architecture
from decima.studies.benchmark.figure import Measured, varied
from decima.support.machine import usable_cores
from decima.training.algorithm.loop import train
from decima.training.algorithm.setup import WorkerSetup, build_setup
from decima.training.algorithm.state import TrainingState, Validation
from decima.training.algorithm.stopping import Limits
from decima.training.settings import Checks, Recipe, TrainConfig
from decima.workers.local import Agents
from spark_env.scenario.scenario import Scenario

_ITERATIONS, _REPEATS = 15, 5


def throughput(scenario: Scenario) -> Iterator[Measured]:
    state = warm_started(scenario)
    for name, changes, iterations in (
        ("default recipe", {}, 40),
        ("whole 201-job episodes", {"piece_jobs": 0}, 4),
    ):
        setup = stream_setup(scenario, **changes)
        with Agents(setup, 1) as pool:
            iterated(setup, state, pool, 1)
            before = cpu_s(pool)
            jobs = iterated(setup, state, pool, iterations).jobs - state.jobs
            yield Measured(f"Jobs trained on, {name}", jobs / (cpu_s(pool) - before), "a CPU second")


def agents(scenario: Scenario) -> Iterator[Measured]:
    if usable_cores() < 2:
        yield Measured("Two agents against one", "needs two cores")
        return
    setup = stream_setup(scenario)
    state = warm_started(scenario)

    def wall_s(pool: Agents) -> float:
        started = time.perf_counter()
        iterated(setup, state, pool, _ITERATIONS)
        return time.perf_counter() - started

    with Agents(setup, 1) as one, Agents(setup, 2) as two:
        for pool in (one, two):
            iterated(setup, state, pool, 2)
        # Taking turns cancels slow changes in the machine's speed.
        ratio = statistics.median(wall_s(one) / wall_s(two) for _ in range(_REPEATS))
        busy_before_s, two_s = two.busy_s, wall_s(two)
        waiting = 1 - (two.busy_s - busy_before_s) / (2 * two_s)
    yield Measured("Two agents against one", ratio, "times as fast")
    yield Measured("Each of two agents waits, in an iteration", 1000 * waiting * two_s / _ITERATIONS, "ms")
    yield Measured("The same as a share of the iteration", 100 * waiting, "%")


def memory(scenario: Scenario) -> Iterator[Measured]:
    state = warm_started(scenario)
    setup = stream_setup(
        varied(scenario, traffic=replace(scenario.traffic, num_stream_dags=1999)), piece_jobs=0, units=1
    )
    with Agents(setup, 1) as pool:
        for stretch in ("1 to 5", "6 to 10", "11 to 15"):
            state = iterated(setup, state, pool, 5)
            [peak_bytes] = pool.map(_peak_memory, [None])
            yield Measured(
                f"Agent's peak at 2,000 jobs an episode, after units {stretch}", peak_bytes / 1e9, "GB"
            )


def _peak_memory(*_: object) -> int:
    import resource  # Windows has none.

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


def stream_setup(scenario: Scenario, **recipe: Any) -> WorkerSetup:
    return build_setup(
        TrainConfig(scenario.spec, Architecture(), Recipe(**recipe), Checks()), scenario.workload
    )


@functools.cache
def warm_started(scenario: Scenario) -> TrainingState:
    """A state past its warm start. Random weights let jobs pile up, which no real run does for long."""
    setup = stream_setup(scenario)
    with Agents(setup, min(2, usable_cores())) as pool:
        return iterated(setup, TrainingState.initial(setup.config), pool, 0)


def iterated(setup: WorkerSetup, state: TrainingState, pool: Agents, iterations: int) -> TrainingState:
    """The state after the warm start and this many more iterations of RL, with no validation."""
    limits = Limits(setup.config.recipe.rl_done(state.iteration) + iterations, when_flat=False)
    return train(setup, state, pool, _taken_as_validated, limits).state


def _taken_as_validated(state: TrainingState) -> TrainingState:
    """Validating would be timed too. With equal costs, the trainer keeps the warm start."""
    return state.validated(Validation(state.iteration, relative_cost=1.0, mean_jct_s=0.0))


def cpu_s(pool: Agents) -> float:
    """The CPU time of the trainer and its agents together."""
    return time.process_time() + sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pool.process_ids)
