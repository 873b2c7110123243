"""Downloads the logs behind an http(s) address: a Spark history server's applications, or else one file."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import requests
from tqdm import tqdm

from spark_env.importers.findings import Findings
from spark_env.importers.storage.files import File, LocalFile
from spark_env.support.errors import InputError
from spark_env.support.urls import Url

_APPLICATIONS = "/api/v1/applications"
# A proxy may put the server below any path.
_ADDRESS = re.compile(
    rf"(?P<root>.*)(/history|{_APPLICATIONS})/(?P<application>(?!api/)[^/]+)(/(?P<below>[^/]+))?(/.*)?"
    rf"|(?P<whole>.*?)(/api/v1|{_APPLICATIONS}|/index\.html)?/?",
    re.DOTALL,
)
_CONNECT_S = 20
_ANSWER_S = 600
"""The server replays an application's whole log before it sends the first byte."""


def downloaded_files(url: Url, scratch: Path, findings: Findings) -> list[File]:
    with requests.Session() as session:
        addresses = _log_addresses(session, url)
        if addresses is None or len(addresses) == 1:
            return [_download(session, addresses[0] if addresses else url, scratch)]
        files = []
        for address in tqdm(addresses, unit="log", leave=False, disable=None):
            try:
                files.append(_download(session, address, scratch))
            except InputError as error:
                findings.left_out["could not be downloaded"].append(f"{address}: {error}")
        return files


def _log_addresses(session: requests.Session, url: Url) -> list[Url] | None:
    """One for each attempt that the URL stands for. None if no history server knows it."""
    parts = _ADDRESS.fullmatch(url.path)
    assert parts
    application, below = parts["application"], parts["below"]
    api = (parts["root"] if application else parts["whole"]) + _APPLICATIONS
    with _get(session, replace(url, path=f"{api}/{application}" if application else api)) as response:
        if not (response.ok and "json" in response.headers.get("Content-Type", "")):
            return None
        try:
            attempts = [
                (quote(each["id"]), quote(attempt.get("attemptId") or ""))
                for each in ([response.json()] if application else response.json())
                for attempt in each["attempts"]
            ]
        except (AttributeError, KeyError, TypeError, ValueError):
            return None
    # What follows an application's id is an attempt, or a page such as jobs.
    if named := [each for each in attempts if each[1] == below]:
        attempts = named
    elif below and below.isdecimal():
        known = ", ".join(sorted(attempt for _, attempt in attempts if attempt))
        raise InputError(f"no attempt {below}; the application has {known or 'no numbered ones'}")
    if not attempts:
        raise InputError("the history server lists no applications")
    return [replace(url, path="/".join([api, *filter(None, each), "logs"])) for each in attempts]


def _download(session: requests.Session, url: Url, scratch: Path) -> File:
    with _get(session, url) as response:
        if not response.ok:
            raise InputError(url.scrubbed(f"the server answered {response.status_code} {response.reason}"))
        if "html" in response.headers.get("Content-Type", ""):
            raise InputError("a web page, such as a login, and neither a Spark history server nor a log")
        with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as copy:
            copy.writelines(response.iter_content(2**20))
    return LocalFile(Path(copy.name), downloaded_from=str(url))


@contextmanager
def _get(session: requests.Session, url: Url) -> Iterator[requests.Response]:
    user, password = url.login
    try:
        with session.get(
            f"{url.scheme}://{url.host}{url.path}",
            params=url.query,
            auth=(user.encode(), password.encode()) if url.user_info else None,  # type: ignore[arg-type]
            stream=True,
            timeout=(_CONNECT_S, _ANSWER_S),
        ) as response:
            yield response
    except InputError:
        raise
    except (requests.RequestException, ValueError) as error:
        raise InputError(f"the request failed ({_first_cause(error)})") from None


def _first_cause(error: BaseException) -> str:
    """Only the system's own words are passed on: those of requests quote the URL, or a signed redirect."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or type(error).__name__
