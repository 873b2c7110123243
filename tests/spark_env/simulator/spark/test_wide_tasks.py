"""A task of several slots counts once for each. The case has 40 tasks of 4 slots, and 100 of one, on 8."""

from pathlib import Path

import pytest

import decima
from spark_env.cluster.settings import Cluster
from spark_env.simulator.catalogue import pack
from spark_env.support.errors import InputError
from spark_env.workload.recording import TaskSet
from tests.spark_env.simulator.spark.recorded import application, ends, query, workload_of

WIDE_TASKS = Path(__file__).parent / "cases" / "wide_tasks.json"


@pytest.mark.parametrize(("rules", "stored"), [("spark", "f97b3fdc206af771"), ("decima", "91a7473172affb70")])
def test_work_is_in_slot_seconds_and_runs_of_release_0_2_keep_their_fingerprint(rules, stored):
    catalogue = pack(decima.load_workload(WIDE_TASKS), Cluster(rules=rules))
    assert catalogue.jobs["work_ms"].tolist() == [160_000, 100_000]
    assert (catalogue.stages["tasks"] * catalogue.stages["nominal_ms"]).tolist() == [160_000, 100_000]
    assert catalogue.fingerprint() == stored


def test_srpt_serves_the_query_with_the_fewest_slot_seconds_first():
    ends_ms = decima.simulate("srpt", WIDE_TASKS, parameters=["srpt.log_cap=20"]).completion_ms
    assert ends_ms.tolist() == [33_000, 13_000]


def test_fair_gives_each_query_half_of_the_slots():
    """After the first offer, in which one query takes all, the narrow one runs four tasks a second."""
    assert decima.simulate("fair", WIDE_TASKS).completion_ms.tolist() == [33_000, 26_000]


def test_an_overdue_query_is_guaranteed_slots_and_not_tasks():
    """Half of an equal share is 4 slots, which is one of its tasks at a time."""
    app = application(16)
    queries = (
        query(app, 0, TaskSet([1000] * 40, task_slots=4)),
        query(app, 1, TaskSet([1000] * 50, task_slots=4)),
    )
    assert ends("sjf_cp", *queries, max_wait=500)[0] == 13_000


def test_too_many_slots_in_a_stage_are_refused():
    workload = workload_of(query(application(1), 0, TaskSet([1] * 3000, task_slots=10**6)))
    with pytest.raises(InputError, match="take 3,000,000,000 slots in all"):
        pack(workload, Cluster(rules="spark"))
