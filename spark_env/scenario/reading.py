"""The edge at which settings given by name, as flags, TOML keys or keyword arguments, become typed.

Only the commands, the Python API, recipes and the envs' constructor hold settings by name.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from spark_env.cluster.allocation import read_allocation, with_defaults
from spark_env.cluster.settings import CLASS_SETTINGS, Cluster
from spark_env.objectives.registry import OBJECTIVES
from spark_env.scenario.settings import DRAWING_SETTINGS, Pace, Replay, ScenarioSpec, Traffic
from spark_env.support.errors import InputError, located, shown
from spark_env.support.limits import MAX_EXECUTORS
from spark_env.support.raw_settings import RawSettings, section_from
from spark_env.workload.settings import JobSource

if TYPE_CHECKING:
    from spark_env.scenario.scenario import Scenario
    from spark_env.workload.jobs import Workload


SCENARIO_SECTIONS = (JobSource, Cluster, Traffic, Pace, Replay)
# Recorded jobs are often sparse, and a scheduler has little to decide on an idle cluster.
_LOAD_FOR_RECORDED_JOBS = 0.6


def read_scenario(given: RawSettings, *, may_replay: bool = True) -> tuple[ScenarioSpec, "Workload"]:
    """Read the scenario's settings and load its workload, whose recorded cluster supplies defaults.

    `given["workload"]` may also be a `Workload`.
    """
    # These load numba, which --help must not wait for.
    from spark_env.scenario.arrivals import interval_at_load
    from spark_env.workload.jobs import Workload
    from spark_env.workload.sources import load_workload

    given = {name: value for name, value in given.items() if value is not None}
    if isinstance(workload := given.get("workload"), Workload):
        source = None
    else:
        workload = load_workload(source := section_from(JobSource, given))
    cluster, replay = _cluster(workload, given), section_from(Replay, given)
    traffic = section_from(Traffic, given)

    load = section_from(Pace, given).load
    if load is not None and "stream_interval" in given:
        raise InputError("give load or stream_interval, not both")
    if load is not None and replay.arrivals is not None:
        raise InputError("load draws new arrivals; to change the pace of given ones, use arrival_speed")
    if load is None and workload.is_recorded and "stream_interval" not in given:
        load = _LOAD_FOR_RECORDED_JOBS
    if load is not None:
        traffic = replace(
            traffic, stream_interval=interval_at_load(workload.mean_work_ms, load, cluster.exec_cap)
        )

    asks_to_draw = any(name in given for name in DRAWING_SETTINGS)
    replays_recording = may_replay and workload.has_arrivals and replay.arrivals is None and not asks_to_draw
    if replay.arrival_speed != 1 and replay.arrivals is None and not replays_recording:
        raise InputError("arrival_speed is for replayed arrivals; set the pace of drawn ones with load")
    on_recorded_executors = (
        replays_recording
        and cluster.has_spark_rules
        and not (cluster.dynamic_allocation or "exec_cap" in given)
        and all(job.spark for job in workload.jobs)
    )
    return ScenarioSpec(source, cluster, traffic, replay, replays_recording, on_recorded_executors), workload


def with_workloads_objective(given: RawSettings, scenario: "Scenario") -> RawSettings:
    """The settings, with the workload's `learn_obj` as a default. It does not hold for other arrivals."""
    learn_obj = scenario.workload.learn_obj
    if learn_obj is None or "learn_obj" in given or not scenario.spec.replays_recording:
        return given
    # A file of data must not name a class, which would be imported.
    if not isinstance(learn_obj, str) or learn_obj not in OBJECTIVES:
        with located(scenario.workload.origin):
            raise InputError(f"learn_obj must be one of {', '.join(OBJECTIVES)}, not {shown(learn_obj)}")
    return {**given, "learn_obj": learn_obj}


def _cluster(workload: "Workload", given: RawSettings) -> Cluster:
    """Read the cluster. Under dynamic allocation, `exec_cap` is the ceiling, and holds if it is given."""
    recorded = dict(workload.cluster)
    if any(given.get(name) for name in CLASS_SETTINGS):  # Only decima-sim's rules know classes.
        recorded.pop("rules", None)
    cluster = section_from(Cluster, {**recorded, **given})
    if not cluster.dynamic_allocation:
        return cluster
    asked, logged = read_allocation(cluster.allocation_settings), workload.allocation
    entries = with_defaults(cluster.allocation_settings, logged.get("allocation_settings", ()))
    cluster = section_from(Cluster, {**recorded, **logged, **given, "allocation_settings": entries})
    if "exec_cap" in given:
        return cluster
    if asked.max_executors < MAX_EXECUTORS:
        ceiling = asked.max_executors * cluster.executor_slots
    else:
        # Only minExecutors raises the recorded peak or the default. The log's is for its size of executor.
        fewest = (asked if "executor_slots" in given else read_allocation(entries)).min_executors
        ceiling = max(cluster.exec_cap, fewest * cluster.executor_slots)
    return replace(cluster, exec_cap=min(ceiling, MAX_EXECUTORS))
