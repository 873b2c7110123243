"""Alibaba's trace comes as six tables, of which one is read."""

import io
import tarfile

import pytest

from tests.spark_env.importers.logs import imported

INSTANCE = b"ins_1,M1,j_1,1,Terminated,101,110,m_1,1,1,80,95,0.1,0.2\n"
TASKS = b"M1,2,j_1,1,Terminated,100,110,100,0.3\nR2_1,1,j_1,1,Terminated,100,115,100,0.3\n"
TABLES = {
    "batch_instance": INSTANCE,
    "batch_task": TASKS,
    "container_meta": b"c_1,m_1,0,app_1,started,400,400,1.56\n",
    "container_usage": b"c_1,m_1,10,5,60,1.2,0,3,0.1,0.1,2\n",
    "machine_meta": b"m_1,0,219,17,96,100,USING\n",
    "machine_usage": b"m_1,10,41,92,,,43.04,33.08,5\n",
}
THE_JOB = [("j_1", 25_000)]
REASON = "another table of Alibaba's trace than batch_task.csv"


def tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def jobs(findings):
    return [(job.name, job.work_ms) for job in findings.jobs]


@pytest.mark.parametrize("forms", [["csv"], ["tar"], ["csv", "tar"]], ids="+".join)
def test_the_other_tables_are_left_out(tmp_path, forms):
    for name, content in TABLES.items():
        if "csv" in forms:
            (tmp_path / f"{name}.csv").write_bytes(content)
        if "tar" in forms:
            tar(tmp_path / f"{name}.tar.gz", {f"{name}.csv": content})
    for findings in (imported(tmp_path), imported(*tmp_path.iterdir())):
        assert jobs(findings) == THE_JOB
        assert {reason: len(names) for reason, names in findings.left_out.items()} == {REASON: 5 * len(forms)}


@pytest.mark.parametrize("header", [b"", b"instance_name,task_name,job_name,task_type,status,start_time\n"])
def test_the_instances_are_known_under_any_name(tmp_path, header):
    (tmp_path / "a").write_bytes(header + INSTANCE)
    (tmp_path / "b").write_bytes(TASKS)
    findings = imported(tmp_path)
    assert (jobs(findings), findings.left_out) == (THE_JOB, {REASON: [str(tmp_path / "a")]})


def test_all_tables_in_one_archive(tmp_path):
    members = {"trace/._batch_task.csv": b"\0\5"} | {
        f"trace/{name}.csv": table for name, table in TABLES.items()
    }
    assert jobs(imported(tar(tmp_path / "trace.tar.gz", members))) == THE_JOB
