"""Who gets a free slot under Spark's own modes. Every time here was worked out by hand."""

import pytest

import decima
from spark_env.simulator.spark.pools import Pool, note_unused_pools, read_pool_file
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Job, Stage, Workload
from spark_env.workload.recording import TaskSet
from tests.spark_env.simulator.spark.recorded import application, ends, query, workload_of


def pool_file(tmp_path, **pools):
    entries = (
        f'<pool name="{name}">{"".join(f"<{key}>{value}</{key}>" for key, value in fields.items())}</pool>'
        for name, fields in pools.items()
    )
    (tmp_path / "pools.xml").write_text(f'<?xml version="1.0"?><allocations>{"".join(entries)}</allocations>')
    return tmp_path / "pools.xml"


def test_fair_moves_slots_at_a_tasks_end_and_fifo_does_not():
    app = application(2)
    queries = query(app, 0, [100] * 6), query(app, 50, [100] * 2)
    assert ends("spark_fifo", *queries) == [300, 400]
    assert ends("spark_fair", *queries) == [400, 300]


@pytest.mark.parametrize(("second_job", "expected"), [(0, [110, 310]), (1, [310, 210])])
def test_fifo_goes_by_spark_job_and_not_by_query(second_job, expected):
    app = application(1)
    first = query(app, 0, TaskSet([10]), TaskSet([100], after=[0], spark_job=second_job, spark_stage=1))
    assert ends("spark_fifo", first, query(app, 5, [100, 100])) == expected


def test_one_sort_serves_a_whole_offer():
    """Both pools are empty when four slots come at once, and the first takes them all."""
    app = application([(0, 0), (10, 4)])
    queries = query(app, 0, [100] * 2, [100] * 2), query(app, 0, [100] * 4)
    assert ends("spark_fair", *queries) == [110, 210]


def test_pools_that_tie_go_by_name_as_text():
    app = application([(0, 0), (10, 1)], mode="FAIR")
    queries = query(app, 0, [100], pool="q2"), query(app, 0, [100], pool="q10")
    assert ends("spark_pools", *queries) == ends("spark_fair", *queries) == [210, 110]


@pytest.mark.parametrize(
    ("pools", "slots_of_b"),
    [
        ({"a": {}}, 2),
        ({"b": {"weight": 3}}, 3),
        ({"a": {"weight": 3}}, 1),
        ({"a": {"weight": 100}, "b": {"minShare": 3}}, 3),
        ({"a": {"minShare": 3}, "b": {"minShare": 9}}, 3),
    ],
)
def test_a_pool_file_sets_the_shares(tmp_path, pools, slots_of_b):
    """The four slots come one at a time, and b's six tasks then run in waves of its share."""
    app = application([(0, 0), (1, 1), (2, 2), (3, 3), (4, 4)])
    queries = query(app, 0, [10**5] * 9, pool="a"), query(app, 0, [1000] * 6, pool="b")
    assert ends("spark_pools", *queries, pool_file=pool_file(tmp_path, **pools))[1] // 1000 == 6 // slots_of_b


@pytest.mark.parametrize(
    ("fields", "pool", "shares"),
    [
        ({"mode": "FAIR", "default_pool_mode": "FAIR"}, "default", True),
        ({"mode": "FAIR", "default_pool_mode": "FIFO"}, "default", False),
        ({"mode": "FAIR", "default_pool_mode": "FAIR"}, "made on the fly", False),
        ({"mode": "FIFO", "default_pool_mode": "FAIR"}, "default", False),
    ],
)
def test_only_the_default_pool_shares_among_its_stages(fields, pool, shares):
    app = application(2, **fields)
    queries = query(app, 0, [100] * 6, pool=pool), query(app, 50, [100] * 2, pool=pool)
    assert ends("spark_pools", *queries) == ([400, 300] if shares else [300, 400])


def test_a_pool_file_that_does_not_declare_the_default_pool_makes_it_fifo(tmp_path):
    app = application(2, mode="FAIR", default_pool_mode="FAIR")
    queries = query(app, 0, [100] * 6), query(app, 50, [100] * 2)
    assert ends("spark_pools", *queries, pool_file=pool_file(tmp_path, other={})) == [300, 400]
    declared = pool_file(tmp_path, default={"schedulingMode": " fair "})
    assert ends("spark_pools", *queries, pool_file=declared) == [400, 300]


