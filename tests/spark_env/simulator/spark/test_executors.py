"""Recorded executors, scripts and dynamic allocation."""

import pytest

import decima
from spark_env.cluster.allocation import Allocation, read_allocation, recorded_settings
from spark_env.simulator.spark.pools import SchedulingMode
from spark_env.simulator.stepping import run_spark_mode
from spark_env.support.errors import InputError
from tests.helpers import scenario_of
from tests.spark_env.simulator.spark.recorded import application, ends, query, workload_of


def fifo_outcome(*queries, **settings):
    episode = scenario_of(workload=workload_of(*queries), **settings).episode(0, seed=0)
    return run_spark_mode(episode, SchedulingMode("FIFO"), record_spans=True)


def test_slots_come_and_go_as_recorded_and_a_leaving_one_ends_its_task():
    shrinking = query(application([(0, 0), (50, 3), (100, 1)]), 0, [100] * 5)
    outcome = fifo_outcome(shrinking)
    assert (outcome.completion_ms.tolist(), outcome.slot_ms) == ([350], 3 * 50 + 250)
    assert ends("spark_fifo", shrinking, exec_cap=3) == [200]


def test_an_applications_clock_starts_at_its_own_first_query():
    late = query(application([(0, 0), (50, 1)]), 7000, [100], submitted_ms=20)
    assert ends("spark_fifo", late) == [7130]


def test_applications_share_slots_only_when_a_size_is_given():
    queries = query(application(2, "a"), 0, [100] * 8), query(application(2, "b"), 0, [100] * 2)
    apart, shared = fifo_outcome(*queries), fifo_outcome(*queries, exec_cap=4)
    assert (apart.completion_ms.tolist(), apart.slot_ms) == ([400, 100], 2 * 400 + 2 * 100)
    assert (shared.completion_ms.tolist(), shared.slot_ms) == ([200, 300], 4 * 300)


def script(app, gap_ms=30):
    return [query(app, k * (100 + gap_ms), [100] * 2, recorded_ms=100) for k in range(3)]


@pytest.mark.parametrize(
    ("settings", "arrivals", "completions"),
    [
        ({}, [0, 230, 460], [200, 430, 660]),
        ({"submission": "clock"}, [0, 130, 260], [200, 400, 600]),
        ({"arrival_speed": 3}, [0, 210, 420], [200, 410, 620]),
    ],
)
def test_a_script_submits_each_query_when_the_last_has_ended(settings, arrivals, completions):
    schedule = decima.simulate("spark_fifo", workload_of(*script(application(2))), exec_cap=1, **settings)
    assert (schedule.arrival_ms.tolist(), schedule.completion_ms.tolist()) == (arrivals, completions)


@pytest.mark.parametrize(("gap_ms", "is_script"), [(0, True), (-1, True), (-2, False)])
def test_only_a_slight_overlap_leaves_an_application_a_script(gap_ms, is_script):
    workload = workload_of(*script(application(2), gap_ms))
    assert scenario_of(workload=workload).recording.scripts == {"app": is_script}
    assert scenario_of(workload=workload, submission="script").recording.scripts == {"app": True}


def test_one_long_query_does_not_hide_a_burst():
    app = application(2)
    burst = [query(app, 10**7 + k, [1000], recorded_ms=2000) for k in range(5)]
    workload = workload_of(query(app, 0, [1000], recorded_ms=3_600_000), *burst)
    assert scenario_of(workload=workload).recording.scripts == {"app": False}


def test_a_query_that_is_overtaken_keeps_its_place_and_its_name():
    class Watcher:
        def schedule(self, snapshot):
            seen.update({job.name: job.arrival_ms for job in snapshot.jobs})

    seen, slow, other = {}, script(application(2, "a"))[:2], application(1, "b")
    workload = workload_of(*slow, query(other, 150, [70, 70, 70]))
    schedule = decima.simulate(Watcher(), workload, exec_cap=1)
    assert schedule.names == ("query-0", "query-1", "query-2")
    assert (schedule.arrival_ms.tolist(), schedule.completion_ms.tolist()) == ([0, 230, 150], [200, 610, 410])
    assert seen == {"query-0": 0, "query-1": 230, "query-2": 150}


def dynamic(*queries, settings=(), **flags):
    flags = {"exec_cap": 100, "executor_startup": 500, "executor_slots": 2} | flags
    return fifo_outcome(*queries, dynamic_allocation=True, allocation_settings=settings, **flags)


