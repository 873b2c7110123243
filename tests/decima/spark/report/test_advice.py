"""What the report advises."""

import pytest

import decima
from decima.studies.benchmark.event_log import MadeUpStage, write_event_log
from tests.decima.spark.report.logs import (
    advised,
    blocked_log,
    changed_log,
    poorly_replayed_log,
    query,
    said,
    script_log,
    stage,
    with_properties,
)
from tests.helpers import ROOT


def test_a_script_gets_the_cheapest_whole_executors_that_meet_its_target(tmp_path):
    # 16 tasks take one wave on 8 executors, and two on anything from 4 to 7.
    report = decima.report(script_log(tmp_path / "log", executors=3), target="total=70s", price=0.6)
    option, settings = advised(report)
    assert (option["executors"], option["slots"], option["total_s"]) == (4, 8, 60)
    assert option["cost"] == pytest.approx(8 * 60 / 3600 * 0.6)
    assert settings == {"spark.executor.instances": "4"}
    assert said(report).startswith("Run on 4 executors instead of 3.")
    assert "falls from 90.0 s to 55.1\N{EN DASH}65.3 s (most likely 60.0 s" in said(report)
    assert "no order of queries can help" in said(report)
    assert report.figures["groups"][0]["advice"]["schedulers"] is None


def test_without_a_target_executors_that_never_work_are_dropped(tmp_path):
    report = decima.report(script_log(tmp_path / "log", tasks=10, executors=20))
    option, _ = advised(report)
    assert (option["executors"], option["total_s"], option["dynamic"]) == (5, 30, False)
    assert "under half the recorded size" in said(report)


def test_a_cluster_that_fits_is_kept(tmp_path):
    report = decima.report(script_log(tmp_path / "log", tasks=8), target="p95=15s")
    assert advised(report)[1] == {}
    assert said(report).startswith("Keep the cluster as it is, at 4 executors.")
    assert "100% of the work is in stages with exactly one task for each slot" in said(report)


def test_a_target_far_beyond_the_recorded_size_is_found(tmp_path):
    option, _ = advised(decima.report(script_log(tmp_path / "log", tasks=74, executors=2), target="max=13s"))
    assert option["executors"] == 37


def test_a_target_that_no_cluster_meets_names_what_sets_the_floor(tmp_path):
    skewed = query(0, stage(4, 1), MadeUpStage([1000] * 19 + [50_000], [0]), planning_ms=9000)
    report = decima.report(write_event_log(tmp_path / "log", [skewed], 2, 2), target="p95=30s")
    sizing = report.figures["groups"][0]["advice"]["sizing"]
    assert (sizing["meets_target"], sizing["floor"]["time_s"]) == (False, 60)
    assert said(report).startswith("No cluster reaches a p95 query time of 30 s.")
    assert "85% of its time on the longest task of each stage on its critical path and 15% in" in said(report)
    assert "stage 1 of query 0: 50.0 s, against a median of 1.00 s" in said(report)


def test_small_queries_behind_a_large_one_get_fair_pools_and_the_loser_is_named(tmp_path):
    report = decima.report(blocked_log(tmp_path / "log"), target="median=2s")
    option, settings = advised(report)
    assert settings == {"spark.scheduler.mode": "FAIR"}
    assert (option["executors"], option["median_s"]) == (2, 1.5)
    contenders = report.figures["groups"][0]["advice"]["schedulers"]["contenders"]
    assert [contender["option"]["scheduler"] for contender in contenders] == [
        "spark_fifo",
        "spark_fair",
        "srpt",
        "learn",
        "learning_srpt",
    ]
    fair = contenders[1]
    assert (fair["faster_queries"], fair["slower_queries"]) == (9, 1)
    assert fair["worst_hit"] == {
        "application": "application_1",
        "query": "query 0",
        "before_s": 40,
        "after_s": 43,
    }
    assert "setLocalProperty" in report.html
    assert all(f"decima spark_conf --scheduler {name}" in report.html for name in ("srpt", "learn"))
    assert fair["slowed"] == [fair["worst_hit"]]


def test_waiting_for_a_slot_is_not_the_drivers_time(tmp_path):
    figures = decima.report(blocked_log(tmp_path / "log", planning_ms=100)).figures
    spent = figures["time"]["spent"]
    assert spent["driver_s"] == pytest.approx(10 * 0.1)
    assert (spent["waves_s"], spent["tasks_s"]) == (39, 10)
    assert sum(spent.values()) == pytest.approx(
        sum(query["recorded_s"] for query in figures["trust"]["queries"])
    )
    assert figures["time"]["main_queries"][0]["work_share"] == pytest.approx(160 / 169)
    usage = figures["usage"]
    assert sum(usage["busy_slots"]) * usage["step_s"] == pytest.approx(169, rel=1e-3)
    assert set(usage["slots"]) == {4}


def test_long_pauses_call_for_dynamic_allocation(tmp_path):
    queries = [query(3600 * hour, stage(80, 60)) for hour in range(3)]
    option, settings = advised(
        decima.report(write_event_log(tmp_path / "log", queries, 4, 2), target="max=13min")
    )
    assert option["dynamic"] and option["slot_hours"] < 0.5 * 8 * 7800 / 3600
    assert settings == {
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.timeout": "60s",
        "spark.dynamicAllocation.minExecutors": "1",
        "spark.dynamicAllocation.initialExecutors": "4",
        "spark.dynamicAllocation.maxExecutors": "4",
        "spark.executor.instances": "4",
    }


