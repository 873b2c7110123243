import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT

SMALL = "--test_schemes fair --tpch_num 1 --num_exp 2 --num_stream_dags 2 --canvs_visualization 0"


def run_unread(command, folder, *, errors_too):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        return subprocess.run(
            [sys.executable, "-m", "decima", *command.split()],
            stdout=pipe,
            stderr=pipe if errors_too else subprocess.PIPE,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
        )


def test_an_evaluation_outlives_its_reader(tmp_path):
    done = run_unread(f"evaluate {SMALL}", tmp_path, errors_too=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert {path.name for path in tmp_path.glob("results/[!.]*")} == {
        "results.json",
        "jobs.csv",
        "jct_cdf.png",
    }


@pytest.mark.parametrize(
    ("command", "status"),
    [("--help", 0), ("--version", 0), ("train --help", 0), ("nothing", 2), ("plot --x", 2)],
)
def test_the_exit_status_is_the_commands_own(tmp_path, command, status):
    assert run_unread(command, tmp_path, errors_too=True).returncode == status
