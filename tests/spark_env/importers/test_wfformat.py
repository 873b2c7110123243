import gzip
import json

import pytest
from hypothesis import given

from spark_env.support.errors import InputError
from tests.spark_env.importers.logs import imported
from tests.strategies import damaged_json

DIAMOND = [((1, 2), 250), ((3,), 2000), ((3,), 0), ((), 1500)]


def workflow():
    """Each edge is stated at one end only, and the runs are in another order than the tasks."""
    tasks = [
        {"id": "join", "parents": ["left"]},
        {"id": "left", "parents": ["split"], "children": []},
        {"id": "right", "children": ["join"]},
        {"id": "split", "children": ["right"]},
    ]
    times = {"split": 1.5, "left": 2, "right": 0, "join": 0.25}
    runs = [{"id": name, "runtimeInSeconds": seconds} for name, seconds in times.items()]
    return {
        "schemaVersion": "1.5",
        "workflow": {"specification": {"tasks": tasks}, "execution": {"tasks": runs}},
    }


def shape(job):
    return [(stage.parents, stage.nominal_task_ms) for stage in job.stages]


@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode("utf-8-sig"))],
)
def test_a_workflow_is_a_job_with_a_stage_for_each_task(tmp_path, save):
    (tmp_path / "run.json").write_bytes(save(json.dumps(workflow(), indent=2)))
    findings = imported(tmp_path / "run.json")
    [job] = findings.jobs
    assert (job.name, job.arrival_ms, shape(job), findings.cluster) == (
        "run",
        None,
        DIAMOND,
        {"reoffer": True},
    )
    assert [stage.name for stage in job.stages] == [None] * 4
    assert imported(tmp_path / "run.json", keep_names=True).jobs[0].stages[0].name == "join"


@pytest.mark.parametrize(("listed", "time"), [("tasks", "runtimeInSeconds"), ("jobs", "runtime")])
def test_the_earlier_layout_reads_alike(tmp_path, listed, time):
    tasks = [
        {"name": str(number), "parents": list(map(str, parents)), time: time_ms / 1000}
        for number, (parents, time_ms) in enumerate(DIAMOND)
    ]
    (tmp_path / "old.json").write_text(json.dumps({"workflow": {listed: tasks}}))
    assert shape(imported(tmp_path / "old.json").jobs[0]) == DIAMOND


def test_a_folder_keeps_files_of_one_name_apart_and_names_the_damaged(tmp_path):
    for folder, end in (("a", None), ("b", None), ("c", -9)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "run.json").write_text(json.dumps(workflow() | {"name": folder})[:end])
    findings = imported(tmp_path)
    assert [job.name for job in findings.jobs] == ["run", "run (2)"]
    assert "c/run.json: line 1" in findings.left_out["could not be read"][0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda body: body["specification"]["tasks"].pop(0), "task 'join' is in \"execution\", but not"),
        (lambda body: body.pop("execution"), "no run times"),
        (lambda body: body["execution"]["tasks"].pop(), "task 'join': runtimeInSeconds must be"),
        (
            lambda body: body["specification"]["tasks"][0].update(parents=["x"]),
            "'x', one of its parents, is not",
        ),
        (lambda body: body["specification"]["tasks"][0].update(children=["split"]), "in a cycle"),
        (lambda body: body["specification"]["tasks"].append({"id": "left"}), "two tasks have the id 'left'"),
    ],
)
def test_a_bad_workflow_names_its_cause(tmp_path, change, cause):
    change((document := workflow())["workflow"])
    (tmp_path / "run.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=cause):
        imported(tmp_path / "run.json")


@given(damaged_json(json.dumps(workflow()).encode()))
def test_a_damaged_workflow_gives_a_job_or_a_message(tmp_path, content):
    (tmp_path / "run.json").write_bytes(content)
    try:
        assert all(job.stages for job in imported(tmp_path / "run.json").jobs)
    except InputError as error:
        assert "run.json" in str(error)
