"""What an import records for a replay, judged by the replay and by predictions from it."""

import json
import os
from pathlib import Path

import pytest

import decima
from decima.evaluation.replay import replay
from spark_env.support.errors import InputError
from spark_env.workload.json_file import read_workload, workload_text
from tests.spark_env.importers.logs import Log, imported

CASES = Path(__file__).parent / "cases"
RECORDED = Path(__file__).parent / "recorded"
PUBLIC_LOGS = os.environ.get("DECIMA_REPLAY_LOGS")
T = 10**12


def times_s(workload, scheme="spark_fifo", **settings):
    schedule = decima.simulate(scheme, workload, **settings)
    return ((schedule.completion_ms - schedule.arrival_ms) / 1000).tolist()


def workload_from(log, tmp_path):
    return imported(log.write(tmp_path / "log")).workload("log")


def run_job(log, number, tasks, at=0, query=None, stages=None):
    """Each task is (index, launch, finish) and perhaps a reason, in ms from T."""
    log.job(number, stages or {number: []}, at=T + at, query=query)
    for index, launch_ms, finish_ms, *reason in tasks:
        log.task(number, index, T + launch_ms, T + finish_ms, *reason)
    log.end(number)


def add_executor(log, name, cores, at=0, **info):
    log.add(
        "ExecutorAdded",
        {"Executor ID": name, "Timestamp": T + at, "Executor Info": {"Total Cores": cores, **info}},
    )


@pytest.mark.parametrize(
    ("case", "slots", "settings", "expected_s"),
    [
        ("serial_script", 8, {"exec_cap": 4}, [20] * 10),
        ("nested_executions", 8, {}, [30]),
        ("nested_executions", 8, {"exec_cap": 100}, [30]),
        ("one_straggler", 20, {"episode": 7}, [100]),
        ("three_apps_at_once", 12, {}, [2] * 3),
        ("gpu_limited_slots", 4, {}, [4]),
        ("gpu_limited_slots", 4, {"exec_cap": 16}, [1]),
        ("stage_profile", 8, {}, [4]),
        ("stage_profile", 8, {"exec_cap": 16}, [2]),
        ("fractional_cpus", 4, {}, [2]),
        ("stage_retry_spark31", 2, {}, [6.01]),
    ],
)
def test_the_cases_give_their_answers(case, slots, settings, expected_s):
    workload = imported(CASES / case).workload(case)
    assert (workload.cluster["exec_cap"], times_s(workload, **settings)) == (slots, expected_s)


def test_a_retried_stage_without_partition_ids_has_all_of_its_tasks():
    [job] = imported(CASES / "stage_retry_spark31").jobs
    assert [stage.tasks for stage in job.stages] == [2, 10]
    assert [(len(task_set.task_ms), task_set.after) for task_set in job.spark.task_sets] == [
        (2, ()),
        (7, (0,)),
        (4, (0, 1)),
    ]


@pytest.mark.parametrize(
    ("properties", "executors", "slots"),
    [
        ({"spark.task.cpus": "2"}, [{"cores": 5}, {"cores": 5}], 4),
        ({"spark.task.cpus": "0.1"}, [{"cores": 3}], 30),
        (
            {"spark.task.resource.gpu.amount": "0.4"},
            [{"cores": 8, "Resources": {"gpu": {"addresses": ["0"]}}}],
            2,
        ),
        (
            {"spark.task.resource.gpu.amount": "0.1", "spark.executor.resource.gpu.amount": "1"},
            [{"cores": 8}],
            8,
        ),
        (
            {"spark.task.resource.fpga.amount": "2", "spark.executor.resource.fpga.amount": "5"},
            [{"cores": 8}],
            2,
        ),
        (
            {"spark.task.resource.gpu.amount": "0.4", "spark.executor.resource.gpu.amount": "2"},
            [{"cores": 8}],
            4,
        ),
        ({"spark.task.cpus": "4"}, [{"cores": 4}, {"cores": 3}], 1),
    ],
)
def test_slots_are_counted_for_each_executor_by_its_scarcest_resource(tmp_path, properties, executors, slots):
    log = Log(cores=0)
    log.add("EnvironmentUpdate", {"Spark Properties": properties})
    for number, info in enumerate(executors, 1):
        add_executor(log, str(number), **info)
    run_job(log, 0, [(0, 0, 100)])
    assert workload_from(log, tmp_path).cluster["exec_cap"] == slots


