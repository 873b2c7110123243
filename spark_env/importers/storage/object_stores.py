"""Files in S3, Google Cloud Storage, Azure, HDFS and whatever else fsspec can reach."""

import errno
import io
import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import fsspec

from spark_env.importers.storage.files import File
from spark_env.support.errors import InputError
from spark_env.support.urls import Url

_PACKAGES = {"s3": "s3fs", "gs": "gcsfs", "abfs": "adlfs", "hdfs": "pyarrow"}
_SAME_AS = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfss": "abfs", "az": "abfs"}
_BLOCK_BYTES = 4 * 2**20
"""The size of one request. Telling a file's format costs one block, and s3fs's own are 50 MB."""


def stored_files(url: Url) -> File | list[File]:
    """The file or folder at the URL, or those that match its *."""
    store, path = _connect(url)
    with _as_input_errors(url):
        if "*" not in path:
            return _StoredFile(url, store, store.info(path), str(url).rstrip("/"))
        fixed, shown = (pattern.partition("*")[0].rpartition("/")[0] for pattern in (path, str(url)))
        if not (matches := store.glob(path, detail=True)):
            raise FileNotFoundError
        return [
            _StoredFile(url, store, info, shown + name.removeprefix(fixed)) for name, info in matches.items()
        ]


def _connect(url: Url) -> tuple[Any, str]:
    scheme, host = _SAME_AS.get(url.scheme, url.scheme), url.host
    options: dict[str, str] = {}
    if scheme == "s3" and url.user_info:
        options["key"], options["secret"] = url.login
    elif scheme == "abfs" and url.query:
        options["sas_token"] = url.query
    elif scheme not in ("gs", "abfs") and url.user_info:
        host = f"{url.user_info.partition(':')[0]}@{host}"
        # In the URL, fsspec would split it at a / or #, and quote a piece in its error.
        if password := url.login[1]:
            options["password"] = password
    path = url.path.replace("%40", "@") if url.user_info else url.path
    with _as_input_errors(url):
        try:
            # A cached connection would remember folders as an earlier import saw them.
            return fsspec.url_to_fs(f"{scheme}://{host}{path}", skip_instance_cache=True, **options)
        except ImportError:
            if package := _PACKAGES.get(scheme):
                raise InputError(f"reading {url.scheme}:// needs {package}: pip install {package}") from None
            raise


@contextmanager
def _as_input_errors(url: Url) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(os.strerror(errno.ENOENT)) from None
    except Exception as error:  # Each back end has errors of its own, with no common base.
        raise InputError(url.scrubbed(str(error) or type(error).__name__)) from None


class _StoredFile(File):
    def __init__(self, url: Url, store: Any, info: dict[str, Any], shown: str) -> None:
        super().__init__(shown, _base_name(info))
        self._url, self._store, self._info = url, store, info

    def identity(self) -> Hashable:
        return self._store.protocol, self._url.host, self._info["name"].rstrip("/")

    def is_folder(self) -> bool:
        return self._info["type"] == "directory"

    def entries(self) -> list[File]:
        with _as_input_errors(self._url):
            listing = self._store.ls(self._info["name"], detail=True)
        return [
            _StoredFile(self._url, self._store, info, f"{self}/{_base_name(info)}")
            for info in listing
            if info["name"].rstrip("/") != self._info["name"].rstrip("/")  # A folder's own marker.
        ]

    def size(self) -> int:
        return self._info["size"] or 0

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _as_input_errors(self._url):
            content = self._store.open(self._info["name"], "rb", block_size=_BLOCK_BYTES)
        with content, io.BufferedReader(_Download(self._url, content)) as stream:
            yield stream


def _base_name(info: dict[str, Any]) -> str:
    return info["name"].rstrip("/").rpartition("/")[2]


class _Download(io.RawIOBase):
    """Catches the errors of a connection that fails in the middle of a file."""

    def __init__(self, url: Url, content: IO[bytes]) -> None:
        self._url, self._content = url, content

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _as_input_errors(self._url):
            self._content.seek(offset, whence)
            return self._content.tell()

    def readinto(self, buffer: Any) -> int:
        with _as_input_errors(self._url):
            data = self._content.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
