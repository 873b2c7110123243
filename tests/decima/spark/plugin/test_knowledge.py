"""What the jar knows of queries, and the files that it keeps that in. No Spark runs here."""

import json
import os

import pytest

from spark_env.workload.json_file import workload_text
from spark_env.workload.recording import TaskSet
from tests.decima.spark.plugin.bench import JarError, change, moment, over, task_set
from tests.decima.spark.plugin.live import decisions, needs_spark
from tests.decima.spark.plugin.test_twins import operator
from tests.helpers import ROOT
from tests.spark_env.simulator.spark.recorded import application, query, workload_of

pytestmark = needs_spark


def ended(plan, *tasks_of_stages, task_ms=1000, name="earlier"):
    """A query that ran a chain of stages."""
    sets = [
        over(str(index), tasks, task_ms, submittedMs=index, lastEndMs=index + 1, givesResult=True)
        for index, tasks in enumerate(tasks_of_stages)
    ]
    return change(name, *sets, plan=plan, has_ended=True)


def work_left_s(jar, *changes):
    return {name: work_ms / 1000 for name, work_ms in jar("plan", moment(*changes))["work_left_ms"].items()}


def test_a_plan_shows_its_stages_but_for_those_that_have_run_elsewhere(jar):
    shuffled = operator("Exchange", operator("Scan parquet t"))
    reused = [operator(name, shuffled) for name in ("ReusedExchange", "InMemoryTableScan")]
    plan = operator("Join", shuffled, operator("BroadcastExchange", operator("Subquery", *reused)))
    assert jar("sql_plan", plan)["stages"] == 4


def test_queries_whose_plans_look_alike_are_told_apart_by_their_task_counts_and_paths(jar):
    runs = [ended("t", 4, 2, 90), ended("t", 4, 8, 1), ended("t", 40, 2), ended("t-other", 40, 300)]
    new = [
        change("a", task_set("0", 40), plan="t"),
        change("b", over("1", 4), task_set("2", 2), plan="t"),
        change("c", over("3", 4), task_set("4", 8), plan="t"),
        change("d", task_set("5", 40), plan="t-other"),
    ]
    assert work_left_s(jar, *runs, *new) == {"a": 42, "b": 92, "c": 9, "d": 340}


def test_a_plan_that_comes_late_still_counts(jar):
    assert work_left_s(jar, ended("t", 4, 96), change("late", task_set("0", 4))) == {"late": 16}
    assert work_left_s(jar, change("late", plan="t")) == {"late": 100}


def test_the_memory_follows_data_that_grows(jar):
    assert work_left_s(jar, ended("t", 4, 10), change("a", task_set("0", 128), plan="t")) == pytest.approx(
        {"a": 128 + 16 * 10}
    )
    slower = [ended("u", 10, task_ms=task_ms) for task_ms in (1000, 9000, 9000, 9000)]
    assert work_left_s(jar, *slower, change("b", task_set("1", 10), plan="u"))["b"] == 80


def test_an_unknown_query_falls_behind_as_it_turns_out_slow(jar):
    queue = [change("a", task_set("0", 2), plan="t"), change("b", task_set("1", 3), plan="u")]
    assert jar("plan", moment(*queue))["order"] == ["0", "1"]
    assert jar("plan", moment(change("a", task_set("0", 2, 1, runningMs=9000))))["order"] == ["1", "0"]


def test_a_deadline_counts_only_while_it_is_near(jar):
    large = change("large", task_set("0", 24), plan="t", stages=1, deadline_ms=60_000)
    jar("plan", moment(large, change("small", task_set("1", 2), plan="u")))
    firsts = [jar("plan", moment(now_ms=now_ms))["order"][0] for now_ms in (49_000, 51_000, 61_000)]
    assert firsts == ["1", "0", "1"]


@pytest.mark.parametrize("last", [task_set("1", 9, 3, 2, isOver=True, givesResult=True), over("1", 9)])
def test_a_query_that_failed_or_was_cancelled_teaches_nothing(jar, last):
    jar("plan", moment(change("a", over("0", 4), last, plan="t", has_ended=True)))
    assert jar("runs") == []


def test_nor_does_one_that_began_while_the_plug_in_was_off(jar):
    jar("plan", moment(ended("t", 4)) | {"watched_since_ms": 1})
    assert jar("runs") == []


def test_the_memory_is_bounded_and_keeps_what_has_run_lately(jar):
    others = [ended(f"once{number}", 1) for number in range(6000)]
    often = [ended("often", tasks) for tasks in range(1, 100)]
    jar("plan", moment(*often[:50], *others[:3000], *often[50:], *others[3000:]))
    fingerprints = [run["fingerprint"] for run in jar("runs")]
    assert (len(set(fingerprints)), fingerprints.count("often"), fingerprints[0]) == (5000, 64, "once1001")
    jar(
        "plan",
        moment(*[ended(f"long{number}", *[1] * 250) for number in range(410)], ended("huge", *[1] * 257)),
    )
    assert [run["fingerprint"] for run in jar("runs")] == [f"long{number}" for number in range(10, 410)]


