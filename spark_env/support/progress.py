"""Shows on a terminal that long work is going on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

_DELAY_S, _TICK_S = 1.0, 0.25


@contextmanager
def progress_bar(description: str, total: int | None = None, unit: str = "job") -> Iterator[tqdm]:
    """A bar that appears after a second and leaves no trace. Without a total, it shows the time alone."""
    layout = None if total else "{desc}: {elapsed}"
    options = {"bar_format": layout, "delay": _DELAY_S, "miniters": 0, "smoothing": 0}
    done = threading.Event()

    def tick() -> None:
        while not done.wait(_TICK_S):
            bar.update(0)

    with tqdm(desc=description, total=total, unit=unit, leave=False, disable=None, **options) as bar:
        if not bar.disable:
            threading.Thread(target=tick, daemon=True).start()
        try:
            yield bar
        finally:
            done.set()