def test_a_wait_for_a_slot_is_never_stored(tmp_path):
    log = Log(cores=1)
    log.job(1, {1: []}, at=T + 10)
    run_job(log, 0, [(0, 0, 5000)])
    log.task(1, 0, T + 5000, T + 6000)
    log.task(1, 1, T + 6000, T + 7000)
    log.end(1)
    workload = workload_from(log, tmp_path)
    assert (times_s(workload), times_s(workload, exec_cap=3)) == ([5, 6.99], [5, 1])


def test_a_wait_beside_slots_that_were_never_used_shows_as_replay_error(tmp_path):
    log = Log(cores=4)
    run_job(log, 0, [(index, 1000 * index, 1000 * index + 1000) for index in range(4)])
    replayed = replay(workload_from(log, tmp_path))
    assert (replayed.error, replayed.is_poor) == (0.75, True)


def test_a_wait_for_an_executor_is_replayed_but_is_no_part_of_another_cluster(tmp_path):
    log = Log(cores=0)
    log.events.pop()
    add_executor(log, "1", 2, at=4000)
    run_job(log, 0, [(0, 4020, 5020)])
    workload = workload_from(log, tmp_path)
    assert (times_s(workload), times_s(workload, exec_cap=2)) == ([5.0], [1.02])


@pytest.mark.parametrize(("launch_ms", "usable_ms", "pause_ms"), [(4600, 4600, 0), (7000, 4000, 3000)])
def test_an_executor_counts_from_its_first_offer_unless_it_waited_for_locality(
    tmp_path, launch_ms, usable_ms, pause_ms
):
    log = Log(cores=0)
    add_executor(log, "1", 2, at=4000, **{"Request Time": T + 1000, "Registration Time": T + 4000})
    log.job(0, {0: []}, at=T)
    log.add("StageSubmitted", {"Stage Info": {"Stage ID": 0, "Submission Time": T}})
    log.task(0, 0, T + launch_ms, T + 9000)
    log.end(0)
    [job] = workload_from(log, tmp_path).jobs
    recorded = job.spark.application
    assert (recorded.slots[-1], recorded.executor_startup_ms) == ((usable_ms, 2), usable_ms - 1000)
    assert job.spark.task_sets[0].pause_ms.tolist() == [pause_ms]


def test_tasks_launched_in_one_millisecond_keep_sparks_order(tmp_path):
    log = Log(cores=8)
    run_job(log, 0, [*((index, 0, 10_000) for index in range(1, 8)), (0, 0, 70_000)])
    assert times_s(workload_from(log, tmp_path), exec_cap=2) == [70]


def test_a_job_submitted_at_time_0_keeps_its_wait(tmp_path):
    log = Log()
    log.job(0, {0: []}, at=0)
    log.task(0, 0, 2000, 4000)
    log.end(0)
    assert workload_from(log, tmp_path).jobs[0].recorded_jct_ms == 4000


@pytest.mark.parametrize(("locality_wait", "elsewhere_s"), [("0", 1), ("3s", 9)])
def test_a_wait_that_locality_cannot_explain_is_one_for_the_executors(tmp_path, locality_wait, elsewhere_s):
    log = Log(cores=0)
    log.add("EnvironmentUpdate", {"Spark Properties": {"spark.locality.wait": locality_wait}})
    for name in "12":
        add_executor(log, name, 2, at=-1000)
    log.add("StageSubmitted", {"Stage Info": {"Stage ID": 0, "Submission Time": T}})
    run_job(log, 0, [(0, 8000, 9000)])
    workload = workload_from(log, tmp_path)
    assert (times_s(workload), times_s(workload, exec_cap=4)) == ([9], [elsewhere_s])


def test_a_wait_for_another_querys_stage_is_not_the_drivers(tmp_path):
    log = Log(cores=1)
    log.job(0, {0: []}, at=T)
    log.job(1, {0: [], 1: [0]}, at=T + 100)
    log.task(0, 0, T, T + 50_000)
    log.end(0)
    log.add(
        "StageSubmitted", {"Stage Info": {"Stage ID": 1, "Parent IDs": [0], "Submission Time": T + 50_020}}
    )
    log.task(1, 0, T + 50_020, T + 51_000)
    log.end(1)
    assert workload_from(log, tmp_path).jobs[1].spark.task_sets[0].delay_ms == 20