def write_workload(path, encoding="utf-8"):
    sets = [TaskSet([300, 500], after=[1], submitted_ms=50), TaskSet([100] * 3)]
    workload = workload_of(query(application(2), 0, *sets, fingerprint="t"))
    workload.jobs[0].name = "app-query-1 SELECT secret"
    path.write_text("".join(workload_text(workload)), encoding=encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_workload_takes_the_place_of_what_was_known_of_its_plans(jar, tmp_path, encoding):
    jar("plan", moment(ended("t", 70), ended("u", 5)))
    jar("read_workload", write_workload(tmp_path / "jobs.json", encoding))
    assert [
        (run["fingerprint"], [list(stage.values()) for stage in run["stages"]]) for run in jar("runs")
    ] == [
        ("u", [[5, 1000, []]]),
        ("t", [[3, 100, []], [2, 400, [0]]]),
    ]


def test_a_workload_of_the_last_release_seeds_it_and_one_without_fingerprints_says_so(jar):
    jar("read_workload", path := ROOT / "tests/release/v0_2/recording.json")
    jobs = json.loads(path.read_text())["jobs"]
    assert {run["fingerprint"] for run in jar("runs")} == {job["spark"]["fingerprint"] for job in jobs} - {
        None
    }
    with pytest.raises(JarError, match="has no job with the fingerprint"):
        jar("read_workload", ROOT / "tests/release/v0_1/imported.json")


def test_the_memory_file_keeps_every_applications_runs_and_no_text(jar, tmp_path):
    path, known = tmp_path / "memory.json", []
    for seed, argument in (
        ("read_workload", write_workload(tmp_path / "jobs.json")),
        ("plan", moment(ended("u", 5, 2))),
    ):
        jar("restart")
        jar(seed, argument)
        known += jar("runs")
        jar("save_memory", path)
    jar("restart")
    jar("read_memory", path)
    assert jar("runs") == [run | {"name": "in the memory file"} for run in known]
    assert "secret" not in path.read_text()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["jobs.json", "memory.json"]


def test_saving_keeps_the_files_mode_and_what_others_have_learned_since_it_was_read(jar, tmp_path):
    jar("plan", moment(ended("t", 5)))
    jar("save_memory", path := tmp_path / "memory.json")
    jar("restart")
    jar("read_memory", path)
    path.write_text(path.read_text().replace('"tasks":5', '"tasks":50'))
    path.chmod(0o660)
    jar("plan", moment(ended("u", 7)))
    jar("save_memory", path)
    assert [run["stages"][0]["tasks"] for run in json.loads(path.read_text())["runs"]] == [50, 7]
    assert path.stat().st_mode & 0o777 == 0o660
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(JarError, match="is not a plain file"):
        jar("save_memory", pipe)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("my notes", "JsonParseException"),
        ('{"format": 1, "jobs": []}', "is not a memory file"),
        ('{"written_by": "decima plug-in\'s memory", "format": 2}', "from a later release"),
        ('{"written_by": "decima plug-in\'s memory", "format": 1, "runs": [{"stages": [{}]}]}', "is damaged"),
    ],
)
def test_no_other_file_is_replaced_by_the_memory(jar, tmp_path, text, cause):
    (path := tmp_path / "memory.json").write_text(text)
    with pytest.raises(JarError, match=cause):
        jar("save_memory", path)
    assert path.read_text() == text


def test_the_decision_log_says_what_came_first_and_why_in_the_form_of_the_last_release(jar, tmp_path):
    (path := tmp_path / "log").write_bytes((ROOT / "tests/release/v0_2/plugin.jsonl").read_bytes())
    released = decisions(path)
    queue = [change("query-1", task_set("7.0", 40), weight=50), change("query-2", task_set("8.0", 2))]
    jar("plan", moment(*queue))
    assert jar("log", path) == []
    *earlier, line = decisions(path)
    assert (earlier, list(line), list(line["first"])) == (
        released,
        list(released[0]),
        list(released[0]["first"]),
    )
    assert (line["format"], line["queries"], line["plan"]) == (
        1,
        2,
        [["query-1", "7.0", 40], ["query-2", "8.0", 2]],
    )
    assert line["first"]["why"] == (
        "It has 80 slot-seconds of work left, guessed from its stages so far. "
        "It goes before 1 with less, of 1 waiting beside it. The least work for its weight goes first."
    )
