"""A history server that fails: what may pass is tried again, and what does not is named."""

import base64
import io
import json
import socket
import struct
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from spark_env.importers.storage import history_server
from spark_env.support.errors import InputError
from tests.spark_env.importers.logs import imported, two_jobs

LIST = "/api/v1/applications"
LOG_OF_B = f"{LIST}/b/logs"
RESET = None


def zipped(*apps):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for app in apps:
            archive.writestr(app, two_jobs(app).content())
    return content.getvalue()


def answer(status=200, body=b"", **headers):
    return status, {name.replace("_", "-"): value for name, value in headers.items()}, body


def listing(apps):
    return answer(body=json.dumps([{"id": app, "attempts": [{}]} for app in apps]).encode())


class Scripted(BaseHTTPRequestHandler):
    """Gives a path's answers in turn, and its last one from then on."""

    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        answers = self.server.answers.get(self.path, [answer(404)])
        if (turn := answers.pop(0) if len(answers) > 1 else answers[0]) is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        status, headers, body = turn
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.url, server.logins, server.pauses_s = f"http://127.0.0.1:{server.server_port}", [], []
        server.answers = {f"{LIST}/{app}/logs": [answer(body=zipped(app))] for app in "ab"}
        server.answers |= {LIST: [listing("ab")], "/": [answer(body=b"<html>", Content_Type="text/html")]}
        monkeypatch.setattr(history_server, "time", SimpleNamespace(sleep=server.pauses_s.append))
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("path", [LIST, LOG_OF_B])
@pytest.mark.parametrize(
    "failure",
    [
        *map(answer, (429, 500, 503)),
        RESET,
        answer(body=b"[", Content_Length=9),
        answer(body=zipped("b")[:99]),
    ],
    ids=["429", "500", "503", "reset", "cut", "cut with no length"],
)
def test_a_passing_failure_is_tried_again(server, path, failure):
    server.answers[path][:0] = [failure] * 3
    findings = imported(server.url)
    assert (len(findings.jobs), findings.left_out, server.pauses_s) == (4, {}, [1, 2, 4])


def test_the_server_may_ask_for_a_longer_pause(server):
    server.answers[LIST][:0] = [answer(429, Retry_After=wait) for wait in ("30", "86400", "soon")]
    assert (len(imported(server.url).jobs), server.pauses_s) == (4, [30, 60, 4])


@pytest.mark.parametrize(
    ("failure", "words", "pauses_s"),
    [
        (answer(body=zipped()), "a zip file with no files in it", []),
        (answer(), "empty", []),
        (answer(403, b"<html>", Content_Type="text/html"), "the server answered 403 Forbidden", []),
        (answer(503), "the server answered 503 Service Unavailable", [1, 2, 4]),
    ],
)
def test_an_application_that_is_not_given_is_listed(server, failure, words, pauses_s):
    server.answers[LOG_OF_B] = [failure]
    findings = imported(server.url)
    [(reason, [name])] = findings.left_out.items()
    assert words in f"{reason} {name}" and name.startswith(server.url + LOG_OF_B)
    assert (len(findings.jobs), server.pauses_s) == (2, pauses_s)


def test_every_application_is_listed_when_none_is_given(server):
    server.answers |= {LIST: [listing("bc")], LOG_OF_B: [answer(body=zipped())]}
    assert list(imported(server.url).left_out) == [
        "could not be downloaded",
        "a zip file with no files in it",
    ]


def test_an_outage_is_not_waited_out_for_every_application(server):
    server.answers |= {LIST: [listing("cdefga")]} | {f"{LIST}/{app}/logs": [answer(502)] for app in "cdefg"}
    findings = imported(server.url)
    assert (len(findings.jobs), len(findings.left_out["could not be downloaded"])) == (2, 5)
    assert server.pauses_s == [1, 2, 4] * 3


@pytest.mark.parametrize("path", ["", LIST])
@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (answer(503), "503 Service Unavailable"),
        (answer(403), "403 Forbidden"),
        (answer(401, WWW_Authenticate="Negotiate"), "401 Unauthorized and asks for Kerberos"),
    ],
)
def test_a_list_that_is_refused_is_no_login_page(server, path, failure, words):
    server.answers[LIST] = [failure]
    with pytest.raises(InputError, match=f"the server answered {words}"):
        imported(server.url + path)


def test_single_sign_on_is_a_login_page(server):
    server.answers[LIST] = [answer(302, Location="/")]
    with pytest.raises(InputError, match="a web page, such as a login"):
        imported(server.url)


def test_a_file_is_read_from_a_server_that_forbids_all_else(server):
    server.answers |= {"/log": [answer(body=zipped("a"))], f"/log{LIST}": [answer(403)]}
    assert len(imported(f"{server.url}/log").jobs) == 2


def test_a_login_may_be_in_netrc(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password s3cr3t")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    imported(server.url)
    assert server.logins == [f"Basic {base64.b64encode(b'me:s3cr3t').decode()}"] * 3
