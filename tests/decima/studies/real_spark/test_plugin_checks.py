"""What the plug-in's checks ask of Spark, and their figures from logs whose right answers are known."""

import json
from collections import Counter

import pytest

from decima.cli import main
from decima.studies.real_spark.plugin_checks import plugin_launch
from decima.studies.real_spark.settings import SparkCheckOptions
from tests.decima.cli.test_check_against_spark import rows_of, write_script
from tests.decima.studies.real_spark.test_checks import sleep_s

REUSE = "check_against_spark --reuse_logs --result_folder . --checks"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_schemes_meet_the_same_stream_and_the_workload_comes_from_other_arrivals():
    runs = plugin_launch("plugin_stream", SparkCheckOptions()).runs
    runs = {run.name.removeprefix("plugin_stream_"): run for run in runs}
    [earlier], [fair], [learn] = (runs[name].groups for name in ("earlier", "fair_2", "learn_2"))
    assert [query.delay_s - learn[0].delay_s for query in learn] == pytest.approx(
        [query.delay_s for query in fair]
    )
    assert [query.sql for query in learn] == [query.sql for query in fair] != [query.sql for query in earlier]
    columns = [Counter(query.sql.split()[3] for query in stream) for stream in (fair, earlier)]
    assert (columns[0], set(columns[0].values())) == (columns[1], {3})
    assert 0.85 <= sum(map(sleep_s, fair)) / 12 / fair[-1].delay_s < 0.95
    assert (runs["fair_2"].settings["spark.scheduler.mode"], runs["fair_2"].plugin) == ("FAIR", None)
    assert [runs[name].plugin.earlier_run for name in ("learn_2", "alone_2")] == [
        "plugin_stream_earlier",
        None,
    ]


def test_two_sessions_have_the_same_work_and_no_plan_comes_twice():
    fair, alone, weighted = (
        run.groups[0] for run in plugin_launch("plugin_novel", SparkCheckOptions()).runs[:3]
    )
    assert fair == weighted != alone == [query._replace(weight=None) for query in fair]
    assert len({query.sql.split()[3] for query in fair}) == 60
    heavy_s, light_s = (
        sum(sleep_s(query) for query in fair if query.weight == weight) for weight in (8, None)
    )
    assert heavy_s == pytest.approx(light_s)


def test_each_figure_is_the_median_of_its_runs(capsys):
    for repeat, learn_ms in enumerate((500, 700, 2000), 1):
        for scheme, task_ms in (
            ("fair", 1000),
            ("learn", learn_ms),
            ("alone", 1100),
            ("with_workload", 1000),
        ):
            write_script(f"plugin_stream_{scheme}_{repeat}", 6, task_ms)
    rows = rows_of(f"{REUSE} plugin_stream", capsys)
    assert "mean of learn over fair's 0.5 0.7 2 0.7" in rows
    assert "mean of alone over fair's 1.1 1.1 1.1 1.1" in rows
    assert "foretold mean of alone over the real one 0.9091 0.9091 0.9091 0.9091" in rows


def test_only_plans_for_a_hundred_queries_are_timed(tmp_path, capsys):
    (folder := tmp_path / "plugin_plan_time_learn_1").mkdir()
    plans = [
        json.dumps({"queries": queries, "plan_ms": ms, "lag_ms": 50}) for queries, ms in ((99, 90), (100, 4))
    ]
    (folder / "decisions.jsonl").write_text("\n".join(plans))
    assert "their p99, ms 4 4" in rows_of(f"{REUSE} plugin_plan_time --repeats 1", capsys)
    (folder / "decisions.jsonl").write_text(plans[0])
    assert main(f"{REUSE} plugin_plan_time --repeats 1".split()) == 2
    assert "100 queries never ran at once" in capsys.readouterr().err
