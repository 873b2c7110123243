"""Logs behind a web address: on Spark's own history server, and on a plain server that wants a login."""

import base64
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest
import requests
import zstandard

from tests.spark_env.importers.logs import imported, outline, two_jobs

RECORDED = Path(__file__).parent / "recorded" / "adaptive.zstd"
RUNS = ["plain", "retried-1", "retried-2", "rolled"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def lines_as(app, attempt=None):
    """The recorded log, as that of another application."""
    events = list(map(json.loads, zstandard.decompress(RECORDED.read_bytes()).splitlines()))
    for event in events:
        if event["Event"] == "SparkListenerApplicationStart":
            event |= {"App ID": app} | ({"App Attempt ID": attempt} if attempt else {})
        elif event["Event"] == "SparkListenerEnvironmentUpdate":
            event |= {"JVM Information": {}, "System Properties": {}, "Classpath Entries": {}}
    # The server looks for the start event by its exact first bytes.
    return [json.dumps(event, separators=(",", ":")).encode() + b"\n" for event in events]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder, rolled = tmp_path_factory.mktemp("spark-events"), lines_as("rolled")
    (folder / "eventlog_v2_rolled").mkdir()
    for name, lines in {
        "plain": lines_as("plain"),
        "retried_1": lines_as("retried", "1"),
        "retried_2.inprogress": lines_as("retried", "2"),
        "eventlog_v2_rolled/appstatus_rolled": [],
        "eventlog_v2_rolled/events_1_rolled.zstd": rolled[:20],
        "eventlog_v2_rolled/events_2_rolled.zstd": rolled[20:],
    }.items():
        (folder / name).write_bytes(
            (zstandard.compress if name.endswith(".zstd") else bytes)(b"".join(lines))
        )
    return folder


@pytest.fixture(scope="module")
def history_server(logs, tmp_path_factory):
    if not (shutil.which("java") and (pyspark := find_spec("pyspark"))):
        pytest.skip("Spark's history server needs Java and the spark extra")
    home, port, folder = Path(pyspark.origin).parent, free_port(), tmp_path_factory.mktemp("history-server")
    settings = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HISTORY_OPTS": f"-Dspark.history.fs.logDirectory={logs.as_uri()} "
        f"-Dspark.history.ui.port={port} -XX:TieredStopAtLevel=1",
    }
    command = [home / "bin" / "spark-class", "org.apache.spark.deploy.history.HistoryServer"]
    with (folder / "output").open("w") as output:
        server = subprocess.Popen(
            command, env=os.environ | settings, cwd=folder, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 90
        while listed_attempts(port) < len(RUNS):
            printed = (folder / "output").read_text()
            assert server.poll() is None and " ERROR " not in printed and time.monotonic() < deadline, printed
            time.sleep(0.2)
        yield f"127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def listed_attempts(port):
    with suppress(requests.RequestException):
        listing = requests.get(f"http://127.0.0.1:{port}/api/v1/applications", timeout=60).json()
        return sum(len(application["attempts"]) for application in listing)
    return 0


def test_the_server_gives_what_its_folder_holds(history_server, logs):
    assert outline(imported(f"http://{history_server}")) == outline(imported(logs))


@pytest.mark.parametrize(
    ("path", "runs"),
    [
        ("/?page=1&showIncomplete=false", RUNS),
        ("/api/v1", RUNS),
        ("/api/v1/applications/", RUNS),
        ("/api/v1/applications?status=running", ["retried-1", "retried-2"]),
        ("/history/plain/stages/stage/?id=1&attempt=0", ["plain"]),
        ("/history/retried", ["retried-1", "retried-2"]),
        ("/history/retried/2/jobs/", ["retried-2"]),
        ("/api/v1/applications/rolled", ["rolled"]),
        ("/api/v1/applications/retried/logs", ["retried-1", "retried-2"]),
        ("/api/v1/applications/retried/1/logs?token=s3cr3t", ["retried-1"]),
    ],
)
def test_every_kind_of_address(history_server, run_import, path, runs):
    jobs, _ = run_import(f"http://me:s3cr3t@{history_server}{path}")
    assert [name.partition("-query")[0] for name in jobs] == runs


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/history/unknown/jobs/", "the server answered 404 Not Found"),
        ("/history/retried/3/jobs/", "no attempt 3; the application has 1, 2"),
        ("/api/v1/applications?minDate=2999-01-01", "the history server lists no applications"),
    ],
)
def test_what_the_server_does_not_have(history_server, run_import, path, message):
    _, printed = run_import(f"http://me:s3cr3t@{history_server}{path}")
    assert printed == f"error: http://{history_server}{path.partition('?')[0]}: {message}\n"


class Gateway(BaseHTTPRequestHandler):
    """Serves those who log in or sign their query. It has a history server's answers below /spark."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        login = f"Basic {base64.b64encode(b'me:a/s3cr3t').decode()}"
        listing = json.dumps([{"id": app, "attempts": [{}]} for app in ("a", "gone")]).encode()
        log = two_jobs("a").content()
        status, headers, body = {
            "/spark/api/v1/applications": (200, {"Content-Type": "application/json"}, listing),
            "/spark/api/v1/applications/a/logs": (200, {}, log),
            "/history/a": (200, {}, log),
            "/login": (200, {"Content-Type": "text/html"}, b"<html>"),
            "/cut": (200, {"Content-Length": len(log) + 1}, log),
            "/moved": (302, {"Location": f"http://127.0.0.1:{free_port()}/log?sig=s3cr3t"}, b""),
        }.get(path, (404, {}, b""))
        is_allowed = self.headers["Authorization"] == login or query == "sig=a%2Fs3cr3t%3D"
        self.send_response(status if is_allowed else 401)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def gateway():
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    "url", ["http://me:a%2Fs3cr3t@{}", "http://me:a/s3cr3t@{}", "http://{}?sig=a%2Fs3cr3t%3D"]
)
def test_credentials_reach_the_server_and_nothing_else(gateway, run_import, url):
    assert run_import(url.format(f"{gateway}/history/a"))[0] == ["a-job-0", "a-job-1"]
    jobs, printed = run_import(url.format(f"{gateway}/spark"))
    assert jobs == ["a-job-0", "a-job-1"]
    assert f"http://{gateway}/spark/api/v1/applications/gone/logs: the server answered 404" in printed


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("me:s3cr3t@{}/spark", "the server answered 401 Unauthorized"),
        ("me:a/s3cr3t@{}/login", "a web page, such as a login"),
        ("me:a/s3cr3t@{}/cut", "the request failed (IncompleteRead)"),
        ("me:a/s3cr3t@{}/moved", "the request failed (Connection refused)"),
    ],
)
def test_a_failure_is_named(gateway, run_import, monkeypatch, url, message):
    monkeypatch.setattr("spark_env.importers.storage.history_server._RETRY_PAUSES_S", [0])
    jobs, printed = run_import(f"http://{url.format(gateway)}")
    assert jobs is None
    assert message in printed
