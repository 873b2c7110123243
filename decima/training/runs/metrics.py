"""The lines of a run's metrics.jsonl (docs/reference/formats.md)."""

import json
from pathlib import Path
from typing import Any

from decima.training.algorithm.events import IterationDone
from decima.training.settings import TrainConfig
from spark_env.support.errors import InputError, located, shown
from spark_env.support.text_files import read_text

METRICS = "metrics.jsonl"
_BASIC_METRICS = ("iteration", "phase", "reward", "entropy", "wall_s")


def metrics_line(config: TrainConfig, event: IterationDone, wall_s: float) -> dict[str, Any]:
    state, schedule = event.state, event.schedule
    line = {
        "iteration": state.iteration,
        "phase": event.phase,
        "rl_iteration": config.recipe.rl_done(state.iteration),
        "reward": event.reward,
        "entropy": event.entropy,
        "non_finite_units": event.report.non_finite_units,
        **event.report.diagnostics.finite(),
        "lr": schedule.policy_lr,
        "entropy_weight": schedule.entropy_weight,
        "reset_prob": schedule.reset_prob,
        "jobs": state.jobs,
        "decisions": state.decisions,
        "wall_s": wall_s,
    }
    if state.is_validated:
        latest = state.validations[-1]
        line |= {"validation_reward": -latest.relative_cost, "validation_jct_s": latest.mean_jct_s}
    return line


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    lines = []
    with located(folder / METRICS):
        # What follows the last line end is still being written.
        for number, text in enumerate(read_text(folder / METRICS).split("\n")[:-1], 1):
            with located(f"line {number}"):
                lines.append(_checked_line(text))
        if not lines:
            raise InputError("no iteration has finished yet")
    return lines


def _checked_line(text: str) -> dict[str, Any]:
    try:
        line = json.loads(text)
        _ = [line[name] for name in _BASIC_METRICS]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"expected JSON with {', '.join(_BASIC_METRICS)}") from None
    for name, value in line.items():
        is_number = isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)
        if name != "phase" and not is_number:
            raise InputError(f"{shown(name)} must be a number, not {shown(value)}")
    return line
