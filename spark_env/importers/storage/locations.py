"""What a path that the user gave stands for: a place on this disk, in an object store or on a web server."""

import os
from pathlib import Path
from urllib.request import url2pathname

from spark_env.importers.findings import Findings
from spark_env.importers.storage.files import File, LocalFile
from spark_env.support.errors import InputError
from spark_env.support.urls import Url, parse_url, without_credentials


def location_of(path: str | Path) -> Path | Url:
    """Either one is safe to print."""
    if os.path.lexists(path):
        return Path(path)
    if "::" in str(path) and "://" in str(path).partition("::")[2]:
        raise InputError(f"{without_credentials(str(path))}: a chain of URLs; give the last one alone")
    url = parse_url(str(path).strip())
    if url and url.is_ambiguous:
        raise InputError(
            f"{url}: cannot tell the password from the host; expected user:password@host:port/path, "
            "with a password's / written as %2F and a path's @ as %40"
        )
    if url and not (url.host or url.path):
        raise InputError(f"{url}: names no host or bucket")
    if url and url.scheme == "file":
        if url.host not in ("", "localhost"):
            raise InputError(f"{url}: names a host; a path on this machine is written file:///path")
        return Path(url2pathname(url.path))
    return url or Path(path)


def files_at(location: Path | Url, scratch: Path, findings: Findings) -> list[File]:
    """What must be downloaded to be read goes into `scratch`."""
    if isinstance(location, Path):
        return [LocalFile(location)]
    # The network libraries are slow to load, and most imports need none.
    if location.scheme in ("http", "https"):
        from spark_env.importers.storage.history_server import downloaded_files

        return downloaded_files(location, scratch, findings)
    from spark_env.importers.storage.object_stores import stored_files

    return stored_files(location)
