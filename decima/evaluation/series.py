"""The settings that an evaluation can be repeated over."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from decima.evaluation.statistics import Figures
from spark_env.objectives.registry import MEAN


class Axis(NamedTuple):
    setting: str
    key: str
    """Of the sweep's figures in results.json, and the name of its picture."""
    column: str
    """In tables."""

    def folder(self, parent: Path, value: float) -> Path:
        return parent / f"{self.setting}_{value:.12g}"

    def text(self, value: float) -> str:
        return f"{value:,}" if self is SIZE else f"{100 * value:.10g}%"


SIZE, LOAD = AXES = (Axis("exec_cap", "capacity", "executors"), Axis("load", "loads", "load"))


class Series(NamedTuple):
    """Each value's evaluation has a folder of its own."""

    axis: Axis
    figures: Mapping[float, Mapping[str, Figures]]
    """By the setting's value, and by scheme."""
    objective: str = MEAN
    is_from_first_release: bool = False
