"""A series: one evaluation, repeated at several sizes of the cluster or at several loads."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from decima.evaluation.statistics import Figures
from spark_env.objectives.registry import MEAN


class Axis(NamedTuple):
    """The setting that a series varies."""

    setting: str
    key: str
    """The key of the series' figures in results.json, and the name of its picture."""
    column: str
    """The heading of its column in tables."""

    def folder(self, parent: Path, value: float) -> Path:
        return parent / f"{self.setting}_{value:.12g}"

    def text(self, value: float) -> str:
        return f"{value:,}" if self is SIZE else f"{100 * value:.10g}%"


SIZE, LOAD = AXES = (Axis("exec_cap", "capacity", "executors"), Axis("load", "loads", "load"))


class Series(NamedTuple):
    """The figures of a series. Each value's evaluation is saved in a subfolder."""

    axis: Axis
    figures: Mapping[float, Mapping[str, Figures]]
    """Each scheme's figures, by the setting's value."""
    objective: str = MEAN
