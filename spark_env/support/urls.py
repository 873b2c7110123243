"""Splits a URL from its credentials, so that messages can name it without them, however it was mistyped."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

_HIDDEN = "***"
# One slash is enough: Hadoop writes file:/path, and pathlib folds two slashes into one.
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://?")
_HOST_AND_PORT = re.compile(r"(\[[^\]@]*\]|[^:@]*)(:\d+)?")
_AZURE_CONTAINER = re.compile(r"[a-z0-9$-]+@[\w-]+\.(dfs|blob)\.[\w.-]+")
_NAME_NODE = re.compile(r"[\w.-]+:\d{4,5}")
_QUERY = re.compile(r"[?#][\w.%-]+=")
_TOKEN_AND_HOST = re.compile(r"(https?/)?[^/]+@([a-z][\w.-]*|[\d.]{7,}|\[[\da-f:]+\])(/|:\d|\?)", re.I)
"""A login with no colon. What follows the host tells it from an e-mail address, or a name such as run@v2."""
_SURELY_A_PATH = re.compile(r"~/|/[^/:]+/|([\w.-]+/)+[\w.-]*\d\d:\d\d\b")
"""From the home folder, from the root, or a folder and then a time of day."""
_VALUE = re.compile(r"""(?<= (['"])).+?(?=\1(?:[:.;,)]?\s|$))|[^\s'"(]\S*[^\s:.;,'")]""")
"""What stands in quotes, or else a word without the punctuation around it."""


@dataclass(frozen=True)
class Url:
    """A URL that prints as scheme://host/path."""

    scheme: str
    host: str = _HIDDEN
    path: str = ""
    user_info: str = field(default="", repr=False)
    query: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}{self.path}"

    @property
    def is_ambiguous(self) -> bool:
        """Whether the password could not be told from the host, so that only the scheme was kept."""
        return self.host == _HIDDEN

    @property
    def login(self) -> tuple[str, str]:
        user, _, password = self.user_info.partition(":")
        return unquote(user), unquote(password)

    def scrubbed(self, message: object) -> str:
        """A library's message about this URL, without the credentials in any spelling."""
        values = [pair.rpartition("=")[2] for pair in self.query.split("&")]
        # A query's short values are page numbers and switches, which also occur as ordinary words.
        secrets = {self.query, *self.user_info.split(":", 1), *(value for value in values if len(value) > 5)}
        spellings = {
            form for secret in secrets for form in (secret, unquote(secret), quote(unquote(secret), safe=""))
        }
        text = str(message)
        for spelling in sorted(filter(None, spellings), key=len, reverse=True):
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])", _HIDDEN, text)
        return without_credentials(text)


def parse_url(text: str) -> Url | None:
    """The URL, if the text starts with a scheme. Unlike urllib's, its password may hold a bare / ? # or @."""
    if not (match := _SCHEME.match(text)):
        return None
    scheme, rest = match[1].lower(), text[match.end() :]
    if scheme in ("file", "hdfs") and not match[0].endswith("//"):
        rest = f"/{rest}"
    starts = _possible_starts_of_host(scheme, rest)
    if len(starts) != 1 or _QUERY.search(rest[: starts[0]]):
        return Url(scheme)
    user_info, rest = rest[: starts[0]].removesuffix("@"), rest[starts[0] :]
    host = _authority(rest)
    if "@" in (tail := rest.removeprefix(host)) and _may_end_password(scheme, host, tail):
        return Url(scheme)
    path, _, query = tail.partition("#")[0].partition("?")
    return Url(scheme, host, path, user_info, query)


def _possible_starts_of_host(scheme: str, rest: str) -> list[int]:
    first = _authority(rest)
    if _AZURE_CONTAINER.fullmatch(first) or (scheme == "hdfs" and _NAME_NODE.fullmatch(first)):
        return [0]  # A container and a name node have no password.
    # Only a password, which follows a colon, can reach beyond the first slash.
    reach = rest if ":" in first else first
    starts = [at.end() for at in re.finditer("@", reach)]
    if not (scheme.startswith("s3") and ":" in first):  # A bucket has no port.
        starts.append(0)
    return [start for start in starts if _HOST_AND_PORT.fullmatch(_authority(rest[start:]))]


def _authority(text: str) -> str:
    return re.split("[/?#]", text, maxsplit=1)[0]


def _may_end_password(scheme: str, host: str, tail: str) -> bool:
    """Whether an @ after the host may end a password: after a mistyped scheme, or in one such as /a/b."""
    if scheme in ("file", "hdfs") and not host:
        return public_part(tail) != tail
    if re.match(r"[^?]*:.*@", tail, re.DOTALL) and (scheme.startswith("http") or "//" in tail):
        return True
    import fsspec  # It is slow to load, and seldom needed.

    return not host or scheme not in ("s3n", "abfss", *fsspec.available_protocols())


def public_part(text: str) -> str:
    """One whole value without its login and query. A value that has neither comes back as it is."""
    if not re.search("[@?#]", text):
        return text
    if url := parse_url(text):
        return str(url) if url.user_info or url.query or url.is_ambiguous else _QUERY.split(text)[0]
    if _is_local(text):
        return text
    login, _, place = text.rpartition("@")
    if ":" in login or "//" in login or _TOKEN_AND_HOST.match(text):
        mistyped_scheme = "".join(re.findall(r"^[^:@]*/", login))
        # Once a query has begun, the @ may be a token's.
        text = mistyped_scheme + _HIDDEN + ("" if _QUERY.search(login) else f"@{place}")
    return _QUERY.split(text)[0]


def _is_local(text: str) -> bool:
    """Whether this is a path on this machine, and no URL with a mistyped or missing scheme."""
    path = re.sub(r"^[\w.-]+=", "", text)  # As in label=path.
    if os.path.lexists(path) or re.match(r"[A-Z]:[/\\]", path):
        return True
    return ":/" not in path and (os.path.lexists(path.partition("/")[0]) or bool(_SURELY_A_PATH.match(path)))


def without_credentials(message: str) -> str:
    """Running text without the credentials of its URLs. One that holds a space must stand in quotes."""
    return _VALUE.sub(lambda value: public_part(value[0]), message)