def test_a_note_names_the_pools_that_no_query_is_in(tmp_path, capsys):
    workload = workload_of(query(application(1), 0, [1], pool="etl"), query(application(1), 0, [1]))
    note_unused_pools(pool_file(tmp_path, etl={}, default={}), workload)
    assert not capsys.readouterr().err
    note_unused_pools(pool_file(tmp_path, ETL={}, default={}), workload)
    assert (
        "no query is in the pool 'ETL'. The queries are in the pools 'default', 'etl'"
        in capsys.readouterr().err
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pool_file_reads_as_editors_save_it(tmp_path, encoding):
    text = (
        '<allocations>\r\n<!-- é -->\r\n<pool name="é">\r\n<weight> 2 </weight></pool></allocations>\r\n\r\n'
    )
    (tmp_path / "pools.xml").write_bytes(text.encode(encoding))
    assert read_pool_file(tmp_path / "pools.xml") == {"é": Pool(weight=2)}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<pool name="a">', "not valid XML"),
        ("", "declares no pool"),
        ("<pool/>", "no name"),
        ('<pool name="a"/><pool name="a"/>', "two pools are named 'a'"),
        ('<pool name="a"><weight>1.5</weight></pool>', "pool 'a': weight must be a whole number"),
        ('<pool name="a"><weight>0</weight></pool>', "at least 1"),
        ('<pool name="a"><minshare>2</minshare></pool>', "Spark would ignore <minshare>"),
        ('<pool name="a"><schedulingMode>NONE</schedulingMode></pool>', "must be FIFO or FAIR"),
    ],
)
def test_a_bad_pool_file_is_refused_with_its_cause(tmp_path, body, cause):
    (tmp_path / "pools.xml").write_text(f"<allocations>{body}</allocations>")
    with pytest.raises(InputError, match=cause):
        read_pool_file(tmp_path / "pools.xml")


def test_the_driver_delays_stages_and_the_querys_end_without_holding_slots():
    app = application(1)
    first = query(
        app, 0, TaskSet([100], delay_ms=7), TaskSet([100], [30], after=[0], delay_ms=20), end_delay_ms=5
    )
    assert ends("spark_fifo", first, query(app, 10, [40])) == [262, 147]


def test_pauses_follow_each_other_on_any_number_of_slots():
    waiting = query(application(1), 0, TaskSet([100] * 3, [0, 10, 10]))
    assert [ends("spark_fifo", waiting, exec_cap=slots) for slots in (1, 3)] == [[320], [120]]


def test_a_wide_task_waits_for_room_and_narrow_ones_pass_it():
    app = application(4)
    queries = query(app, 0, [100]), query(app, 1, TaskSet([100] * 2, task_slots=4)), query(app, 2, [50] * 3)
    assert ends("spark_fifo", *queries) == [100, 300, 52]
    assert ends("spark_fifo", queries[1], exec_cap=2) == [201]


def test_other_workloads_pay_for_no_travel_and_no_cold_start():
    stages = [Stage(4, 100, first_task_ms=300, cold_task_ms=9000), Stage(1, 50, parents=[0])]
    settings = {"rules": "spark", "exec_cap": 2, "num_init_dags": 1, "num_stream_dags": 0}
    assert decima.simulate("fair", Workload([Job("job", stages)]), **settings).completion_ms.tolist() == [450]


def test_a_stage_with_a_sample_for_each_task_runs_each_once():
    workload = Workload([Job("job", [Stage(20, [1] * 19 + [900])], arrival_ms=0)])
    assert {decima.simulate("srpt", workload, rules="spark", episode=k).mean_jct_s for k in range(5)} == {0.9}


def test_sparks_modes_are_refused_where_they_mean_nothing():
    with pytest.raises(InputError, match=r"spark_fair.*needs --rules spark"):
        decima.simulate("spark_fair")
    with pytest.raises(InputError, match="exec_mems needs --rules decima"):
        decima.simulate("fair", rules="spark", exec_mems=[1, 0.5])
