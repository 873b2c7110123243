"""Logs behind a URL, on an S3 server of the tests' own."""

import logging
import sys
import zipfile
from pathlib import Path

import fsspec
import pytest

from spark_env.support.errors import InputError
from spark_env.support.urls import parse_url, without_credentials
from tests.spark_env.importers.logs import TWO_JOBS, imported, outline, two_jobs

A, B, C = ([f"{app}-job-0", f"{app}-job-1"] for app in "abc")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    s3fs = pytest.importorskip("s3fs", reason="needs s3fs, from the dev extra")
    moto = pytest.importorskip("moto.server", reason="needs moto's S3 server, from the dev extra")
    server, folder = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False), tmp_path_factory.mktemp("s3")
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logging.getLogger("werkzeug"), "disabled", True)
        for name in ("AWS_PROFILE", "AWS_ENDPOINT_URL_S3"):
            patch.delenv(name, raising=False)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(folder / "none"),
        }.items():
            patch.setenv(name, value)
        with zipfile.ZipFile(folder / "c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("c", two_jobs("c").content())
        store, lines = s3fs.S3FileSystem(skip_instance_cache=True), two_jobs("b").content().splitlines(True)
        store.mkdir("bucket")
        store.call_s3("put_object", Bucket="bucket", Key="logs/")
        for name, content in {
            "logs/app-a": two_jobs("a").content(),
            "logs/eventlog_v2_b/appstatus_b": b"",
            "logs/eventlog_v2_b/events_1_b": b"".join(lines[:5]),
            "logs/eventlog_v2_b/events_2_b": b"".join(lines[5:]),
            "logs/me@example.com/c.zip": (folder / "c.zip").read_bytes(),
            "logs/notes.txt": b"hello",
            "large": two_jobs().content().replace(b"\n", b" " * 2**20 + b"\n"),
        }.items():
            store.pipe(f"bucket/{name}", content)
        yield store
    server.stop()


@pytest.mark.parametrize(
    ("url", "jobs"),
    [
        ("s3://bucket/logs/app-a", A),
        ("s3a://bucket/logs/eventlog_v2_b/", B),
        ("s3://bucket/logs/me@example.com/c.zip", C),
        ("s3://bucket/logs/*/events_*", B),
        ("s3://bucket", ["a-job-0", "a-job-1", "app-job-0", "app-job-1", *B, *C]),
        ("s3://bucket/logs/app-a?X-Amz-Signature=s3cr3t", A),
    ],
)
def test_files_folders_and_patterns(s3, run_import, url, jobs):
    assert run_import(url)[0] == jobs


def test_a_log_of_several_blocks_is_the_same_as_on_disk(s3):
    assert outline(imported("s3://bucket/large")) == outline(imported(Path("s3://bucket/large"))) == TWO_JOBS


def test_a_second_import_sees_new_files(s3):
    s3.mkdir("growing")
    for count, app in enumerate("ab", 1):
        s3.pipe(f"growing/{app}", two_jobs(app).content())
        assert len(imported("s3://growing").jobs) == 2 * count


@pytest.mark.parametrize("secret", ["1/s3cr3t+b", "a%2Fs3cr3t"])
def test_credentials_in_the_url_are_used_and_never_shown(s3, run_import, monkeypatch, secret):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "none")
    assert "s3://bucket/logs: Unable to locate credentials" in run_import("s3://bucket/logs")[1]
    jobs, printed = run_import(f"s3://key:{secret}@bucket/logs")
    assert jobs == A + B + C
    assert "workflow nor a job-shop instance): s3://bucket/logs/notes.txt\n" in printed
    for place in ("bucket/nothing", "no-bucket/logs", "bucket/nothing*"):
        assert f"s3://{place}: No such file or directory" in run_import(f"s3://key:{secret}@{place}")[1]


