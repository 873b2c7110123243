"""Applications on their recorded executors do not affect each other, nor each other's times alone."""

import functools
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings

import decima
from decima.cli import main
from spark_env.heuristics.registry import BASELINE, HEURISTICS
from spark_env.simulator.episode import start
from spark_env.simulator.stepping import run_heuristic
from spark_env.simulator.time_alone import times_alone_ms
from tests.helpers import scenario_of
from tests.spark_env.simulator.spark.recorded import application, query, recorded_workloads, workload_of

CASES = Path(__file__).parent / "cases"


@functools.cache
def imported(logs):
    with tempfile.TemporaryDirectory() as folder:
        assert main(["import", str(CASES / logs), "--output", f"{folder}/jobs.json"]) == 0
        return decima.load_workload(f"{folder}/jobs.json")


def episode_of(workload, **flags):
    return scenario_of(workload=workload, **flags).episode(0, seed=0)


def times_of(name, scheme, workload, **flags):
    """Give the completion times of one application's queries."""
    schedule = decima.simulate(scheme, workload, **flags)
    is_its = [workload.jobs[workload.index(job)].spark.application.name == name for job in schedule.names]
    return (schedule.completion_ms - schedule.arrival_ms)[is_its].tolist()


@pytest.mark.parametrize(
    ("scheme", "noise"),
    [
        *(
            (scheme, 0)
            for scheme in ("learn", "fair", "random", "spark_fair", "examples.my_scheduler:SmallestFirst")
        ),
        ("srpt", 1.0),
        ("srpt", "none"),
    ],
)
def test_a_busy_neighbour_changes_nothing(scheme, noise):
    alone, both = (imported(logs) for logs in ("busy_neighbour/small.zstd", "busy_neighbour"))
    [small] = alone.applications
    by_itself, beside = (times_of(small.name, scheme, logs, duration_noise=noise) for logs in (alone, both))
    assert by_itself == beside and len(both.applications) == 2


def test_one_simulation_refuses_several_drivers():
    with pytest.raises(ValueError, match="split_by_driver"):
        start(episode_of(workload_of(query(application(1), 0, [1]), query(application(1), 0, [1]))))


def test_drivers_take_turns_in_the_rows_of_a_chart_and_keep_their_own_where_there_is_room():
    queries = [query(application(2), arrival_ms, [100] * 2) for arrival_ms in (0, 50, 100)]
    episode = episode_of(
        decima.Workload(workload_of(*queries).jobs, cluster={"rules": "spark", "exec_cap": 4})
    )
    spans = run_heuristic(episode, HEURISTICS["fair"], record_spans=True).spans
    assert sorted(spans[["job", "executor"]].tolist()) == [(0, 0), (0, 1), (1, 2), (1, 3), (2, 0), (2, 1)]


def test_quiet_applications_have_a_slowdown_of_one_and_none_is_late():
    episode = episode_of(imported("four_quiet_apps"), deadline_factors=[2])
    outcome = run_heuristic(episode, HEURISTICS["srpt"])
    times_ms = (outcome.completion_ms - outcome.arrival_ms).tolist()
    assert times_ms == outcome.time_alone_ms.tolist() == (outcome.deadline_ms / 2).tolist()


def test_a_time_alone_follows_the_slots_from_the_querys_own_arrival():
    """The slots are 1 and 0 by turns for two seconds, and then 4. Each task of 60 ms needs a turn."""
    app = application([*((50 * turn, 1 - turn % 2) for turn in range(40)), (2000, 4)])
    queries = query(app, 0, [60] * 18), query(app, 60, [60]), query(app, 2000, [60] * 8)
    assert times_alone_ms(episode_of(workload_of(*queries))).tolist() == [1760, 100, 120]


@settings(max_examples=25)
@given(recorded_workloads())
def test_a_time_alone_is_what_a_replay_of_that_query_alone_takes(workload):
    episode = episode_of(workload, submission="clock")
    for job, alone_ms in zip(episode.arrivals.job_in_workload, times_alone_ms(episode), strict=True):
        lone = episode_of(decima.Workload([workload.jobs[job]], cluster=workload.cluster))
        outcome = run_heuristic(lone, HEURISTICS[BASELINE])
        assert alone_ms == max(1, outcome.completion_ms[0] - outcome.arrival_ms[0])


def test_under_dynamic_allocation_a_time_alone_includes_the_wait_for_executors():
    app = application(8)
    workload = workload_of(query(app, 0, [1000] * 8), query(app, 1, [1000] * 4))
    flags = {"exec_cap": 100, "executor_slots": 2, "allocation_settings": ["maxExecutors=1"]}
    episode = episode_of(workload, dynamic_allocation=True, executor_startup=500, **flags)
    assert times_alone_ms(episode).tolist() == [1500 + 4000, 1500 + 2000]
