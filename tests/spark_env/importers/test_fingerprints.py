import pytest

from decima.studies.real_spark.predict import recorded
from spark_env.workload.fingerprints import PlanNode, plan_part
from spark_env.workload.fingerprints import fingerprint_of as fingerprint_of_nodes
from spark_env.workload.json_file import read_workload, workload_text
from tests.helpers import ROOT

FILTER = ("Filter", "Filter ((price#12L > 5) AND (city#13 = Oslo))", 1)
SCAN = ("Scan parquet sales_2024", "FileScan parquet [price#12L,city#13] Location: [s3://bucket/2024]", 0)


def fingerprint_of(plan):
    return fingerprint_of_nodes(PlanNode(*node) for node in plan)


def test_reads_by_path_differ_by_their_paths_but_not_by_their_dates():
    sales, next_day, returns = (
        fingerprint_of([("Scan parquet ", SCAN[1], 0, f"InMemoryFileIndex(1 paths)[s3://lake/{path}]")])
        for path in ("sales/2024-01-31", "sales/2024-02-01", "returns/2024-01-31")
    )
    assert sales == next_day != returns
    assert plan_part(sales) == plan_part(returns) == fingerprint_of([("Scan parquet ", SCAN[1], 0)])


def test_literals_ids_and_locations_do_not_count():
    again = [
        ("Filter", "Filter ((price#907L > 80) AND (city#908 = San Jose))", 1),
        ("Scan parquet sales_2025", "FileScan parquet [price#907L,city#908] Location: [s3://other]", 0),
    ]
    assert fingerprint_of(again) == fingerprint_of([FILTER, SCAN])


@pytest.mark.parametrize(
    "other",
    [
        [("Filter", "Filter (price#12L > 5)", 1), SCAN],
        [FILTER, ("Scan parquet returns", *SCAN[1:])],
        [("Project", *FILTER[1:]), SCAN],
        [FILTER, FILTER, SCAN],
    ],
)
def test_columns_tables_and_operators_do(other):
    assert fingerprint_of(other) != fingerprint_of([FILTER, SCAN])


def test_import_stores_one_for_each_query_and_queries_of_one_shape_share_it(tmp_path):
    workload = recorded(ROOT / "examples" / "shared_cluster.zstd")
    (tmp_path / "jobs.json").write_text("".join(workload_text(workload)))
    jobs = read_workload(tmp_path / "jobs.json").jobs
    assert {len(job.spark.fingerprint) for job in jobs} == {16}
    stage_counts = {(job.spark.fingerprint, len(job.stages)) for job in jobs}
    assert 5 < len(stage_counts) == len({job.spark.fingerprint for job in jobs}) < 10
