"""Where shipped and cached files are, and how one is written so that it is never half there."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from decima.support.locks import locked
from spark_env.support.errors import InputError, located, refuse_credentials

Content = bytes | Iterable[bytes]

_PACKAGE = Path(__file__).parents[1]


def shipped_folder(name: str) -> Path:
    """A data folder such as `models`: inside the package when installed, beside it in a checkout."""
    installed = _PACKAGE / "shipped" / name
    return installed if installed.is_dir() else _PACKAGE.parent / name


def make_folder(path: Path) -> Path:
    refuse_credentials("a folder's name", path)
    with located(path):
        if path.exists() and not path.is_dir():
            raise InputError("is a file, where a folder is needed")
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()  # Better to fail now than after the work is done.
    return path


def write_atomically(path: Path, content: Content) -> None:
    """Replace a file in one step. Writers take turns, and each clears away what a killed one left."""
    partial = path.with_name(f".{path.name}.partial")
    with _naming_in_errors(path), locked(path.with_name(f".{path.name}.writing")):
        try:
            with partial.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def append(path: Path, content: bytes) -> None:
    with _naming_in_errors(path), path.open("ab") as file:
        file.write(content)


@contextmanager
def _naming_in_errors(path: Path) -> Iterator[None]:
    """Put the path in any OSError, as a failed write does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def json_bytes(document: Any) -> bytes:
    return (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()


def write_json(path: Path, document: Any) -> None:
    write_atomically(path, json_bytes(document))


def cached(name: str, recipe: bytes, content: Callable[[], bytes]) -> Path:
    """The file that was made from this recipe. `content` is called only if there is none yet."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    path = home / "decima" / f"{hashlib.sha256(recipe).hexdigest()[:16]}-{name}"
    if not path.is_file():
        with locked(make_folder(path.parent) / f".{path.name}.lock"):
            if not path.is_file():
                write_atomically(path, content())
    return path
