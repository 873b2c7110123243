"""Copies the jobs in the system into a fork, and draws their task times and the next arrivals."""

import math
from collections.abc import Callable
from typing import Any

from spark_env.jit import inlined_kernel, kernel, specialises
from spark_env.jit.copying import copy_record, copy_records
from spark_env.jit.random_numbers import substream, uniform
from spark_env.simulator.futures import decima_sim, spark
from spark_env.simulator.futures.building import MOST_DRAWN_JOBS, Fork
from spark_env.simulator.futures.jobs import copy_job
from spark_env.simulator.spark.state import SparkSimulation
from spark_env.simulator.state import NEVER, AnySimulation
from spark_env.view.layout import ClusterView
from spark_env.view.stages import active_jobs

_DURATIONS, _GAPS, _JOBS = range(3)
_RECENT_JOBS = 200


@kernel
def draw_future(real: AnySimulation, fork: Fork, seed: int, horizon_ms: int) -> None:
    """Fork at the open offer. The fork stops at the horizon.

    The future depends on the seed and on what has happened, and on nothing that is still to happen.
    """
    sim, view = fork.sim, real.visible
    copy_record(sim.visible.state, view.state)
    copy_records(sim.visible.classes, view.classes, 0, len(view.classes))
    copy_records(sim.executors, real.executors, 0, len(real.executors))
    copy_record(sim.engine, real.engine)
    sim.engine.horizon_ms, sim.engine.duration_seed = horizon_ms, substream(seed, _DURATIONS)
    sim.engine.events = sim.engine.effort = 0
    # A scheduler may measure the gaps between arrivals from the first and the latest.
    for job_id in (0, view.state.arrived_jobs - 1):
        copy_record(sim.visible.jobs[job_id], view.jobs[job_id])
    for place, job_id in enumerate(active_jobs(view)):
        sim.visible.active[place] = job_id
        copy_job(real, sim, job_id)
    _fork_the_rest(real, sim, _draw_arrivals(real, fork, seed, horizon_ms))


@inlined_kernel
def _draw_arrivals(real: AnySimulation, fork: Fork, seed: int, horizon_ms: int) -> int:
    """Let recent jobs come again at random, at the rate so far. Return how many come."""
    view, drawn_jobs = real.visible, 0
    arrived, gap_ms, time_ms = view.state.arrived_jobs, _mean_gap_ms(view), float(view.state.now_ms)
    while drawn_jobs < MOST_DRAWN_JOBS:
        time_ms += 1 - gap_ms * math.log(1 - uniform(substream(seed, _GAPS), drawn_jobs))
        if not time_ms < horizon_ms:
            break
        model = arrived - 1 - int(min(arrived, _RECENT_JOBS) * uniform(substream(seed, _JOBS), drawn_jobs))
        arrival = fork.arrivals[arrived + drawn_jobs]
        copy_record(arrival, real.fixed.arrivals[view.jobs[model].position])
        arrival.arrival_ms, arrival.position = int(time_ms), arrived + drawn_jobs
        fork.models[drawn_jobs] = model
        drawn_jobs += 1
    fork.arrivals[arrived + drawn_jobs].arrival_ms = NEVER
    fork.sim.engine.next_arrival_ms = fork.arrivals[arrived].arrival_ms
    return drawn_jobs


@inlined_kernel
def _mean_gap_ms(view: ClusterView) -> float:
    """The time since the first of the recent arrivals, over the later ones. An opening batch has no gaps."""
    arrived = view.state.arrived_jobs
    since_ms, later_jobs = view.jobs[max(0, arrived - _RECENT_JOBS)].arrival_ms, 0
    for job_id in range(max(0, arrived - _RECENT_JOBS), arrived):
        later_jobs += view.jobs[job_id].arrival_ms > since_ms
    return (view.state.now_ms - since_ms) / later_jobs if later_jobs else math.inf


def _fork_the_rest(real: AnySimulation, sim: AnySimulation, drawn_jobs: int) -> None:
    """Copy what only one rule set has, and draw the events that are under way."""
    raise TypeError("only compiled code can call this")


@specialises(_fork_the_rest)
def _compiled_fork_the_rest(real: Any, sim: Any, drawn_jobs: Any) -> Callable[..., Any]:
    of_rule_set: Any = (
        spark.fork_driver if sim.instance_class is SparkSimulation else decima_sim.fork_executors
    )
    return lambda real, sim, drawn_jobs: of_rule_set(real, sim, drawn_jobs)
