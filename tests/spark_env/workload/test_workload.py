import json

import numpy as np
import pytest

from spark_env.cluster.settings import Cluster
from spark_env.simulator.catalogue import pack
from spark_env.support.errors import InputError
from spark_env.workload.durations import fill_missing
from spark_env.workload.generator import generate_workload
from spark_env.workload.jobs import Job, Stage
from spark_env.workload.json_file import read_workload

GOOD = {"parents": [], "tasks": 4, "task_ms": 100}


def document(*stages, **top):
    return json.dumps({"format": 1, "jobs": [{"name": "etl", "stages": list(stages)}]} | top)


def filled(**durations):
    stage = Stage(5, **durations)
    kinds = fill_missing(stage.cold_task_ms, stage.first_task_ms, stage.task_ms, warmup_delay=1000)
    return [{level: samples.tolist() for level, samples in kind.items()} for kind in kinds]


@pytest.mark.parametrize(
    ("durations", "cold", "first", "steady"),
    [
        ({"task_ms": 5}, 1005, 5, 5),
        ({"first_task_ms": 7}, 1007, 7, 7),
        ({"cold_task_ms": 9}, 9, 9, 9),
        ({"task_ms": 5, "cold_task_ms": 9}, 9, 5, 5),
        ({"first_task_ms": 7, "cold_task_ms": 9}, 9, 7, 7),
    ],
)
def test_missing_kinds_are_filled(durations, cold, first, steady):
    assert filled(**durations) == [{1: [cold]}, {1: [first]}, {1: [steady]}]


def test_an_empty_level_is_filled_from_the_same_level():
    kinds = filled(task_ms={5: [], 9: 3}, first_task_ms={5: 10, 9: []}, cold_task_ms={5: [], 9: 40})
    assert kinds == [{5: [1010], 9: [40]}, {5: [10], 9: [40]}, {5: [10], 9: [3]}]


def test_nominal_time_counts_unlisted_tasks_as_steady():
    assert Stage(2, [10, 20], cold_task_ms=60).nominal_task_ms == 30
    assert Stage(100, 10, cold_task_ms=1010).nominal_task_ms == 20


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_workload_file_is_read(tmp_path, encoding):
    shuffle = {"parents": [0.0], "tasks": 200.0, "task_ms": {"50": [80, 95], "10": 48.4}, "memory": 0.5}
    (tmp_path / "w.json").write_text(document(GOOD, shuffle), encoding)
    stage = read_workload(tmp_path / "w.json").jobs[0].stages[1]
    assert (stage.parents, stage.tasks) == ((0,), 200)
    assert [(level, samples.tolist()) for level, samples in stage.task_ms.items()] == [
        (10, [48]),
        (50, [80, 95]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            document(GOOD | {"parents": [1]}, GOOD | {"parents": [0]}),
            r"job 'etl': stages \[0, 1\] wait .* cycle",
        ),
        (document(GOOD | {"parents": [0]}), "cycle"),
        (document(GOOD | {"parents": [3]}), "job 'etl': stage 0: unknown parent 3"),
        (document(GOOD | {"parents": [-1]}), "stage 0: a parent must be"),
        (document(GOOD | {"parents": "0"}), "parents must be a list"),
        (document(GOOD, GOOD | {"task_ms": -5}), "stage 1: task_ms must hold durations .* not -5"),
        (document(GOOD | {"cold_task_ms": [1, float("nan")]}), "cold_task_ms .* not nan"),
        (document(GOOD | {"task_ms": {"5": ["7"]}}), "not '7'"),
        (document(GOOD | {"task_ms": True}), "not True"),
        (document(GOOD | {"task_ms": 10**400}), "task_ms must hold"),
        (document(GOOD | {"task_ms": {"many": 1}}), "a level of task_ms"),
        (document(GOOD | {"task_ms": []}), "at least one of"),
        (document(GOOD | {"tasks": 0}), "tasks must be a whole number from 1"),
        (document(GOOD | {"tasks": 2.5}), "not 2.5"),
        (document(GOOD | {"tasks": 10**12}), "to 100,000,000"),
        (document({"tasks": 1, "task_ms": 1, "parent": [0]}), "did you mean parents"),
        (document({"task_ms": 1}), '"tasks" is missing'),
        (document(), "at least one stage"),
        (document(GOOD, jobs=[]), "at least one job"),
        (document(GOOD, jobs=[{"name": "a", "stages": [GOOD]}] * 2), "2 jobs are named 'a'"),
        (document(GOOD, format=4), "format 4 is newer"),
        (document(GOOD)[:-9], "line 1, column .* cut short"),
        (document(GOOD).replace('"tasks": 4', '"tasks": 4, "tasks": 5'), "'tasks' appears twice"),
        ("[]", "expected an object"),
        pytest.param("[" * 100_000, "nests too deeply", id="nested"),
    ],
)
def test_bad_workloads_are_named(tmp_path, text, message):
    (tmp_path / "w.json").write_text(text)
    with pytest.raises(InputError, match=rf"w\.json: .*{message}"):
        read_workload(tmp_path / "w.json")


