"""Builds the simulation of one episode, and reads its outcome."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.settings import Cluster
from spark_env.jit import Records, frozen, new_record
from spark_env.objectives.outcome import DEFAULT_ATTRIBUTES, JOB_ATTRIBUTES, Outcome
from spark_env.simulator import state as layout
from spark_env.simulator.arrivals import Arrivals, Recording
from spark_env.simulator.catalogue import Catalogue
from spark_env.simulator.estimates import with_blurred_estimates
from spark_env.simulator.fixed import OPTIONS, Fixed
from spark_env.simulator.spark.building import spark_fixed, spark_simulation
from spark_env.simulator.spark.pools import SchedulingMode
from spark_env.simulator.spark.state import SparkSimulation
from spark_env.simulator.state import NEVER, AnySimulation, Simulation
from spark_env.support import limits
from spark_env.support.errors import InputError, StallError
from spark_env.support.randomness import Key, stream
from spark_env.view.layout import NONE, empty_view

_BY_PLANS = SchedulingMode()


class Episode(NamedTuple):
    """Everything that a scheduler cannot change. Schedulers run on one episode meet the same noise."""

    catalogue: Catalogue
    cluster: Cluster
    arrivals: Arrivals
    key: Key
    horizon_ms: int = NEVER
    recording: Recording | None = None
    """How the recorded arrivals are replayed, if they are, under Spark's rules."""
    job_attributes: Records = None
    """Each job's JOB_ATTRIBUTES, if any have been drawn or measured."""
    spans_are_tasks: bool = False
    """Whether any spans that are recorded are single tasks."""

    def first_jobs(self, count: int) -> "Episode":
        return self.only(slice(count))

    def only(self, positions: slice | NDArray[Any]) -> "Episode":
        """Keep only these arrivals. The caller sees to the recording."""
        arrivals = Arrivals._make(None if column is None else column[positions] for column in self.arrivals)
        job_attributes = None if self.job_attributes is None else self.job_attributes[positions]
        return self._replace(arrivals=arrivals, job_attributes=job_attributes)

    def action_seed(self, rollout: int = 0) -> int:
        """Give the seed for a scheduler that draws random numbers."""
        return stream(*self.key, "actions", rollout)

    def job_name(self, position: int) -> str:
        return self.catalogue.names[self.arrivals.job_in_workload[position]]


def stated_attributes(episode: Episode) -> Records:
    """Give each job's JOB_ATTRIBUTES from the arrivals file, or else from the workload, or else NaN."""
    stated = episode.catalogue.job_attributes[episode.arrivals.job_in_workload]
    if (listed := episode.arrivals.job_attributes) is not None:
        stated = np.where(np.isnan(listed), stated, listed)
    job_attributes = np.full(len(stated), np.nan, JOB_ATTRIBUTES)
    job_attributes["weight"], job_attributes["deadline_ms"] = stated.T
    return job_attributes


def attributes_of(episode: Episode) -> Records:
    """Give a copy of the JOB_ATTRIBUTES that the episode's jobs run with."""
    if episode.job_attributes is None:
        return with_default_attributes(stated_attributes(episode))
    return episode.job_attributes.copy()


def with_default_attributes(job_attributes: Records) -> Records:
    """Fill in the weights and deadlines that are NaN, in place."""
    for name in ("weight", "deadline_ms"):
        job_attributes[name][np.isnan(job_attributes[name])] = DEFAULT_ATTRIBUTES[name]
    return job_attributes


def start(
    episode: Episode,
    *,
    record_spans: bool = False,
    record_tasks: bool = False,
    mode: SchedulingMode = _BY_PLANS,
) -> AnySimulation:
    """Build one driver's simulation, before its first event. `mode` is for Spark's rules."""
    catalogue, cluster, jobs = episode.catalogue, episode.cluster, episode.arrivals.job_in_workload
    record_tasks |= record_spans and episode.spans_are_tasks
    check_size(catalogue, episode.arrivals)
    if cluster.duration_noise:
        catalogue = with_blurred_estimates(catalogue, jobs, cluster.duration_noise, episode.key)
        jobs = np.arange(len(jobs))
    fixed = _fixed(episode, catalogue, jobs, record_tasks)
    rows = int(fixed.arrivals["unfinished_stages"].sum())
    engine = new_record(
        layout.ENGINE,
        horizon_ms=episode.horizon_ms,
        next_arrival_ms=episode.arrivals.time_ms[0],
        duration_seed=stream(*episode.key, "durations"),
        first_round_promise=NONE,
    )
    shared = {
        "fixed": fixed,
        "visible": empty_view(cluster, catalogue.time_unit_ms, catalogue.children, len(jobs), rows),
        "engine": engine,
        "hidden_state": np.zeros(rows, layout.HIDDEN_STAGE_STATE),
        "spans": np.empty(limits.MAX_SPANS if record_spans or record_tasks else 0, layout.SPAN),
    }
    if catalogue.spark is None:
        return _decima_simulation(shared, cluster.exec_cap)
    return spark_simulation(shared, spark_fixed(catalogue.spark, jobs, cluster, episode.recording, mode))


