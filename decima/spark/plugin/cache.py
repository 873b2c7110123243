"""Files that Spark's settings point to, kept under names that follow from what they were made of."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from decima.support.files import make_folder, write_atomically


def cached(name: str, recipe: bytes, content: Callable[[], bytes]) -> Path:
    """The file that was made from this recipe. `content` is called only if there is none yet."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    path = home / "decima" / f"{hashlib.sha256(recipe).hexdigest()[:16]}-{name}"
    if not path.is_file():
        with FileLock(make_folder(path.parent) / f".{path.name}.lock"):
            if not path.is_file():
                write_atomically(path, content())
    return path
