"""Whatever a file holds, its reader gives a result or an InputError. Any other exception fails the test."""

import contextlib
import gzip
import json
import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings

from decima.evaluation.results.results_file import read_results_file
from decima.evaluation.results.schedules import read_results
from decima.policy.checkpoint import load_checkpoint
from decima.support.arrays import read_arrays, write_arrays
from decima.training.runs.metrics import read_metrics
from decima.training.runs.recipes import read_model
from spark_env.scenario.arrivals import read_arrivals
from spark_env.support.errors import InputError
from spark_env.workload.jobs import Workload
from spark_env.workload.json_file import read_workload, workload_text
from tests.helpers import ROOT
from tests.spark_env.importers.logs import Log, imported, two_jobs
from tests.spark_env.importers.test_alibaba import ROWS, saved
from tests.spark_env.workload.test_trace_folder import SCAN, write_folder
from tests.strategies import damaged_bytes, damaged_json, damaged_values


def damaged_lines(content):
    lines = damaged_values([json.loads(line) for line in content.splitlines()]).filter(
        lambda document: isinstance(document, list)
    )
    return lines.map(
        lambda documents: "".join(f"{json.dumps(line)}\n" for line in documents).encode()
    ) | damaged_bytes(content)


def read_import(path):
    findings = imported(path, keep_names=True)
    return "".join(workload_text(Workload(findings.jobs, cluster=findings.cluster)))


READERS = {
    "every_key.json": (damaged_json, read_workload),
    "arrivals.csv": (
        damaged_bytes,
        lambda path: read_arrivals(path, read_workload(path.parent / "every_key.json")),
    ),
    "model.toml": (damaged_bytes, lambda path: read_model(str(path))),
    "plain.npz": (damaged_bytes, load_checkpoint),
    "run/metrics.jsonl": (damaged_lines, lambda path: read_metrics(path.parent)),
    "result/results.json": (damaged_json, lambda path: read_results(path.parent)),
    "result/jobs.csv": (damaged_bytes, lambda path: read_results(path.parent)),
    "result/spans.npz": (damaged_bytes, lambda path: read_results(path.parent)),
    "capacity/results.json": (damaged_json, lambda path: read_results_file(path.parent)),
    "spark.log": (damaged_lines, read_import),
    "spark.gz": (damaged_bytes, read_import),
    "spark.zip": (damaged_bytes, read_import),
    "batch_task.csv": (damaged_bytes, read_import),
    "traces/2g/adj_mat_1.npy": (damaged_bytes, lambda path: read_import(path.parent.parent)),
    "traces/2g/task_duration_1.npy": (damaged_bytes, lambda path: read_import(path.parent.parent)),
}


@pytest.fixture
def sound_files(tmp_path):
    shutil.copytree(ROOT / "tests" / "release" / "v0_1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "spark.gz").write_bytes(gzip.compress(two_jobs().content(), mtime=0))
    with zipfile.ZipFile(tmp_path / "spark.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("log"), two_jobs().content(), zipfile.ZIP_DEFLATED)
    saved(tmp_path / "batch_task.csv", ROWS)
    (tmp_path / "traces").mkdir()
    write_folder(tmp_path / "traces", {0: SCAN, 1: SCAN})
    return tmp_path


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file(sound_files, name):
    (damaged, read), path = READERS[name], sound_files / name
    assert read(path)

    @settings(max_examples=30)
    @given(damaged(path.read_bytes()))
    def reads_or_refuses(content):
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            read(path)

    reads_or_refuses()


def test_damage_that_is_too_rare_to_be_drawn(sound_files):
    content = (path := sound_files / "spark.zip").read_bytes()
    listing = content.index(b"PK\x01\x02")
    bad_name = content[:6] + b"\0\x08" + content[8:30] + b"\xff" + content[31:]
    path.write_bytes(bad_name)
    assert not imported(path).jobs
    path.write_bytes(content[: listing + 6] + b"\xff" + content[listing + 7 :])
    with pytest.raises(InputError, match="a zip file that is damaged"):
        imported(path)
    assert len(imported(saved(sound_files / "long.csv", [[f"M{'9' * 5000}", *ROWS[0][1:]]])).jobs) == 1
    with pytest.raises(InputError, match="line 2: Total Cores must be"):
        imported(Log(cores=-1).write(sound_files / "log"))
    log = two_jobs()
    log.events[-1]["Completion Time"] = "soon"
    with pytest.raises(InputError, match="not an event as Spark writes them"):
        imported(log.write(sound_files / "log"))


def test_a_checkpoint_with_damaged_metadata(sound_files):
    arrays = read_arrays(path := sound_files / "plain.npz")
    assert load_checkpoint(path)

    @settings(max_examples=30)
    @given(damaged_values(json.loads(arrays["metadata"].item())))
    def reads_or_refuses(metadata):
        write_arrays(path, arrays | {"metadata": np.array(json.dumps(metadata))})
        with contextlib.suppress(InputError):
            load_checkpoint(path)

    reads_or_refuses()


@pytest.mark.parametrize("reward", ['"x"', "null", "9" * 400, "[" * 100_000], ids=lambda text: text[:4])
def test_a_metric_that_cannot_be_drawn_is_refused(tmp_path, reward):
    line = f'{{"iteration": 1, "phase": "rl", "entropy": 1, "wall_s": 0, "reward": {reward}}}\n'
    (tmp_path / "metrics.jsonl").write_text(line)
    with pytest.raises(InputError, match=r"metrics\.jsonl: line 1: .*reward"):
        read_metrics(tmp_path)
