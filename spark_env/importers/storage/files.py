"""Files and folders that read alike, whether they are on this disk, in a zip file or elsewhere."""

import os
import re
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from spark_env.support.errors import InputError

_CLUTTER = re.compile(r"(\.|appstatus_|__MACOSX).*|.*_\$folder\$", re.DOTALL)
_OTHER_ALIBABA_TABLE = re.compile(r"(batch_instance|(container|machine)_(meta|usage))\.(csv|tar|tgz|zip)\b")


def is_clutter(name: str) -> bool:
    """Whether this is a hidden file, or a marker that Spark, macOS or Hadoop leaves beside the data."""
    return bool(_CLUTTER.fullmatch(name))


def is_other_alibaba_table(name: str) -> bool:
    """Whether this is one of the tables that come with batch_task.csv, and are too large to look into."""
    return bool(_OTHER_ALIBABA_TABLE.match(name))


class File(ABC):
    """A file or a folder. It prints as the user knows it, and without credentials."""

    zip_ratio = 1.0
    """How much a zip file has already expanded the bytes that `open` gives."""

    def __init__(self, shown: str, name: str) -> None:
        self._shown, self.name = shown, name
        self.folder = shown.removesuffix(name)

    def __repr__(self) -> str:
        return self._shown

    def identity(self) -> Hashable:
        """A value that is equal for all the paths and links that lead to this file."""
        return self

    def is_folder(self) -> bool:
        return False

    def is_link(self) -> bool:
        return False

    def entries(self) -> list["File"]:
        return []

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def open(self) -> AbstractContextManager[IO[bytes]]: ...


class LocalFile(File):
    def __init__(self, path: Path, downloaded_from: str | None = None) -> None:
        super().__init__(
            downloaded_from or str(path), downloaded_from.rpartition("/")[2] if downloaded_from else path.name
        )
        self.path = path
        if not downloaded_from:
            self.folder = os.path.realpath(path.parent)

    def identity(self) -> Hashable:
        status = self.path.stat()
        # Some network file systems number no files.
        return (status.st_dev, status.st_ino) if status.st_ino else self.path.resolve()

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def is_link(self) -> bool:
        return self.path.is_symlink()

    def entries(self) -> list[File]:
        return [LocalFile(path) for path in self.path.iterdir()]

    def size(self) -> int:
        return self.path.stat().st_size

    def open(self) -> IO[bytes]:
        return self.path.open("rb")


class ZipMember(File):
    """A file in a zip file. That is open only while this is, as there may be too many to keep open."""

    def __init__(self, container: File, index: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
        super().__init__(f"{container}/{member.filename}", member.filename.rpartition("/")[2])
        self._container, self._index, self._member = container, index, member
        self.zip_ratio = max(1, member.file_size) / max(1, member.compress_size)

    def size(self) -> int:
        return self._member.file_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._container.open() as self._index.fp, self._index.open(self._member) as content:
            yield content


def zip_members(container: File) -> list[File]:
    """The files in all the folders of a zip file."""
    if isinstance(container, ZipMember):
        raise InputError("a zip file inside a zip file; unpack the outer one first")
    with container.open() as raw:
        try:
            index = zipfile.ZipFile(raw)
        except InputError:
            raise
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise InputError("a zip file that is damaged or cut short") from None
    members: list[File] = [
        ZipMember(container, index, member)
        for member in index.infolist()
        if not member.filename.endswith("/")
        and not any(is_clutter(name) for name in member.filename.split("/") if name.strip("."))
    ]
    if not members:
        raise InputError("a zip file with no files in it")
    return members
