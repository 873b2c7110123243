"""Folders that appear only when they are complete, and that say what they were made from."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decima.support.text import short_hash
from spark_env.support.errors import InputError, located

_FINGERPRINT = ".fingerprint"


def is_made(folder: Path, recipe: object) -> bool:
    """Whether the folder is there. Anything else of its name is refused: neither replaced nor reused."""
    if not (folder.exists() or folder.is_symlink()):
        return False
    fingerprint = folder / _FINGERPRINT
    with located(folder):
        if not fingerprint.is_file() or fingerprint.read_bytes() != _fingerprint(recipe):
            raise InputError(
                "was not made by this command with these flags; add --reuse_logs to compare with the logs "
                "that are there, or choose another --result_folder"
            )
    return True


@contextmanager
def making(folder: Path, recipe: object, staging: Path) -> Iterator[Path]:
    """An empty folder in `staging` to fill, which becomes `folder` if all goes well."""
    partial = staging / folder.name
    partial.mkdir()
    yield partial
    (partial / _FINGERPRINT).write_bytes(_fingerprint(recipe))
    partial.rename(folder)


def _fingerprint(recipe: object) -> bytes:
    return short_hash(repr(recipe)).encode()
