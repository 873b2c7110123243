"""The plug-in's scheduler in the simulator. `test_twins.py` ties it to the jar, step by step."""

import pytest

import decima
from spark_env.workload.recording import TaskSet
from tests.spark_env.simulator.spark.recorded import application, ends, query

APP = application(1)


def deceptive(arrival_ms):
    """It begins smaller than `plain`, and ends larger."""
    return query(APP, arrival_ms, [1000], TaskSet([1000] * 9, after=[0]), fingerprint="deceptive")


def plain(arrival_ms):
    return query(APP, arrival_ms, [1000] * 3, fingerprint="plain")


def test_it_is_misled_only_until_it_has_seen_the_queries():
    queries = [make(arrival_ms) for arrival_ms in (0, 100_000) for make in (deceptive, plain)]
    assert ends("learning_srpt", *queries) == [13_000, 4000, 113_000, 103_000]
    assert ends("srpt", *queries) == [13_000, 3000, 113_000, 103_000]


def test_it_knows_jobs_that_are_not_from_a_log_when_they_come_again_and_needs_sparks_rules():
    settings = {
        "workload": decima.load_workload("tpch-local"),
        "load": 0.85,
        "exec_cap": 12,
        "num_stream_dags": 200,
    }
    learning, fair = (
        decima.simulate(name, rules="spark", **settings) for name in ("learning_srpt", "spark_fair")
    )
    assert learning.mean_jct_s < 0.9 * fair.mean_jct_s
    with pytest.raises(decima.InputError, match="needs --rules spark"):
        decima.simulate("learning_srpt", rules="decima", **settings)