def with_wide_stage(log, number, cpus, tasks, at=0):
    requests = {"cpus": {"Amount": cpus}}
    log.add("ResourceProfileAdded", {"Resource Profile Id": 1, "Task Resource Requests": requests})
    run_job(log, number, tasks, at)
    log.add(
        "StageCompleted", {"Stage Info": {"Stage ID": number, "Parent IDs": [], "Resource Profile Id": 1}}
    )


def test_a_wide_tasks_wait_for_room_is_not_stored(tmp_path):
    log = Log(cores=8)
    run_job(log, 0, [(index, 0, 60_000) for index in range(6)])
    run_job(log, 1, [(0, 60_000, 61_000)], at=60_000)
    with_wide_stage(log, 2, 4, [(0, 60_005, 61_005)], at=1000)
    assert times_s(workload_from(log, tmp_path), exec_cap=32) == [60, 1.005, 1]


@pytest.mark.parametrize(("narrow_at", "width"), [(0, 3), (60_000, 4)])
def test_cores_that_wide_tasks_leave_over_are_lost_unless_others_used_them(tmp_path, narrow_at, width):
    log = Log(cores=8)
    with_wide_stage(log, 0, 3, [(0, 0, 60_000), (1, 0, 60_000)])
    run_job(log, 1, [(index, narrow_at + 1000, narrow_at + 2000) for index in range(2)], at=narrow_at + 1000)
    workload = workload_from(log, tmp_path)
    assert (workload.jobs[0].spark.task_sets[0].task_slots, times_s(workload)) == (width, [60, 1])


def test_a_lost_executors_retries_queue_for_the_others(tmp_path):
    log = Log(cores=1)
    add_executor(log, "2", 1)
    run_job(log, 0, [(0, 0, 60_000), (1, 0, 5000, "ExecutorLostFailure"), (1, 60_000, 120_000)])
    log.events[-3]["Task Info"]["Executor ID"] = "2"
    log.add("ExecutorRemoved", {"Executor ID": "2", "Timestamp": T + 5003})
    assert times_s(workload_from(log, tmp_path)) == [120]


def test_an_executor_that_is_being_shut_down_runs_nothing_in_the_replay_either(tmp_path):
    log = Log(cores=0)
    add_executor(log, "2", 1)
    run_job(log, 0, [(0, 0, 1000)])
    log.events[-2]["Task Info"]["Executor ID"] = "2"
    log.add("ExecutorRemoved", {"Executor ID": "2", "Timestamp": T + 61_500})
    add_executor(log, "3", 1, at=80_000)
    run_job(log, 1, [(0, 80_000, 90_000)], at=60_000)
    log.events[-2]["Task Info"]["Executor ID"] = "3"
    log.add("StageSubmitted", {"Stage Info": {"Stage ID": 1, "Submission Time": T + 60_000}})
    log.events.insert(-2, log.events.pop())
    assert times_s(workload_from(log, tmp_path)) == [1, 30]


def test_the_cluster_is_that_of_the_applications_that_were_kept(tmp_path):
    for name, cores, at in (("large", 100, 0), ("small", 4, 10**8)):
        run_job(log := Log(name, cores), 0, [(0, at, at + 1000)], at=at)
        log.write(tmp_path / name)
    assert [
        imported(tmp_path, **filters).cluster["exec_cap"] for filters in ({}, {"window": (10, 10**6)})
    ] == [
        100,
        4,
    ]


def test_a_job_whose_recording_is_removed_runs_its_edited_stages(tmp_path):
    document = json.loads("".join(workload_text(imported(CASES / "three_apps_at_once").workload("case"))))
    del document["jobs"][0]["spark"]
    document["jobs"][0]["stages"] = [{"tasks": 1, "task_ms": 7000}]
    (tmp_path / "edited.json").write_text(json.dumps(document))
    assert times_s(read_workload(tmp_path / "edited.json"), exec_cap=50) == [7, 1, 1]