def starts(outcome):
    """How many tasks start at each time."""
    times = sorted(outcome.spans["start_ms"].tolist())
    return {time_ms: times.count(time_ms) for time_ms in times}


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ((), {}, {1500: 2, 2500: 4, 3500: 8, 4500: 6}),
        (["initialExecutors=3"], {}, {0: 6, 1500: 2, 2500: 4, 3500: 8}),
        (["maxExecutors=2"], {}, {1500: 2, 2500: 2}),
        ((), {"exec_cap": 5}, {1500: 2, 2500: 2}),
        (["executorAllocationRatio=0.3"], {}, {1500: 2, 2500: 4}),
        (
            ["schedulerBacklogTimeout=5s", "sustainedSchedulerBacklogTimeout=100ms", "maxExecutors=3"],
            {},
            {5500: 2, 5600: 4},
        ),
    ],
)
def test_the_target_doubles_each_second_up_to_the_need(settings, flags, expected):
    # A slot's tasks follow each other without a break, so each span is one slot's first task.
    assert starts(dynamic(query(application(1), 0, [10**5] * 20), settings=settings, **flags)) == expected


@pytest.mark.parametrize(
    ("settings", "second_ms", "paid_ms"),
    [
        ((), 1500 + 100, (61_600 - 1000) + (101_600 - 101_000)),
        (["executorIdleTimeout=2min"], 100, 100_100 - 1000),
        (["minExecutors=1"], 100, 100_100),
    ],
)
def test_an_idle_executor_is_released_unless_it_is_needed_for_the_minimum(settings, second_ms, paid_ms):
    app = application(1)
    outcome = dynamic(query(app, 0, [100]), query(app, 100_000, [100]), settings=settings)
    assert (outcome.completion_ms[1] - 100_000, outcome.slot_ms) == (second_ms, 2 * paid_ms)


def test_the_logs_own_executors_and_settings_are_the_defaults():
    logged = {"minExecutors": "3", "maxExecutors": "4", "executorIdleTimeout": "9s"}
    app = application(8, executor_slots=4, executor_startup_ms=700, allocation_settings=logged)
    given = {"workload": workload_of(query(app, 0, [1])), "dynamic_allocation": True}
    cluster = scenario_of(**given).cluster
    assert (cluster.exec_cap, cluster.executor_slots, cluster.executor_startup) == (12, 4, 700)
    assert read_allocation(cluster.allocation_settings).min_executors == 3
    assert scenario_of(**given, executor_slots=200).cluster.dynamic_executors == (1, 8)
    cluster = scenario_of(**given, allocation_settings=["maxExecutors=2"], executor_slots=3).cluster
    assert cluster.exec_cap == 6
    assert read_allocation(cluster.allocation_settings) == Allocation(0, 2, 0, 1, 1000, 1000, 9000)


@pytest.mark.parametrize("cap", [{"exec_cap": 10}, {}], ids=["given", "recorded"])
@pytest.mark.parametrize(
    ("slots", "entry"), [(200, "minExecutors=0"), (4, "initialExecutors=9"), (1, "initialExecutors=99")]
)
def test_the_cap_holds_however_large_or_many_the_executors(cap, slots, entry):
    flags = {"dynamic_allocation": True, "executor_slots": slots, "allocation_settings": [entry], **cap}
    outcome = fifo_outcome(query(application(10), 0, [10**5] * 300), **flags)
    assert 7 * outcome.end_ms < outcome.busy_ms <= outcome.slot_ms <= 10 * outcome.end_ms


@pytest.mark.parametrize("entry", ["minExecutors=9", "maxExecutors=9"])
def test_a_given_cap_also_holds_against_the_fewest_and_the_most_executors(entry):
    outcome = dynamic(query(application(1), 0, [10**5] * 300), settings=[entry], exec_cap=10)
    assert sum(starts(outcome).values()) == 10 and outcome.slot_ms <= 10 * outcome.end_ms


def test_settings_are_read_as_spark_spells_them():
    entries = [
        "spark.dynamicAllocation.minExecutors = 2",
        "executoridletimeout=90",
        "schedulerBacklogTimeout=1M",
    ]
    assert read_allocation(entries)._replace(max_executors=0) == Allocation(
        2, 0, 2, 1, 60_000, 60_000, 90_000
    )
    properties = {"spark.dynamicAllocation.minExecutors": "x", "spark.dynamicAllocation.maxExecutors": "5"}
    assert recorded_settings(properties) == {"maxExecutors": "5"}


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (["minExecutors"], "such as minExecutors=2"),
        (["minExecutor=1"], "did you mean minExecutors"),
        (["shuffleTracking.enabled=true"], "is not modelled"),
        (["minExecutors=-1"], "a whole number"),
        (["executorIdleTimeout=1.5s"], "such as 60s"),
        (["executorAllocationRatio=0"], "above 0"),
        (["minExecutors=3", "maxExecutors=2"], "at least minExecutors"),
    ],
)
def test_bad_allocation_settings_name_their_cause(entries, cause):
    with pytest.raises(InputError, match=cause):
        read_allocation(entries)
