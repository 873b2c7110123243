"""What a path that the user gave stands for: a place on this disk, in an object store or on a web server."""

import os
import re
from pathlib import Path
from urllib.request import url2pathname

from spark_env.importers.findings import Findings
from spark_env.importers.storage.files import File, LocalFile
from spark_env.support.errors import InputError, printable
from spark_env.support.urls import Url, parse_url


def location_of(path: str | Path) -> Path | Url:
    """The local path or the URL that the user means. Either one is safe to print."""
    if os.path.lexists(path):
        return Path(path)
    if re.match(r"\w+::.*://", str(path)):
        raise InputError(f"{printable(path)}: a chain of URLs; give the last one alone")
    if not (url := parse_url(str(path).strip())):
        # Logins are given here, so what looks like an e-mail address may be a token and a bare host.
        if (public := re.sub(r"^[^/]+@(?=[^/]+$)", "***@", printable(path))) != str(path):
            raise InputError(f"{public}: no such file, and not a URL such as https://host/path")
        return Path(path)
    if url.is_ambiguous:
        raise InputError(
            f"{url}: cannot tell the password from the host; "
            "write a password's / as %2F, and any @ but the one before the host as %40"
        )
    if not (url.host or url.path):
        raise InputError(f"{url}: names no host or bucket")
    if url.scheme == "file":
        if url.host not in ("", "localhost"):
            raise InputError(f"{url}: names a host; a path on this machine is written file:///path")
        return Path(url2pathname(url.path))
    return url


def files_at(location: Path | Url, scratch: Path, findings: Findings) -> File | list[File]:
    """The file or folder named, or all that a pattern or a server lists. Downloads go into `scratch`."""
    if isinstance(location, Path):
        return LocalFile(location)
    # The network libraries are slow to load, and most imports need none.
    if location.scheme in ("http", "https"):
        from spark_env.importers.storage.history_server import downloaded_files

        return downloaded_files(location, scratch, findings)
    from spark_env.importers.storage.object_stores import stored_files

    return stored_files(location)
