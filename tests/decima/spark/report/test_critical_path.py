import pytest

from decima.spark.report.critical_path import (
    TimeSpent,
    critical_path,
    spent_on,
    steps_of,
    steps_with_endless_slots,
)
from spark_env.workload.recording import RecordedApplication, RecordedQuery, TaskSet


def recorded(*task_sets, slots=2, end_delay_ms=0):
    return RecordedQuery(RecordedApplication("app", [(0, slots)]), task_sets, end_delay_ms=end_delay_ms)


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        (TaskSet([1000, 1000], ended_ms=1000), TimeSpent(tasks_s=1)),
        (TaskSet([1000] * 6, ended_ms=3000), TimeSpent(waves_s=2, tasks_s=1)),
        (TaskSet([1000, 1000], started_ms=4000, ended_ms=5000), TimeSpent(waiting_s=4, tasks_s=1)),
        # Another query held one of the two slots throughout.
        (TaskSet([1000] * 4, ended_ms=4000), TimeSpent(waiting_s=2, waves_s=1, tasks_s=1)),
        (TaskSet([1000, 1000, 9000], ended_ms=10_000), TimeSpent(waves_s=1, tasks_s=2, stragglers_s=7)),
        # A slow first wave is the JVM warming up.
        (TaskSet([5000, 5000, *[100] * 10], ended_ms=5500), TimeSpent(waves_s=0.5, tasks_s=5)),
        (TaskSet([1000, 1000], [0, 3000], ended_ms=4000), TimeSpent(tasks_s=1, launching_s=3)),
        (TaskSet([1000], delay_ms=700, submitted_ms=700, ended_ms=1700), TimeSpent(tasks_s=1, driver_s=0.7)),
        (TaskSet([1000, 1000], task_slots=2, ended_ms=2000), TimeSpent(waves_s=1, tasks_s=1)),
    ],
)
def test_each_cause_gets_its_own_time(tasks, expected):
    [step] = steps_of(recorded(tasks))
    assert step.spent == expected


def test_the_path_follows_the_parent_that_ended_last_and_another_once_slots_are_endless():
    query = recorded(
        TaskSet([3000], spark_stage=10, ended_ms=3000),
        TaskSet([1000] * 7, spark_stage=11, ended_ms=5000),
        TaskSet([500], after=[0, 1], spark_stage=12, delay_ms=200, submitted_ms=5200, ended_ms=5700),
        end_delay_ms=300,
    )
    assert critical_path(query) == [1, 2]
    assert spent_on(query, steps_of(query)) == TimeSpent(waiting_s=1, waves_s=3, tasks_s=1.5, driver_s=0.5)
    floor = steps_with_endless_slots(query)
    assert [step.stage for step in floor] == [10, 12]
    assert spent_on(query, floor) == TimeSpent(tasks_s=3.5, driver_s=0.5)
