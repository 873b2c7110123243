"""Downloads the logs behind an http(s) address: a Spark history server's applications, or else one file."""

import json
import re
import sys
import tempfile
import time
import zipfile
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
_RETRY_PAUSES_S, _LONGEST_PAUSE_S = (1, 2, 4), 60
_FAILURES_OF_AN_OUTAGE = 3
"""After so many in a row nothing is retried, or a server that has gone would cost pauses for every log."""


class _Failed(InputError):
    """A request failed. `wait_s` is how long the server asks for, or None if another try cannot help."""

    def __init__(self, message: str, status: int | None = None, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.status, self.wait_s = status, wait_s


class _Downloader:
    """Saves answers as files. urllib3's Retry would miss a body that is cut off, and logs a query's token."""

    def __init__(self, session: requests.Session, scratch: Path) -> None:
        self._session, self._scratch = session, scratch
        self._failures_in_a_row = 0

    def download(self, url: Url) -> LocalFile:
        pauses_s = list(_RETRY_PAUSES_S) if self._failures_in_a_row < _FAILURES_OF_AN_OUTAGE else []
        while True:
            try:
                file = self._try_once(url)
            except _Failed as failure:
                if failure.wait_s is None or not pauses_s:
                    self._failures_in_a_row = 0 if failure.wait_s is None else self._failures_in_a_row + 1
                    raise
                time.sleep(max(pauses_s.pop(0), min(failure.wait_s, _LONGEST_PAUSE_S)))
            else:
                self._failures_in_a_row = 0
                return file

    def _try_once(self, url: Url) -> LocalFile:
        user, password = url.login
        earlier_error = sys.exception()
        try:
            with self._session.get(
                str(url),
                params=url.query,
                auth=(user.encode(), password.encode()) if url.user_info else None,  # type: ignore[arg-type]
                stream=True,
                timeout=(_CONNECT_S, _ANSWER_S),
            ) as response:
                _check_answer(url, response)
                with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as copy:
                    copy.writelines(response.iter_content(2**20))
                    copy.seek(0)
                    # An answer that states no length just ends where its connection is cut.
                    if copy.read(2) == b"PK" and not zipfile.is_zipfile(copy):
                        raise _Failed("the zip file that the server sent is cut short", wait_s=0)
        except InputError:
            raise
        except (requests.RequestException, ValueError) as error:
            raise _failed_request(error, earlier_error) from None
        return LocalFile(Path(copy.name), downloaded_from=str(url))


def _check_answer(url: Url, response: requests.Response) -> None:
    status, headers = response.status_code, response.headers
    if not response.ok:
        message = f"the server answered {status} {url.scrubbed(response.reason)}"
        if "negotiate" in headers.get("WWW-Authenticate", "").lower():
            message += " and asks for Kerberos, which is not supported; download the logs another way"
        asked_s = int(wait) if (wait := headers.get("Retry-After", "")).isdecimal() else 0
        raise _Failed(message, status, asked_s if status in (408, 429) or status >= 500 else None)
    if "html" in headers.get("Content-Type", ""):
        raise _Failed("a web page, such as a login, and neither a Spark history server nor a log", status)


def _failed_request(error: BaseException, earlier_error: BaseException | None) -> _Failed:
    """Word a failure by its first cause, as requests' own words quote the URL or a signed redirect."""
    is_broken = isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError)
    may_pass = is_broken and not isinstance(error, requests.Timeout | requests.exceptions.SSLError)
    while (cause := error.__cause__ or error.__context__) and cause is not earlier_error:
        error = cause
    cause_text = getattr(error, "strerror", None) or type(error).__name__
    return _Failed(f"the request failed ({cause_text})", wait_s=0 if may_pass else None)


def downloaded_files(url: Url, scratch: Path, findings: Findings) -> File | list[File]:
    """The one log that the URL names, or the several that it lists. Of those, any that fails is left out."""
    with requests.Session() as session:
        downloader = _Downloader(session, scratch)
        try:
            addresses = _log_addresses(downloader, url)
        except _Failed as failure:
            return _download_unlisted(downloader, url, failure)
        if len(addresses) == 1:
            return downloader.download(addresses[0])
        files: list[File] = []
        for address in tqdm(addresses, unit="log", leave=False, disable=None):
            try:
                files.append(downloader.download(address))
            except InputError as error:
                findings.left_out["could not be downloaded"].append(f"{address}: {error}")
        return files


def _download_unlisted(downloader: _Downloader, url: Url, listing: _Failed) -> File:
    """Take the URL for one file's, as a server of files refuses to list applications in any way it likes."""
    if listing.status is None:
        raise listing
    try:
        return downloader.download(url)
    except _Failed as failure:
        if listing.status in (200, 404, failure.status):
            raise
        # A history server's front page may be there while its list is not.
        also = "" if failure.status == 200 else f"; for the address itself, {failure}"
        raise InputError(f"asked for its applications, {listing}{also}") from None


def _log_addresses(downloader: _Downloader, url: Url) -> list[Url]:
    """The address of each attempt that the URL stands for, or the URL itself if the answer is no list."""
    parts = _ADDRESS.fullmatch(url.path)
    assert parts
    wanted, below = parts["application"], parts["below"]
    api = (parts["root"] if wanted else parts["whole"]) + _APPLICATIONS
    answer = downloader.download(replace(url, path=f"{api}/{wanted}" if wanted else api))
    try:
        listing = json.loads(answer.path.read_bytes())
        attempts = [
            (quote(application["id"]), quote(attempt.get("attemptId") or ""))
            for application in ([listing] if wanted else listing)
            for attempt in application["attempts"]
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        return [url]
    # What follows an application's id is an attempt, or a page such as jobs.
    if named := [(application, attempt) for application, attempt in attempts if attempt == below]:
        attempts = named
    elif below and below.isdecimal():
        known = ", ".join(sorted(attempt for _, attempt in attempts if attempt))
        raise InputError(f"no attempt {below}; the application has {known or 'no numbered ones'}")
    if not attempts:
        raise InputError("the history server lists no applications")
    return [replace(url, path="/".join([api, *filter(None, names), "logs"])) for names in attempts]
