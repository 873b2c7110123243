"""Where shipped files are, and how files are written so that none is ever half there."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spark_env.support.errors import InputError, located

_PACKAGE = Path(__file__).parents[1]


def shipped_folder(name: str) -> Path:
    """A data folder such as `models`: inside the package when installed, beside it in a checkout."""
    installed = _PACKAGE / "shipped" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


def make_folder(path: Path) -> Path:
    with located(path):
        if path.exists() and not path.is_dir():
            raise InputError("is a file, where a folder is needed")
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()  # Better to fail now than after the work is done.
    return path


def refuse_unless_ours(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Call this before the work that ends in writing to `path`. We never write links."""
    if path.is_symlink() or (path.exists() and not is_ours(path)):
        raise InputError(
            f"{path}: would be overwritten, and is not as this version of Decima or an earlier one wrote it; "
            "move it, or write somewhere else"
        )


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with _errors_name(path):
            with partial.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        if partial.exists():
            partial.unlink()


def append(path: Path, content: bytes) -> None:
    with _errors_name(path), path.open("ab") as file:
        file.write(content)


@contextmanager
def _errors_name(path: Path) -> Iterator[None]:
    """A failed write does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_json(path: Path, document: Any) -> None:
    write_atomically(path, (json.dumps(document, indent=2, allow_nan=False) + "\n").encode())


def starts_with(path: Path, *beginnings: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(max(map(len, beginnings))).startswith(tuple(map(str.encode, beginnings)))
