import csv
import gzip
import io
import tarfile

import numpy as np
import pytest

from spark_env.support.errors import InputError
from tests.spark_env.importers.logs import imported, outline
from tests.spark_env.importers.test_streams import lz4, snappy, zstd

HEADER = [
    "task_name",
    "instance_num",
    "job_name",
    "task_type",
    "status",
    "start_time",
    "end_time",
    "plan_cpu",
    "plan_mem",
]
ROWS = [
    ["M1", 10, "j_1", 1, "Terminated", 100, 130, 100, 0.3],
    ["M2_Stg8", 4, "j_1", 1, "Terminated", 100, 100, 50, -1],
    ["R3_1_2", 1500, "j_1", 1, "Terminated", 101, 150, 200, 0.59],
    ["task_xyz=", 2, "j_2", 1, "Terminated", 400, 405, "", ""],
]
JOBS = [
    ("j_1", 0, [((), [], [], [30_000]), ((), [], [], [500]), ((0, 1), [], [], [20_000])]),
    ("j_2", 300_000, [((), [], [], [5000])]),
]


def saved(path, rows, encoding="utf-8", pack=bytes, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    path.write_bytes(pack(text.getvalue().encode(encoding)))
    return path


def test_seconds_that_a_spreadsheet_rounded_are_refused(tmp_path):
    row = ["M1", "1.5E+03", "j_1", 1, "Terminated", "1.700000001E+09", "1.700000003E+09", 100, 0.3]
    assert imported(saved(tmp_path / "batch_task.csv", [row])).jobs[0].work_ms == 1500 * 2000
    row[6] = "1.70000E+09"
    with pytest.raises(InputError, match=r"line 1: end_time 1\.70000E\+09 has lost its last digits"):
        imported(saved(tmp_path / "batch_task.csv", [row]))


def test_stages_get_their_parents_times_and_requests(tmp_path):
    findings = imported(saved(tmp_path / "batch_task.csv", ROWS))
    assert outline(findings) == JOBS
    assert [(stage.tasks, stage.cpu, stage.memory) for stage in findings.jobs[0].stages] == [
        (10, 1, 0.3),
        (4, 0.5, None),
        (1500, 2, 0.59),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_however_it_was_saved(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows = [[f"{cell}.0" if isinstance(cell, int) and seed % 2 else cell for cell in row] for row in ROWS]
    rows = [
        [f" {cell} " if random.random() < 0.2 else cell for cell in rows[index]]
        for index in random.permutation(4)
    ]
    if seed % 3:
        order = random.permutation(10)
        table = [
            [*(name.upper() if seed % 5 else name for name in HEADER), "note"],
            *([*row, "x"] for row in rows),
        ]
        rows = [["My export"], [], *([row[column] for column in order] for row in table)]
    rows.insert(-1, [])
    path = saved(
        tmp_path / "table",
        rows,
        random.choice(["utf-8", "utf-8-sig", "utf-16"]),
        random.choice([bytes, gzip.compress]),
        delimiter=str(random.choice([",", ";", "\t"])),
        lineterminator=str(random.choice(["\n", "\r\n"])),
        quoting=int(random.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])),
    )
    findings = imported(path)
    assert (outline(findings), findings.jobs[0].stages[2].tasks) == (JOBS, 1500)


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        (4, "Failed", "a stage did not terminate"),
        (1, "", "a stage has no instance count"),
        (5, 0, "a stage starts or ends outside the trace"),
        (6, 99, "a stage ends before it starts"),
        (0, "M1_3", "its stages form a cycle"),
        (0, "M1_9", "a stage waits for one that is not in the file"),
    ],
)
def test_a_job_with_a_bad_row_is_left_out_and_named(tmp_path, column, value, reason):
    rows = [[*ROWS[0][:column], value, *ROWS[0][column + 1 :]], *ROWS[1:]]
    findings = imported(saved(tmp_path / "table", rows))
    assert ([job.name for job in findings.jobs], findings.left_out) == (["j_2"], {reason: ["j_1"]})


def test_the_cut_end_of_a_long_name_is_no_parent(tmp_path):
    name = ("R3" + "_1" * 30)[:48] + "_3"
    assert imported(saved(tmp_path / "table", [ROWS[0], [name, *ROWS[2][1:]]])).jobs[0].stages[1].parents == (
        0,
    )


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"window": (101, 500)}, ["j_2"]),
        ({"window": (0, 100)}, ["j_1"]),
        ({"min_stages": 2}, ["j_1"]),
        ({"max_stages": 2}, ["j_2"]),
        ({"max_jobs": 1}, ["j_1"]),
        ({"max_work": 10}, ["j_2"]),
        ({"max_cpu": 1}, ["j_2"]),
        ({"max_memory": 0.5}, ["j_2"]),
    ],
)
def test_filters(tmp_path, filters, names):
    jobs = imported(saved(tmp_path / "table", ROWS), **filters).jobs
    assert [(job.name, len(job.stages)) for job in jobs] == [
        (name, 3 if name == "j_1" else 1) for name in names
    ]


def test_an_ambiguous_number_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: instance_num '1,500' may have thousands"):
        imported(saved(tmp_path / "table", [ROWS[0], ["M2", "1,500", *ROWS[0][2:]]]))


@pytest.mark.parametrize("codec", [gzip.compress, zstd, lz4, snappy])
def test_a_packed_table_that_is_cut_short_is_refused(tmp_path, codec):
    content = saved(tmp_path / "table", ROWS * 3).read_bytes()
    in_last_cell = content.rindex(b"0.59") + 3
    before, after = codec(content[:in_last_cell]), codec(content[in_last_cell:])
    (tmp_path / "table").write_bytes(before + after)
    assert outline(imported(tmp_path / "table")) == JOBS
    for kept in range(2, len(after)):
        if (codec, kept) != (snappy, 16):  # A header with no block is a whole stream.
            (tmp_path / "table").write_bytes(before + after[:kept])
            with pytest.raises(InputError, match="cut short"):
                imported(tmp_path / "table")


def test_the_table_may_be_the_one_file_of_a_tar(tmp_path):
    with tarfile.open(tmp_path / "batch_task.tar.gz", "w:gz") as archive:
        archive.add(saved(tmp_path / "batch_task.csv", ROWS), "batch_task.csv")
    assert outline(imported(tmp_path / "batch_task.tar.gz")) == JOBS