def test_a_connection_that_fails_in_a_file_is_named_without_the_secret(s3, monkeypatch):
    def fail(*_):
        raise RuntimeError("a/s3cr3t and a%2Fs3cr3t were refused at https://host/log?Signature=xyz")

    monkeypatch.setattr("s3fs.core.S3File._fetch_range", fail)
    with pytest.raises(InputError) as refusal:
        imported("s3://key:a/s3cr3t@bucket/logs/app-a")
    assert str(refusal.value) == "s3://bucket/logs/app-a: *** and *** were refused at https://host/log"


@pytest.mark.parametrize(
    ("scheme", "package"),
    [("s3a", "s3fs"), ("gs", "gcsfs"), ("abfs", "adlfs"), ("abfss", "adlfs"), ("hdfs", "pyarrow")],
)
def test_a_missing_back_end_is_named(run_import, monkeypatch, scheme, package):
    for module in (package, f"{package}.fs"):
        monkeypatch.setitem(sys.modules, module, None)
    loaded = {}  # fsspec remembers the back ends that it has imported.
    for name in ("registry", "_registry"):
        monkeypatch.setattr(sys.modules["fsspec.registry"], name, loaded)
    _, printed = run_import(f"{scheme}://me:s3cr3t@127.0.0.1/logs?sig=s3cr3t")
    assert (
        printed
        == f"error: {scheme}://127.0.0.1/logs: reading {scheme}:// needs {package}: pip install {package}\n"
    )


def test_any_other_file_system_of_fsspec(run_import):
    fsspec.filesystem("memory").pipe("/spark-events/a", two_jobs("a").content())
    assert run_import("memory://spark-events")[0] == A


def test_a_file_url_is_a_local_path(tmp_path, run_import):
    log = two_jobs("a").write(tmp_path / "my log")
    assert run_import(log.as_uri())[0] == run_import(f"file:{log}")[0] == A
    assert "is one of the inputs" in run_import(log.as_uri(), "--output", str(log))[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("s4://me:s3cr3t@bucket/log", "s4://bucket/log: Protocol not known: s4"),
        ("s4://me:s3cr3t", "s4://***: cannot tell the password from the host"),
        ("s4://me:12/s3cr3t@bucket", "s4://***: cannot tell the password from the host"),
        ("s4://", "names no host or bucket"),
        ("file://host/log", "a path on this machine is written file:///path"),
        ("simplecache::s4://me:s3cr3t@bucket/log", "***@bucket/log: a chain of URLs"),
        ("log --output s4://me:s3cr3t@bucket/jobs.json", "output takes no password or token"),
        ("log --output s4://bucket/jobs.json", "--output must be a file on this machine"),
        ("log --max_jobs 1 s4://me:s3cr3t@bucket/log", "unrecognized arguments: s4://bucket/log"),
        (f"log --keep_names s4://me:s3cr3t{'x' * 90}@bucket/log", "'s4://bucket/log'"),
    ],
    ids=range(10),
)
def test_a_mistake_is_named_without_the_secret(run_import, arguments, message):
    assert message in run_import(*arguments.split())[1]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://token@host/a?sig=x@y#z", "https://host/a"),
        ("https://me:p@ss@host/a", "https://host/a"),
        ("https://me:a/b?c#d@host/a?sig=x", "https://host/a"),
        ("https://me:12/34@host/a", "https://***"),
        ("https://me:p@ss:w/d@host/a", "https://host/a"),
        ("hdfs://namenode:8020/user/me@example.com", "hdfs://namenode:8020/user/me@example.com"),
        ("http://me:x@[::1]:18080/a", "http://[::1]:18080/a"),
        ("s3:/key:secret@bucket/a", "s3://bucket/a"),
        ("abfss://logs@account.dfs.core.windows.net/a?sig=x", "abfss://logs@account.dfs.core.windows.net/a"),
    ],
)
def test_how_a_url_is_shown(url, shown):
    assert str(parse_url(url)) == shown
    assert without_credentials(f"cannot read '{url}': sorry") == f"cannot read '{shown}': sorry"


def test_a_message_without_credentials_is_unchanged():
    message = "no answer from tcp://127.0.0.1:port. Is tcp://[::1]:8786, or C:/me@home, right?"
    assert without_credentials(message) == message
