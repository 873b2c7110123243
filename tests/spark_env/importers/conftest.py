"""Runs the import command as a user with something to hide."""

from pathlib import Path

import pytest

from decima.cli import main
from spark_env.workload.json_file import read_workload


@pytest.fixture
def run_import(tmp_path, monkeypatch, capfd, caplog):
    """Gives the jobs' names, or None after a refusal, and what was printed. "s3cr3t" must be nowhere."""
    (folder := tmp_path / "output").mkdir()
    monkeypatch.chdir(folder)

    def run(*arguments):
        status = main(["import", "--output", "jobs.json", "--overwrite", "--list_left_out", "1", *arguments])
        printed = "".join(capfd.readouterr())
        files = [f"{path} {path.is_file() and path.read_text()}" for path in folder.rglob("*")]
        assert "s3cr3t" not in "".join([printed, caplog.text, *files])
        assert status in (0, 2)
        return None if status else sorted(job.name for job in read_workload(Path("jobs.json")).jobs), printed

    return run