def test_local_mode_grows_by_cores_and_is_never_told_to_allocate(tmp_path):
    queries = [query(3600 * hour, stage(6, 10)) for hour in range(3)]
    log = write_event_log(tmp_path / "log", queries, 1, 4, "local-1")
    assert advised(decima.report(log, target="max=13s"))[1] == {"spark.master": "local[6]"}


def test_no_size_is_credited_with_the_time_that_executors_took_to_start(tmp_path):
    def start_late(events):
        for event in events:
            if event["Event"].endswith("ExecutorAdded"):
                event["Timestamp"] = 1_700_000_020_000
            for times in (event, event.get("Stage Info", {})):
                if "Submission Time" in times:
                    times["Submission Time"] = 1_700_000_000_000
        return events

    log = write_event_log(tmp_path / "log", [query(0, stage(8, 10), planning_ms=20_000)], 2, 2)
    report = decima.report(changed_log(log, start_late), target="total=25s")
    assert report.figures["time"]["spent"]["waiting_s"] == 20
    sizing = report.figures["groups"][0]["advice"]["sizing"]
    assert (sizing["meets_target"], sizing["floor"]["time_s"]) == (False, 30)
    assert "67% of its time waiting for executors to start" in said(report)


def test_copies_of_a_nightly_script_are_sized_one_by_one(tmp_path):
    for night in range(3):
        script_log(
            tmp_path / f"log{night}", executors=3, start_s=86_400 * night, application=f"night_{night}"
        )
    report = decima.report(tmp_path, target="total=70s")
    option, _ = advised(report)
    assert (option["executors"], option["slot_hours"]) == (4, pytest.approx(3 * 8 * 60 / 3600))
    assert said(report).startswith("Run on 4 executors instead of 3 in each application.")
    assert report.figures["shared_cluster"] is None
    assert report.figures["usage"]["step_s"] * len(report.figures["usage"]["slots"]) == pytest.approx(270)
    assert len(report.figures["time"]["main_queries"]) == 3


def test_unlike_applications_get_their_own_advice_and_a_shared_cluster_as_a_what_if(tmp_path):
    script_log(tmp_path / "wide", tasks=40, executors=4, application="wide")
    script_log(tmp_path / "narrow", tasks=2, executors=8, application="narrow")
    report = decima.report(tmp_path, target="max=25s")
    sizes = {
        group["applications"][0]: group["advice"]["sizing"]["recommended"]["executors"]
        for group in report.figures["groups"]
    }
    assert sizes == {"wide": 10, "narrow": 1}
    assert said(report).startswith("Change the settings of each of the 2 applications.")
    assert report.figures["shared_cluster"]["slots"] == 22


def test_a_poor_replay_withholds_the_advice_and_keeps_what_the_record_shows(tmp_path):
    report = decima.report(poorly_replayed_log(tmp_path / "log"), target="p95=2s", submission="clock")
    assert said(report).startswith("No advice")
    assert report.figures["trust"]["is_poor"] and report.figures["groups"][0]["advice"] is None
    assert "Query 1 took 39.5 s and replays in 1.00 s" in said(report)
    assert report.figures["time"]["spent"]["waiting_s"] > 300
    assert "spark.executor.instances" not in report.html and "spark.scheduler.mode" not in report.html


def test_one_application_that_replays_poorly_costs_only_its_own_advice(tmp_path):
    poorly_replayed_log(tmp_path / "poor")
    write_event_log(tmp_path / "good", [query(100, stage(8, 9))], 2, 2, "good")
    report = decima.report(tmp_path)
    assert {group["applications"][0]: bool(group["advice"]) for group in report.figures["groups"]} == {
        "good": True,
        "application_1": False,
    }
    assert "no advice for 1 application" in report.figures["answer"]["warnings"][0]
    assert "Query 1 in application_1 took" in report.html


def test_a_pool_file_counts_only_for_applications_in_fair_mode(tmp_path, capsys):
    pools = tmp_path / "fairscheduler.xml"
    pools.write_text(
        '<allocations><pool name="default"><schedulingMode>FAIR</schedulingMode></pool></allocations>'
    )
    log = blocked_log(tmp_path / "log")
    assert decima.report(log, pool_file=pools).figures["trust"]["replay_error"] == 0
    assert "--pool_file has no effect" in capsys.readouterr().err
    assert decima.report(with_properties(log, scheduler_mode="FAIR"), pool_file=pools).figures["trust"][
        "is_poor"
    ]


def test_the_example_log_agrees_with_simulate_and_gets_no_size_at_which_work_piles_up(tmp_path):
    from decima.cli import main

    log, workload = ROOT / "examples" / "shared_cluster.zstd", tmp_path / "workload.json"
    report = decima.report(log, target="max=40s")
    option, _ = advised(report)
    assert main(["import", str(log), "--output", str(workload)]) == 0
    longest_s = []
    for slots in (option["slots"], option["slots"] - 1):
        run = decima.simulate(option["scheduler"], decima.load_workload(workload), exec_cap=slots)
        longest_s.append((run.completion_ms - run.arrival_ms).max() / 1000)
    assert longest_s[0] == option["max_s"] and longest_s[1] <= 40
    assert option["slots"] - 1 < report.figures["groups"][0]["offered_slots"] / 0.9
