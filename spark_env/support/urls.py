"""Splits a URL from its credentials, so that messages can name it without them."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

# One slash is enough: Hadoop writes file:/path, and pathlib folds two slashes into one.
_SCHEME = r"([A-Za-z][A-Za-z0-9+]+)://?"
_HOST_AND_PORT = re.compile(r"(\[[^\]]*\]|[^:]*)(:\d*)?")
_AZURE_CONTAINER = re.compile(r"[a-z0-9$-]+@[\w-]+\.(dfs|blob)\.[\w.-]+")
_HIDDEN = "***"


@dataclass(frozen=True)
class Url:
    """Prints as scheme://host/path."""

    scheme: str
    host: str
    path: str
    user_info: str = field(default="", repr=False)
    query: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{self.scheme}://{_HIDDEN if self.is_ambiguous else self.host + self.path}"

    @property
    def is_ambiguous(self) -> bool:
        """Whether what looks like a port may be a password, or the start of one."""
        has_at_after_port = ":" in self.host and "@" in self.path and self.scheme != "hdfs"
        return has_at_after_port or not _HOST_AND_PORT.fullmatch(self.host)

    @property
    def login(self) -> tuple[str, str]:
        user, _, password = self.user_info.partition(":")
        return unquote(user), unquote(password)

    def scrubbed(self, message: object) -> str:
        """A library's message about this URL, without the credentials in any spelling."""
        values = [pair.rpartition("=")[2] for pair in self.query.split("&")]
        # A query's short values are page numbers and switches, which also occur as ordinary words.
        secrets = {self.query, *self.user_info.split(":", 1), *(each for each in values if len(each) > 5)}
        spellings = {
            form for each in secrets for form in (each, unquote(each), quote(unquote(each), safe=""))
        }
        text = without_credentials(str(message))
        for secret in sorted(filter(None, spellings), key=len, reverse=True):
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", _HIDDEN, text)
        return text


def parse_url(text: str) -> Url | None:
    """Unlike urllib, this copes with the bare slashes that are pasted in with a secret key."""
    if not (match := re.match(_SCHEME, text)):
        return None
    scheme, rest, user_info = match[1].lower(), text[match.end() :], ""
    if scheme in ("file", "hdfs") and not match[0].endswith("//"):
        rest = f"/{rest}"
    authority = re.split("[/?#]", rest)[0]
    host = authority.rpartition("@")[2]
    is_host = ":" not in host or (_HOST_AND_PORT.fullmatch(host) and not scheme.startswith("s3"))
    if not is_host and "@" in rest[len(authority) :]:
        end = rest.index("@", len(authority))
        authority = rest[:end] + re.split("[/?#]", rest[end:])[0]
    path, _, query = rest[len(authority) :].partition("#")[0].partition("?")
    if not _AZURE_CONTAINER.fullmatch(authority):
        user_info, _, authority = authority.rpartition("@")
    return Url(scheme, authority, path, user_info, query)


def without_credentials(text: str) -> str:
    """The text, with no user info or query in its URLs."""

    def cleaned(match: re.Match[str]) -> str:
        return str(parse_url(match[0])) if re.search("[@?]", match[0]) else match[0]

    return re.sub(rf"(?<![A-Za-z0-9+]){_SCHEME}(?:(?!::\w+:/)\S)*[^\s:.;,'\")]", cleaned, text)
