"""What each check asks of Spark."""

import re
from collections import Counter

import pytest

from decima.studies.real_spark.checks import sleeping_check
from decima.studies.real_spark.settings import SPARK_CHECKS, SparkCheckOptions


def runs_of(check, **options):
    launches = sleeping_check(check, SparkCheckOptions(**options)).launches
    return {run.name: run for launch in launches for run in launch.runs}


def sleep_s(query):
    return sum(map(int, re.findall(r"(\d+)L", query.sql))) / 1000


@pytest.mark.parametrize("check", [name for name in SPARK_CHECKS if name != "tpch"])
def test_a_checks_runs_have_the_same_queries_and_the_seed_decides_them(check):
    first, *others = (run.groups for run in runs_of(check).values())
    assert others
    assert all(groups == first for groups in others)
    assert runs_of(check) == runs_of(check) != runs_of(check, seed=1)


def test_the_stream_runs_in_both_modes_and_at_three_sizes():
    assert {
        name: (run.settings["spark.master"], run.settings["spark.scheduler.mode"])
        for name, run in runs_of("stream").items()
    } == {
        "stream_fifo_12": ("local[12]", "FIFO"),
        "stream_fair_12": ("local[12]", "FAIR"),
        "stream_fifo_6": ("local[6]", "FIFO"),
        "stream_fifo_24": ("local[24]", "FIFO"),
    }


def test_the_stream_has_its_mix_of_sizes_and_its_load():
    [queries] = runs_of("stream")["stream_fifo_12"].groups
    assert Counter(query.label.split("-")[1] for query in queries) == {"small": 36, "medium": 18, "large": 6}
    assert 0.8 <= sum(map(sleep_s, queries)) / 12 / queries[-1].delay_s < 0.9


def test_scripts_ask_one_query_at_a_time():
    assert list(map(len, runs_of("script", length=0.5)["script_6"].groups)) == [1] * 10
    production = runs_of("production")["production_4"]
    assert list(map(len, production.groups)) == [1] * 200
    assert production.settings["spark.sql.adaptive.enabled"] == "true"


def test_a_prediction_has_the_settings_of_the_run_that_it_predicts():
    [pair] = sleeping_check("dynamic", SparkCheckOptions()).pairs
    source, target = (runs_of("dynamic")[name].settings for name in (pair.source, pair.target))
    prefix = "spark.dynamicAllocation."
    assert target[prefix + "enabled"] == "true"
    assert pair.settings["allocation_settings"] == [
        f"{name}={target[prefix + name]}"
        for name in ("minExecutors", "initialExecutors", "maxExecutors", "executorIdleTimeout")
    ]
    assert not any(name.startswith(prefix) for name in source)
