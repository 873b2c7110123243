"""A file is imported once, however it is named, and what holds nothing is listed."""

import gzip
import json
import zipfile

import fsspec
import pytest

from spark_env.support.errors import InputError
from tests.spark_env.importers.logs import imported, outline, two_jobs
from tests.spark_env.importers.test_alibaba_download import TASKS
from tests.spark_env.importers.test_parts_and_copies import ALL_JOBS, PARTS, names, written
from tests.spark_env.importers.test_wfformat import workflow

REPEATED = "named more than once, and read once"
WORKFLOW = json.dumps(workflow()).encode()
NAMELESS_LOG = b"".join(two_jobs().content().splitlines(keepends=True)[1:])


@pytest.mark.parametrize("content", [WORKFLOW, TASKS, NAMELESS_LOG], ids=["workflow", "Alibaba", "Spark"])
@pytest.mark.parametrize("name", ["run", "all.zip/run"])
def test_overlapping_paths_links_and_repeats(tmp_path, monkeypatch, content, name):
    monkeypatch.chdir(written(tmp_path, {f"a/b/{name}": content}))
    file = tmp_path / "a" / "b" / name.removesuffix("/run")
    once = outline(imported(file))
    (tmp_path / "a" / "link").symlink_to(file)
    (tmp_path / "a" / "b" / "twin").hardlink_to(file)
    (tmp_path / "a" / "b" / "up").symlink_to(tmp_path / "a")
    findings = imported(file, file, "a", "a/b/../b", file.as_uri())
    assert (outline(findings), list(findings.left_out)) == (once, [REPEATED])


def test_overlapping_urls():
    fsspec.filesystem("memory").pipe("/repeats/log", NAMELESS_LOG)
    findings = imported("memory://repeats/", "memory://repeats/log", "memory://repeats/l*")
    assert (len(findings.jobs), list(findings.left_out)) == (2, [REPEATED])


def test_a_link_does_not_take_the_place_of_a_part(tmp_path):
    written(tmp_path, {f"events_{number}_app": part for number, part in enumerate(PARTS, 1)})
    (tmp_path / "current").symlink_to("events_3_app")
    findings = imported(tmp_path)
    assert (names(findings), findings.left_out) == (ALL_JOBS, {REPEATED: [str(tmp_path / "current")]})


def test_parts_stay_together_however_their_folder_is_spelt(tmp_path, monkeypatch):
    files = {"eventlog-2024-01-01--10-00": PARTS[0], "eventlog": PARTS[1] + PARTS[2]}
    monkeypatch.chdir(written(tmp_path, files))
    assert names(imported("eventlog", tmp_path)) == ALL_JOBS


def test_a_packed_copy_of_a_workflow_is_left_out(tmp_path):
    written(tmp_path, {"run.json": WORKFLOW, "z.zip/run.json": WORKFLOW, "other.json": WORKFLOW})
    (tmp_path / "run.json.gz").write_bytes(gzip.compress(WORKFLOW))
    findings = imported(tmp_path)
    assert names(findings) == ["other", "run"]
    assert len(findings.left_out["another copy of a workflow"]) == 2


def test_a_numbered_name_is_not_given_twice(tmp_path):
    written(tmp_path, {"a/run": WORKFLOW, "b/run": WORKFLOW + b" ", "b/run (2)": WORKFLOW})
    assert names(imported(tmp_path)) == ["run", "run (2)", "run (2) (2)"]


def test_what_holds_nothing_is_listed(tmp_path):
    written(tmp_path, {"log": PARTS[0], "eventlog_v2_b/appstatus_b": b""})
    zipfile.ZipFile(tmp_path / "c.zip", "w").close()
    assert imported(tmp_path).left_out == {
        "a zip file with no files in it": [str(tmp_path / "c.zip")],
        "an empty folder": [str(tmp_path / "eventlog_v2_b")],
    }


def test_two_applications_in_one_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 12: a second application starts here"):
        imported(written(tmp_path, {"both": two_jobs("a").content() + two_jobs("b").content()}))
