"""Notes that do not break a progress bar."""

import functools
import sys

from tqdm import tqdm


def notice(message: str) -> None:
    tqdm.write(f"note: {message}", file=sys.stderr)


notice_once = functools.cache(notice)
"""Print a note only the first time, as one command may come across its cause again and again."""
