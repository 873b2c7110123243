"""Notes that do not break a progress bar."""

import sys

from tqdm import tqdm


def notice(message: str) -> None:
    tqdm.write(f"note: {message}", file=sys.stderr)