def test_a_retry_follows_its_failure_on_any_cluster(tmp_path):
    log = Log()
    run_job(log, 0, [(0, 0, 3000, "ExceptionFailure"), (1, 0, 1000), (0, 3000, 4000)])
    workload = workload_from(log, tmp_path)
    assert [times_s(workload, exec_cap=slots) for slots in (1, 2, 9)] == [[5], [4], [4]]


def test_a_speculative_copy_holds_a_slot(tmp_path):
    log = Log()
    log.job(1, {1: []}, at=T + 1500)
    run_job(log, 0, [(0, 0, 3050, "TaskKilled"), (1, 0, 1000), (0, 1000, 3000)])
    log.task(1, 0, T + 3000, T + 4000)
    log.end(1)
    assert times_s(workload_from(log, tmp_path)) == [3, 2.5]


def test_a_slot_is_free_when_its_next_task_is_launched(tmp_path):
    log = Log(cores=1)
    run_job(log, 0, [(0, 0, 1200), (1, 1000, 2000)])
    workload = workload_from(log, tmp_path)
    assert (times_s(workload), workload.jobs[0].work_ms) == ([2], 2200)


def test_a_job_that_began_after_another_had_ended_waits_for_it(tmp_path):
    log = Log()
    run_job(log, 0, [(0, 0, 1000), (1, 0, 1000)], query=1)
    run_job(log, 1, [(0, 1200, 2200)], at=1200, query=1)
    workload = workload_from(log, tmp_path)
    assert workload.jobs[0].stages[1].parents == ()
    assert [times_s(workload, exec_cap=slots) for slots in (1, 2, 9)] == [[3.2], [2.2], [2.2]]


def test_a_nested_execution_that_fails_does_not_fail_its_root(tmp_path):
    log = Log()
    for execution in (0, 1):
        log.add("SQLExecutionStart", {"executionId": execution, "rootExecutionId": 0})
    run_job(log, 0, [(0, 0, 1000)], query=1)
    log.add("SQLExecutionEnd", {"executionId": 1, "errorMessage": "caught"})
    assert imported(log.write(tmp_path / "open")).left_out == {"unfinished": ["app-query-0"]}
    log.add("SQLExecutionEnd", {"executionId": 0, "errorMessage": ""})
    assert [job.name for job in workload_from(log, tmp_path).jobs] == ["app-query-0"]


@pytest.mark.parametrize("name", ["adaptive.zstd", "static.zstd"])
def test_a_real_log_replays_closely_and_the_same_from_its_file(tmp_path, name):
    workload = imported(RECORDED / name).workload(name)
    (tmp_path / "workload.json").write_text(text := "".join(workload_text(workload)))
    again = read_workload(tmp_path / "workload.json")
    assert "".join(workload_text(again)) == text
    assert replay(again).error == replay(workload).error < 0.02


def test_a_users_own_key_named_spark_stays_unread_in_format_1(tmp_path):
    job = {"name": "job", "spark": "3.5", "stages": [{"tasks": 1, "task_ms": 5}]}
    (tmp_path / "own.json").write_text(json.dumps({"format": 1, "applications": 7, "jobs": [job]}))
    workload = read_workload(tmp_path / "own.json")
    assert workload.jobs[0].spark is None
    assert "spark" not in json.loads("".join(workload_text(workload)))["jobs"][0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"after": [5]}, "comes after 5"),
        ({"after": [0]}, "in a cycle"),
        ({"pause_ms": [1]}, "pause_ms has 1 tasks"),
        ({"delay_ms": -1}, "task set 0: delay_ms must be"),
    ],
)
def test_a_damaged_recording_is_refused_with_its_place(tmp_path, change, cause):
    document = json.loads("".join(workload_text(imported(CASES / "one_straggler").workload("case"))))
    document["jobs"][0]["spark"]["task_sets"][0] |= change
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"job 'app-1-.*spark.*{cause}"):
        times_s(read_workload(tmp_path / "bad.json"))


@pytest.mark.skipif(not PUBLIC_LOGS, reason="set DECIMA_REPLAY_LOGS to a folder of public Spark event logs")
def test_three_public_logs_in_four_replay_within_five_percent():
    errors = [replay(imported(path).workload("log")).error for path in Path(PUBLIC_LOGS).iterdir()]
    assert sum(error <= 0.05 for error in errors) >= 0.75 * len(errors) > 0
