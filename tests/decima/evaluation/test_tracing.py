"""The decision log and the Chrome trace of one episode."""

import json
from collections import defaultdict
from itertools import pairwise

import pytest

import decima
from decima.cli import main
from spark_env.importers.importing import import_paths
from spark_env.importers.settings import ImportFilters
from tests.decima.spark.report.logs import script_log

JOBS = {"tpch_size": ["2g"], "tpch_num": 6, "exec_cap": 6, "num_init_dags": 3, "num_stream_dags": 2}


@pytest.mark.parametrize(
    ("scheme", "rules"), [("learn", "decima"), ("srpt", "spark"), ("spark_fair", "spark")]
)
def test_a_chrome_trace_has_every_task_and_the_times_of_simulate(tmp_path, scheme, rules):
    _, chrome = decima.trace(scheme, episode=1, rules=rules, **JOBS).save(tmp_path)
    slices, tracks = defaultdict(list), defaultdict(list)
    for event in json.loads(chrome.read_text())["traceEvents"]:
        if event["ph"] == "X":
            slices[event["cat"]].append(event)
            tracks[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    schedule, workload = (
        decima.simulate(scheme, episode=1, rules=rules, **JOBS),
        decima.load_workload(tpch_size="2g"),
    )
    assert [(job["ts"] + job["dur"]) / 1000 for job in slices["job"]] == schedule.completion_ms.tolist()
    stages = [stage for name in schedule.names for stage in workload.jobs[workload.index(name)].stages]
    assert (len(slices["stage"]), len(slices["task"])) == (len(stages), sum(stage.tasks for stage in stages))
    assert all(
        first[1] <= second[0] for track in tracks.values() for first, second in pairwise(sorted(track))
    )


def test_each_driver_has_its_own_executors_and_the_jobs_keep_their_numbers(tmp_path):
    logs = [script_log(tmp_path / name, start_s=len(name), application=name) for name in ("a", "bb")]
    workload = import_paths(logs, ImportFilters()).findings.workload("logs")
    trace = decima.trace("srpt", workload)
    events = json.loads(trace.save(tmp_path)[1].read_text())["traceEvents"]
    ends_ms = {
        event["pid"]: (event["ts"] + event["dur"]) / 1000 for event in events if event.get("cat") == "job"
    }
    assert [ends_ms[pid] for pid in sorted(ends_ms)] == decima.simulate(
        "srpt", workload
    ).completion_ms.tolist()
    assert len({event["tid"] for event in events if event.get("cat") == "task"}) == 16
    chosen = trace.to_frame().query("chosen")
    assert chosen[["job", "name"]].values.tolist()[:2] == [[0, "a-query-0"], [1, "bb-query-0"]]


def test_the_log_has_the_policys_probabilities_and_it_takes_the_likeliest_stage():
    frame = decima.trace("learn", **JOBS).to_frame()
    by_decision = frame.groupby("decision")
    assert by_decision["probability"].sum().tolist() == pytest.approx([1] * by_decision.ngroups)
    assert (by_decision["chosen"].sum() == 1).all()
    granted = frame[frame["chosen"] & frame["job"].notna()].set_index("decision")
    likeliest = frame[frame["job"].notna()].groupby("decision")["probability"].max()
    assert (granted["probability"] == likeliest[granted.index]).all() and granted["probability"].min() < 0.9


def test_the_command_logs_a_heuristic_and_keeps_a_file_that_is_not_ours(tmp_path, capsys):
    jobs = [
        {"name": name, "arrival_ms": 0, "stages": [{"tasks": tasks, "task_ms": 1000}]}
        for name, tasks in (("large", 9), ("small", 2))
    ]
    (tmp_path / "jobs.json").write_text(json.dumps({"format": 1, "jobs": jobs}))
    files = f"--workload {tmp_path}/jobs.json --result_folder {tmp_path}"
    command = f"trace --scheduler sjf_cp --exec_cap 3 {files}".split()
    assert main(command) == main(command) == 0
    first = json.loads((tmp_path / "decisions.jsonl").read_text().splitlines()[0])
    assert (first["offer"], first["chosen"], first["count_probability"]) == (3, 1, None)
    assert [(option["name"], option["uncovered_tasks"]) for option in first["options"]] == [
        ("large", 9),
        ("small", 2),
        (None, None),
    ]
    (tmp_path / "trace.json").write_text("{}")
    assert main(command) == 2 and "would be overwritten" in capsys.readouterr().err
