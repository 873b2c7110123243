"""Builds the spare simulation in which drawn futures are played. It holds beliefs, and no true task time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.settings import NO_ESTIMATES
from spark_env.jit import Records, frozen, map_arrays, new_record
from spark_env.simulator.episode import Episode
from spark_env.simulator.fixed import LEVEL, OPTIONS, Fixed
from spark_env.simulator.spark.state import ALLOCATION, ARRIVING_QUERY, SparkFixed, SparkSimulation
from spark_env.simulator.state import MISESTIMATE_BITS, AnySimulation
from spark_env.view.layout import NONE

MOST_DRAWN_JOBS = 8
"""No future has more arrivals than this."""
_LARGEST_FACTOR = 2**14


class Fork(NamedTuple):
    """A spare simulation, which `draw_future` fills again for each rollout."""

    sim: AnySimulation
    arrivals: Records
    """A writable window on `sim.fixed.arrivals`."""
    models: NDArray[np.int64]
    """For each drawn job, the id of the earlier job that it is a copy of."""
    work_left_ms: NDArray[np.float64]
    """Room for a number for each job in the system."""


def new_fork(sim: AnySimulation, episode: Episode) -> Fork:
    """Make a fork with the simulation's job ids and rows, and room for drawn jobs after any of them."""
    view, arrivals = sim.visible, sim.fixed.arrivals
    jobs = len(view.jobs) + MOST_DRAWN_JOBS + 1
    rows = len(view.stages) + MOST_DRAWN_JOBS * int(arrivals["unfinished_stages"].max())
    drawn_arrivals = np.zeros(jobs, arrivals.dtype)
    spare = map_arrays(_blank_if_state, sim._replace(spans=sim.spans[:0].copy()))
    spare = spare._replace(
        fixed=frozen(_believed(sim.fixed, episode)._replace(arrivals=drawn_arrivals)),
        visible=_resized(spare.visible, jobs=jobs, active=jobs, stages=rows),
    )
    if isinstance(spare, SparkSimulation):
        spare = spare._replace(spark_fixed=_believed_driver(spare.spark_fixed, jobs))
        spare = _resized(spare, queries=jobs, task_sets=rows, plan=rows, events=len(sim.executors) + rows)
    else:
        spare = _resized(spare, first_waiting=jobs + 1)
    models = np.zeros(MOST_DRAWN_JOBS, np.int64)
    return Fork(_resized(spare, hidden_state=rows), drawn_arrivals, models, np.zeros(jobs))


def _blank_if_state(part: Any) -> Any:
    if not part.flags.writeable:
        return part
    return new_record(part.dtype) if isinstance(part, np.void) else np.zeros(len(part), part.dtype)


def _resized(parts: Any, **lengths: int) -> Any:
    return parts._replace(
        **{name: np.zeros(size, getattr(parts, name).dtype) for name, size in lengths.items()}
    )


def _believed(fixed: Fixed, episode: Episode) -> Fixed:
    """Give the duration profiles the same errors as the view's estimates."""
    noise, profiles = episode.cluster.duration_noise, fixed.hidden_templates.copy()
    options = new_record(OPTIONS, reference_mixing=fixed.options["reference_mixing"])
    believed = fixed._replace(options=options, hidden_templates=profiles)
    if noise == NO_ESTIMATES:  # Every task takes the average time of its kind.
        samples = np.round(fixed.stage_templates["mean_ms"][0]).astype(np.int32)
        profiles["level_bounds"] = np.arange(len(samples) + 1)
        levels = np.array([(1, 1, kind) for kind in range(len(samples))], LEVEL)
        return believed._replace(levels=levels, samples=samples)
    if noise:
        true_ms = episode.catalogue.only(episode.arrivals.job_in_workload).stages["nominal_ms"]
        factors = fixed.stage_templates["nominal_ms"] / np.where(true_ms > 0, true_ms, 1)
        profiles["misestimate"] = (np.minimum(factors, _LARGEST_FACTOR) - 1) * 2**MISESTIMATE_BITS
    return believed


def _believed_driver(fixed: SparkFixed, jobs: int) -> SparkFixed:
    """Describe a driver that keeps its slots and never pauses, with no recorded task and no script."""
    queries, task_sets = np.zeros(jobs, ARRIVING_QUERY), fixed.task_set_templates.copy()
    queries["follower"], queries["next_by_clock"] = NONE, np.arange(1, jobs + 1)
    task_sets["first_task"], task_sets["delay_ms"] = NONE, 0
    return frozen(
        fixed._replace(
            allocation=new_record(ALLOCATION),
            queries=queries,
            task_set_templates=task_sets,
            tasks=fixed.tasks[:0],
            slot_counts=fixed.slot_counts[:0],
        )
    )