def _fixed(episode: Episode, catalogue: Catalogue, jobs: NDArray[np.int64], record_tasks: bool) -> Fixed:
    arrivals, attributes = catalogue.jobs.take(jobs), attributes_of(episode)
    arrivals["arrival_ms"], arrivals["position"] = episode.arrivals.time_ms, np.arange(len(jobs))
    arrivals["weight"], arrivals["deadline_ms"] = attributes["weight"], attributes["deadline_ms"]
    reference_mixing = episode.cluster.level_mixing == "reference"
    return frozen(
        Fixed(
            options=new_record(OPTIONS, reference_mixing=reference_mixing, records_tasks=record_tasks),
            arrivals=arrivals,
            job_attributes=attributes,
            stage_templates=catalogue.stages,
            hidden_templates=catalogue.hidden_state,
            levels=catalogue.levels,
            samples=catalogue.samples,
        )
    )


def _decima_simulation(shared: dict[str, Any], size: int) -> Simulation:
    classes, executors = shared["visible"].classes, np.zeros(size, layout.EXECUTOR)
    executors["exec_class"] = np.repeat(np.arange(len(classes)), classes["executors"])
    executors["job"] = executors["stage"] = executors["destination"] = executors["last_span"] = NONE
    # An executor has at most one event and one promise, so neither array can fill up.
    events, promises = np.zeros(size, layout.EVENT), np.zeros(size, layout.PROMISE)
    executors["next_waiting"] = promises["next"] = np.append(np.arange(1, size), NONE)
    first_waiting = np.full(len(shared["visible"].jobs) + 1, NONE, np.int32)
    first_waiting[NONE] = 0
    return Simulation(
        **shared, executors=executors, first_waiting=first_waiting, events=events, promises=promises
    )


def outcome(sim: AnySimulation) -> Outcome:
    """Read what has become of the jobs so far."""
    state, engine = sim.visible.state, sim.engine
    if engine["status"] == layout.ALL_OFFERS_DECLINED:
        raise StallError(
            f"at {state['now_ms']} ms the scheduler declined every offer, with job {sim.visible.active[0]} "
            "unfinished and no event to come"
        )
    arrived, arrival_ms = sim.visible.jobs[: state["arrived_jobs"]], sim.fixed.arrivals["arrival_ms"].copy()
    completion_ms = np.full(len(arrival_ms), NONE)
    arrival_ms[arrived["position"]] = arrived["arrival_ms"]
    completion_ms[arrived["position"]] = arrived["completion_ms"]
    return Outcome(
        arrival_ms=arrival_ms,
        completion_ms=completion_ms,
        end_ms=int(state["now_ms"]),
        job_ms=float(engine["job_ms"]),
        busy_ms=float(engine["busy_ms"]),
        decisions=int(state["decisions"]),
        spans=sim.spans[: engine["spans"]].copy(),
        held_memory_ms=float(engine["held_memory_ms"]),
        used_memory_ms=float(engine["used_memory_ms"]),
        slot_ms=float(sim.spark["slot_ms"]) if isinstance(sim, SparkSimulation) else None,
        job_attributes=sim.fixed.job_attributes.copy(),
    )


def check_size(catalogue: Catalogue, arrivals: Arrivals) -> None:
    """Refuse an episode that is beyond the limits."""
    _refuse_above(limits.MAX_EPISODE_JOBS, len(arrivals.time_ms), "jobs")
    stages, tasks = (
        catalogue.jobs[name][arrivals.job_in_workload] for name in ("unfinished_stages", "unstarted_tasks")
    )
    _refuse_above(limits.MAX_EPISODE_STAGES, int(stages.sum(dtype=np.int64)), "stages")
    _refuse_above(limits.MAX_EPISODE_TASKS, int(tasks.sum()), "tasks")


def _refuse_above(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise InputError(f"an episode has {count:,} {things}, and the limit is {limit:,}")
