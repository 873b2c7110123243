import gzip
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_env.cluster.settings import Cluster
from spark_env.support.errors import InputError
from tests.spark_env.importers.logs import imported

STANDARD = "2 3\n0 5 2 7 1 4\n2 6 1 0 0 9\n"
TAILLARD = """Nb of jobs, Nb of Machines, Time seed, Machine seed, Upper bound, Lower bound
  2  3  840612802  398197754  17  16
Times
  5  7  4
  6  0  9
Machines
  1  3  2
  3  2  1
"""
ROUTES = [[(0, 5), (2, 7), (1, 4)], [(2, 6), (1, 0), (0, 9)]]


def read(folder, content):
    (path := folder / "shop.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return imported(path)


def routes_in(findings):
    """Each stage's seconds, after the one class that it fits."""
    classes = Cluster(**findings.cluster).classes

    def operation(stage):
        [machine] = [n for n, (_, cpu, mem) in enumerate(classes) if stage.cpu <= cpu and stage.memory <= mem]
        return machine, stage.nominal_task_ms / 1000

    return [list(map(operation, job.stages)) for job in findings.jobs]


@pytest.mark.parametrize(
    "content",
    [
        STANDARD,
        f"#++++\n# instance 1 2\n{STANDARD.strip()}  # 3 4",
        f" instance abz5\n +++++\n1988\n Adams 2x3 instance (Table 1, instance 5)\n\n{STANDARD}+++\nEOF",
        STANDARD.replace(" ", "\t").replace("\n", "\r\n").encode("utf-16"),
        STANDARD.replace(" ", ";").replace("2;3\n", "2;3;;;;\n").encode("utf-8-sig"),
        gzip.compress(STANDARD.encode(), mtime=0),
        "2 3\n1 5 3 7 2 4\n3 6 2 0 1 9",
        TAILLARD,
        "2 3\n5 7 4\n6 0 9\n1 3 2\n3 2 1",
    ],
)
def test_every_way_to_write_an_instance_gives_the_same_shop(tmp_path, content):
    findings = read(tmp_path, content)
    assert routes_in(findings) == ROUTES
    for job in findings.jobs:
        assert (job.arrival_ms, [stage.parents for stage in job.stages]) == (0, [(), (0,), (1,)])


def test_a_job_that_ends_in_two_minus_ones_may_skip_machines_or_return_to_them(tmp_path):
    findings = read(tmp_path, "2 4\n1 5 -1 -1\n0 1 2 2 0 3 -1 -1")
    assert routes_in(findings) == [[(1, 5)], [(0, 1), (2, 2), (0, 3)]]


def test_jobs_keep_the_order_of_their_lines(tmp_path):
    findings = read(tmp_path, "12 1\n" + "".join(f"0 {seconds}\n" for seconds in range(12)))
    assert routes_in(findings) == [[(0, seconds)] for seconds in range(12)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 3", "line 1 announces a job shop of 2 jobs, with one line for each, .* come to 0"),
        (STANDARD + "0 1 1 1 2 1", "2 jobs, .* come to 3"),
        (TAILLARD.partition("Machines\n")[0], "a line of times and one of machines for each, .* come to 2"),
        (STANDARD[:-4], "line 3: expected 3 pairs of a machine and a duration, found 4 numbers"),
        ("1 2 1.5\n2 1 1 5 2 1 3 2 4", "line 2: .* flexible shops are not read"),
        ("1 2\n0 5 1 -1 -1", "line 2: expected pairs"),
        (TAILLARD.replace("6  0  9", "6  0"), "line 5: expected 3 numbers, one for each machine, found 2"),
        (STANDARD.replace("2 7", "3 7"), "line 2: a machine must be a whole number from 0 to 2, not 3"),
        (TAILLARD.replace("3  2  1", "4  2  1"), "line 8: a machine must be .* from 1 to 3, not 4"),
        (STANDARD.replace("9", "9O"), "line 3: a duration must be a plain number.*9O"),
        (STANDARD.replace("9", "-9"), "line 3: a duration must be a whole number from 0 to 1,000,000"),
        (STANDARD.replace("9", "9.500"), "line 3: a duration '9.500' may have thousands or decimals"),
        ("1 33\n" + "0 1 " * 33, "line 1: a job shop's number of machines must be .* 1 to 32, not 33"),
        (STANDARD * 2, "line 4: a second job-shop instance begins"),
        (TAILLARD * 2, "line 10: a second job-shop instance begins"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"shop\.txt: .*{message}"):
        read(tmp_path, content)


def test_two_instances_are_not_merged(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(STANDARD)
    with pytest.raises(InputError, match=r"a, b: .* import one at a time"):
        imported(tmp_path)


def test_stray_numbers_beside_a_spark_log_are_left_out(tmp_path):
    shutil.copy(Path(__file__).parent / "cases" / "one_straggler", tmp_path)
    (tmp_path / "stdout").write_text("3 4\n5 6\n")
    findings = imported(tmp_path)
    assert findings.jobs[0].spark
    assert [str(tmp_path / "stdout")] in findings.left_out.values()


@given(st.sampled_from([STANDARD, TAILLARD]), st.integers(0, 150), st.integers(0, 9), st.text("0139 -.e#x\n"))
def test_a_damaged_file_is_read_or_refused(tmp_path, text, start, length, inserted):
    start %= len(text)
    try:
        findings = read(tmp_path, text[:start] + inserted + text[start + length :])
    except InputError as error:
        assert "shop.txt" in str(error)
    else:
        assert all(routes_in(findings))
