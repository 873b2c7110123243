import numpy as np
import pytest

from spark_env.scenario.arrivals import draw_arrivals, offered_load, read_arrivals
from spark_env.simulator.arrivals import Arrivals
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Job, Stage, Workload

WORKLOAD = Workload([Job("a", [Stage(10, 1000)]), Job("b, c", [Stage(30, 1000)])])


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    return {
        number: [column.tolist() for column in arrivals[:2]]
        for number, arrivals in read_arrivals(tmp_path / "a.csv", WORKLOAD).items()
    }


def test_episodes_keep_their_numbers_and_ties_their_order(tmp_path):
    text = 'episode,arrival_ms,job\n7,5,"b, c"\n7,5,a\n2,9,a\n7,0,a\n'
    assert read(tmp_path, text) == {2: [[9], [0]], 7: [[0, 5, 5], [0, 1, 0]]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'arrival_ms,job\n0,a\n1500,"b, c"',
        "Job;Note;ARRIVAL_MS\r\nb, c;x;1500.0\r\n;;\r\na;;0\r\n",
        "Nightly runs\n\n arrival_ms \t job \n 0\t a \n1.5e3\tb, c\n\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == {0: [[0, 1500], [0, 1]]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,a\n5,z", "line 3: unknown job 'z'"),
        ("-1,a", "line 2: arrival_ms must be a whole number from 0"),
        ("nan,a", "line 2: arrival_ms must be a plain number"),
        ("1e999,a", "line 2: arrival_ms must be a whole number"),
        ("2.5,a", "not 2.5"),
        ("1.500,a", "thousands or decimals"),
        ("1,500,a", "line 2: 3 cells in a table of 2"),
        ("1.70000E+12,a", r"line 2: arrival_ms 1\.70000E\+12 has lost its last digits.*format the column"),
        ('"1,70000E+12",a', "has lost its last digits"),
        ("1.70000000001e12,a", "has lost its last digits"),
        ("1e11,a", "has lost its last digits"),
        ('0,a\n5,"a\n9,a\n', "line 3: a quotation mark is never closed"),
        ("0,a\n15", "line 3: 1 cells"),
        ("", "no arrivals"),
    ],
)
def test_bad_rows_are_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=rf"a\.csv: .*{message}"):
        read(tmp_path, f"arrival_ms,job\n{rows}")


def test_exponents_that_lose_nothing_are_read(tmp_path):
    text = "arrival_ms;job\n9.9e10;a\n1700000000000;a\n1.700000000001E+12;a\n1,700000000002000000e+12;a"
    assert read(tmp_path, text)[0][0] == [99 * 10**9, *range(17 * 10**11, 17 * 10**11 + 3)]


def test_either_unicode_spelling_finds_a_job():
    whole, in_parts = "caf\u00e9", "cafe\u0301"
    one, other, both = (
        Workload([Job(name, [Stage(1, 1)]) for name in names])
        for names in (["a", whole], ["a", in_parts], [whole, in_parts])
    )
    assert [one.index(in_parts), other.index(whole), both.index(whole), both.index(in_parts)] == [1, 1, 0, 1]
    with pytest.raises(InputError, match="spell it as one of them"):
        Workload([Job(name * 2, [Stage(1, 1)]) for name in (whole, in_parts)]).index(whole + in_parts)


def test_a_missing_header_is_named(tmp_path):
    with pytest.raises(InputError, match="no header line with the columns arrival_ms, job"):
        read(tmp_path, "0,a\n")


def test_a_batch_then_a_poisson_stream():
    time_ms, jobs, _ = draw_arrivals(2, 3, 20_000, 500, np.random.default_rng(0))
    gaps = np.diff(time_ms[2:])
    assert time_ms[:3].tolist() == [0, 0, 0]
    assert [gaps.mean(), gaps.std(), 1000 * jobs.mean()] == pytest.approx([500] * 3, rel=0.03)


def test_offered_load_counts_the_stream_alone():
    assert (
        offered_load(WORKLOAD, [Arrivals(np.array([0, 0, 5000, 20_000]), np.array([1, 1, 0, 1]))], 4) == 0.5
    )
    assert offered_load(WORKLOAD, [Arrivals(np.array([0, 0]), np.array([1, 1]))], 4) is None


def test_bursts_keep_the_load():
    time_ms, *_ = draw_arrivals(1, 0, 50_000, 5000, np.random.default_rng(0), burst_size=4)
    assert (len(time_ms) / len(set(time_ms)), time_ms[-1] / 50_000) == pytest.approx((4, 5000), rel=0.04)
