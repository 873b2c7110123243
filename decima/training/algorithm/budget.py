"""The time that a run may take."""

import math
import time

# A quarter of a short budget is kept back, then 10 s, and a twentieth of a long one.
_LARGEST_RESERVE_SHARE, _USUAL_RESERVE_S, _SMALLEST_RESERVE_SHARE = 0.25, 10.0, 0.05


class BudgetSpent(Exception):
    """Work was abandoned at the deadline."""


class TimeBudget:
    """A deadline, whose last stretch is a reserve for the closing validation and comparison."""

    def __init__(self, seconds: float | None = None, started_at: float | None = None) -> None:
        """Count from now, or from `started_at` on the clock of `time.monotonic`."""
        self.started_at = time.monotonic() if started_at is None else started_at
        self._seconds = math.inf if seconds is None else seconds
        self._reserve_s = 0.0 if seconds is None else _reserve_s(seconds)

    @property
    def remaining_s(self) -> float:
        return self.started_at + self._seconds - time.monotonic()

    @property
    def is_in_reserve(self) -> bool:
        return self.remaining_s <= self._reserve_s

    @property
    def is_spent(self) -> bool:
        return self.remaining_s <= 0

    def check(self, _finished_jobs: int = 0) -> None:
        """Abandon the work if the deadline has passed. It can be a heartbeat's listener."""
        if self.is_spent:
            raise BudgetSpent


def _reserve_s(seconds: float) -> float:
    return min(_LARGEST_RESERVE_SHARE * seconds, max(_USUAL_RESERVE_S, _SMALLEST_RESERVE_SHARE * seconds))