def test_a_key_like_an_attribute_is_named_where_the_job_has_the_attribute_too(tmp_path, capsys):
    jobs = [{"name": "a", "stages": [GOOD], "weight": 2, "weight_class": "gold"}]
    (tmp_path / "w.json").write_text(document(jobs=jobs))
    assert read_workload(tmp_path / "w.json").jobs[0].weight == 2
    assert capsys.readouterr().err.endswith("without effect: 'weight_class' in a job\n")


def test_one_note_names_each_key_that_is_not_read(tmp_path, capsys):
    stages = [GOOD | {"transfer_ms": 5}] * 2
    jobs = [{"name": name, "stages": stages, "priority": 1, "weight": 2, "spark": "3.5"} for name in "ab"]
    (tmp_path / "w.json").write_text(document(jobs=jobs, owner="me", cluster={"racks": 2}))
    read_workload(tmp_path / "w.json")
    [note] = capsys.readouterr().err.splitlines()
    assert note.endswith(
        "w.json: not read, and so without effect: 'owner' at the top level, 'priority' in a job, "
        "'spark' in a job, 'transfer_ms' in a stage, 'racks' in cluster"
    )


def test_a_note_names_what_a_graph_holds_in_vain(capsys):
    graph = Job("a", [Stage(1, 1), Stage(1, 1, parents=[0])]).to_graph()
    graph.nodes[0]["gpus"], graph.edges[0, 1]["transfer_ms"] = 1, 5
    Job.from_graph(graph)
    assert "'gpus' in a node, 'transfer_ms' in an edge" in capsys.readouterr().err


def test_a_later_version_still_reads_sparks_records(tmp_path, monkeypatch):
    query = {"application": 0, "task_sets": [{"task_ms": [7]}]}
    jobs, applications = [{"name": "a", "stages": [GOOD], "spark": query}], [{"name": "x", "slots": [[0, 1]]}]
    (tmp_path / "w.json").write_text(document(format=2, jobs=jobs, applications=applications))
    monkeypatch.setattr("spark_env.workload.json_file.FORMAT", 3)
    assert read_workload(tmp_path / "w.json").jobs[0].spark.task_sets[0].task_ms.tolist() == [7]


def test_the_generator_is_seeded():
    first, again, other = (pack(generate_workload(seed), Cluster()).fingerprint() for seed in (0, 0, 1))
    assert first == again != other


def test_the_generator_resembles_the_traces():
    workload = generate_workload(sizes=("2g", "5g", "10g", "20g", "50g", "80g", "100g"), queries=range(120))
    stages = [stage for job in workload.jobs for stage in job.stages]
    sizes = [len(job.stages) for job in workload.jobs]
    assert (min(sizes), max(sizes), np.mean(sizes)) == (
        2,
        pytest.approx(18, abs=1),
        pytest.approx(9, abs=0.8),
    )
    shares = np.bincount([len(stage.parents) for stage in stages])[:3] / len(stages)
    assert shares == pytest.approx([0.39, 0.32, 0.28], abs=0.04)
    work_s = [job.work_ms / 1000 for job in workload.jobs]
    assert [*np.percentile(work_s, [10, 50, 90]), np.mean(work_s)] == pytest.approx(
        [160, 500, 2040, 890], rel=0.25
    )
    for job in workload.jobs:
        assert len({parent for stage in job.stages for parent in stage.parents}) == len(job.stages) - 1


def test_a_choice_may_be_typed_in_any_case():
    assert Cluster(rules=" Spark ").has_spark_rules
