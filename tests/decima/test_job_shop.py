"""Job shops from end to end. Schedules are checked against the instance, by code of their own."""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import decima
from decima.cli import main
from spark_env.cluster.settings import Cluster


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_routes(seed, jobs, machines, seconds):
    """Each job's (machine, duration) pairs."""
    random = np.random.default_rng(seed)
    return [
        [(int(machine), int(random.integers(*seconds))) for machine in random.permutation(machines)]
        for _ in range(jobs)
    ]


def imported(routes):
    lines = [" ".join(f"{machine} {duration}" for machine, duration in route) for route in routes]
    Path("shop.txt").write_text("\n".join([f"{len(routes)} {len(routes[0])}", *lines]))
    assert main(["import", "shop.txt", "--output", "shop.json", "--overwrite"]) == 0
    return decima.load_workload("shop.json")


def timetable(scheduler, routes):
    """Each job's (machine, start, end) triples, in seconds."""
    decima.trace(scheduler, imported(routes)).save("trace")
    events = json.loads(Path("trace/trace.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    table = [[None] * len(route) for route in routes]
    for task in (event for event in events if event.get("cat") == "task"):
        job, stage = map(int, re.match(r"job (\d+) .* stage (\d+)", task["name"]).groups())
        assert table[job][stage] is None
        machine = int(tracks[task["tid"]].removeprefix("executor "))
        table[job][stage] = (machine, task["ts"] / 1e6, (task["ts"] + task["dur"]) / 1e6)
    return table


def assert_feasible(routes, table):
    for route, operations in zip(routes, table, strict=True):
        assert [(machine, end - start) for machine, start, end in operations] == route
        assert operations[0][1] >= 0
        assert all(earlier[2] <= later[1] for earlier, later in pairwise(operations))
    by_machine = sorted(operation for operations in table for operation in operations)
    assert all(one[0] != next_one[0] or one[2] <= next_one[1] for one, next_one in pairwise(by_machine))


def idle_waits(table):
    """The seconds for which each operation was ready while its machine ran nothing."""
    every = [operation for operations in table for operation in operations]
    for operations in table:
        for ready, (machine, start, _) in zip(
            [0, *(end for *_, end in operations)], operations, strict=False
        ):
            busy = (min(end, start) - max(begin, ready) for other, begin, end in every if other == machine)
            yield start - ready - sum(seconds for seconds in busy if seconds > 0)


def textbook_mwkr(routes):
    """Of the operations that could start first, start the one whose job has the most work left."""
    table, job_free, machine_free = [[] for _ in routes], [0] * len(routes), [0] * len(routes[0])
    while left := {job: rest for job, route in enumerate(routes) if (rest := route[len(table[job]) :])}:
        start, _, job = min(
            (max(job_free[job], machine_free[rest[0][0]]), -sum(seconds for _, seconds in rest), job)
            for job, rest in left.items()
        )
        machine, duration = left[job][0]
        job_free[job] = machine_free[machine] = start + duration
        table[job].append((machine, start, start + duration))
    return table


@pytest.mark.parametrize("scheduler", ["dynamic_partition", "srpt", "learn", "lookahead"])
@pytest.mark.parametrize("seed", range(3))
def test_schedules_are_feasible(scheduler, seed):
    routes = random_routes(seed, 6, 4, (0, 9))
    assert_feasible(routes, timetable(scheduler, routes))


@pytest.mark.parametrize(("jobs", "machines"), [(1, 3), (4, 1), (6, 4), (8, 8), (12, 3), (3, 32)])
@pytest.mark.parametrize("seed", range(3))
def test_mwkr_never_idles_a_machine_that_has_work_even_when_operations_end_together(jobs, machines, seed):
    routes = random_routes(seed, jobs, machines, (0, 4))
    assert_feasible(routes, table := timetable("mwkr", routes))
    assert set(idle_waits(table)) == {0}


@pytest.mark.parametrize("seed", range(5))
def test_mwkr_is_the_textbook_rule_when_no_two_operations_end_together(seed):
    routes = random_routes(seed, 8, 6, (1, 1_000_000))
    assert timetable("mwkr", routes) == textbook_mwkr(routes)


def test_the_default_table_judges_by_makespan_and_has_mwkr_in_its_rows_and_its_contest(capsys):
    imported(routes := random_routes(1, 8, 8, (1, 1000)))
    assert main(["evaluate", "--workload", "shop.json", "--canvs_visualization", "0"]) == 0
    assert "makespan against dynamic_partition" in (printed := capsys.readouterr().out)
    assert "tuned_heuristic: mwkr" in printed
    assert "learn: the pretrained checkpoint job_shop" in printed
    figures = json.loads(Path("results/results.json").read_text())["schemes"]["mwkr"]
    assert figures["cost"] == max(operations[-1][2] for operations in textbook_mwkr(routes))


@pytest.mark.parametrize(
    ("settings", "objective"), [({}, "makespan"), ({"learn_obj": "mean"}, "mean"), ({"load": 0.5}, "mean")]
)
def test_the_files_objective_gives_way_to_a_flag_and_to_drawn_arrivals(settings, objective):
    workload = imported(random_routes(0, 3, 3, (1, 9)))
    assert decima.compare(["mwkr"], workload, num_exp=1, **settings).objective == objective


@pytest.mark.parametrize("learn_obj", ["os:system", ["makespan"]])
def test_a_file_can_name_only_a_built_in_objective(learn_obj):
    imported(random_routes(0, 2, 2, (1, 9)))
    document = json.loads(Path("shop.json").read_text()) | {"learn_obj": learn_obj}
    Path("shop.json").write_text(json.dumps(document))
    with pytest.raises(decima.InputError, match=r"shop\.json: learn_obj must be one of mean, makespan"):
        decima.compare(["mwkr"], decima.load_workload("shop.json"))


def test_an_older_file_keeps_its_meaning():
    imported(random_routes(0, 2, 2, (1, 9)))
    document = json.loads(Path("shop.json").read_text())
    assert document["format"] == 3
    Path("shop.json").write_text(json.dumps(document | {"format": 2}))
    older = decima.load_workload("shop.json")
    assert (older.learn_obj, Cluster(**older.cluster).classes) == (None, ())


@pytest.mark.parametrize(
    ("executors", "cpus", "expected"),
    [((1, 1), (1, 2), True), ((1, 2), (1, 2), False), ((1, 1), (2, 1), False)],
)
def test_a_job_shop_is_single_executors_that_cannot_replace_each_other(executors, cpus, expected):
    assert Cluster(exec_group_num=executors, exec_cpus=cpus, exec_mems=(2, 1)).is_job_shop == expected
