"""Notes that do not break a progress bar."""

import functools
import sys

from tqdm import tqdm


def notice(message: str) -> None:
    tqdm.write(f"note: {message}", file=sys.stderr)


notice_once = functools.cache(notice)
"""For what one command may come across several times."""
