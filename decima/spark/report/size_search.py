"""Picks which numbers of executors to simulate."""

import math
from collections.abc import Callable
from typing import NamedTuple

from decima.spark.report.what_if import Setup, SizingOption, WhatIf

_LARGER_FACTORS = (1, 1.25, 1.5, 2, 3, 4)
_SMALLER_FACTORS = (0.75, 0.5, 0.375, *(2.0**-power for power in range(2, 21)))
_HOPELESS_SLOWDOWN = 3
_NEIGHBOURS = 8

IsGood = Callable[[SizingOption], bool]


class Series(NamedTuple):
    """Options that differ only in their size."""

    scheduler: str
    dynamic: bool


class SizeSearch:
    def __init__(self, what_if: WhatIf) -> None:
        self.what_if = what_if
        self.tried: set[SizingOption] = set()

    def at(self, series: Series, executors: int) -> SizingOption:
        self.tried.add(option := self.what_if.option(Setup(series.scheduler, executors, series.dynamic)))
        return option

    def try_usual_sizes(self, series: Series, is_good: IsGood = lambda _: False) -> None:
        what_if = self.what_if
        hopeless_s = _HOPELESS_SLOWDOWN * what_if.option(what_if.today).time_s(what_if.pace)
        for size in usual_sizes(what_if.executors, what_if.endless_executors):
            option = self.at(series, size)
            if size < what_if.executors and option.time_s(what_if.pace) > hopeless_s and not is_good(option):
                return

    def good_options(self, series: Series, is_good: IsGood) -> list[SizingOption]:
        """Try the usual sizes, and then close in on the smallest that is good."""
        self.try_usual_sizes(series, is_good)
        endless, sizes = self.what_if.endless_executors, self._sizes(series)
        if not any(is_good(self.at(series, size)) for size in sizes):
            if not is_good(self.what_if.option(Setup(series.scheduler, endless, series.dynamic))):
                return []
            while not is_good(self.at(series, sizes[-1])):
                sizes.append(min(2 * sizes[-1], endless))
        enough = next(size for size in sizes if is_good(self.at(series, size)))
        too_few = max((size for size in sizes if size < enough), default=0)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (too_few, middle) if is_good(self.at(series, middle)) else (middle, enough)
        if self.what_if.is_script and not series.dynamic:
            # A few more executors can cost a script less, where they save a last wave that is nearly empty.
            for size in range(enough + 1, min(enough + _NEIGHBOURS, endless) + 1):
                self.at(series, size)
        return [option for size in self._sizes(series) if is_good(option := self.at(series, size))]

    def _sizes(self, series: Series) -> list[int]:
        return sorted(each.executors for each in self.tried if (each.scheduler, each.dynamic) == series)


def usual_sizes(executors: int, most: int) -> list[int]:
    """From the recorded size upwards, and then downwards."""
    larger = (min(math.ceil(factor * executors), most) for factor in _LARGER_FACTORS)
    smaller = (max(1, round(factor * executors)) for factor in _SMALLER_FACTORS)
    return list(dict.fromkeys([*larger, *smaller]))
