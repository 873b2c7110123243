"""Each scheme's figures, and its paired difference from the baseline."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from spark_env.heuristics import BASELINE
from spark_env.simulator.episode import Outcome

_FEWEST_JOBS_FOR_A_TREND = 50


class Figures(NamedTuple):
    mean_jct_s: float
    median_jct_s: float
    p99_jct_s: float
    makespan_s: float
    utilisation: float
    difference_s: float
    """Mean completion time less the baseline's."""
    difference_interval_s: float | None
    """Half the width of its 95% interval. One episode gives none."""
    keeps_up: bool


def baseline_among(names: Sequence[str]) -> str:
    return BASELINE if BASELINE in names else names[0]


def figures_by_scheme(outcomes: Mapping[str, list[Outcome]], executors: int) -> dict[str, Figures]:
    baseline = outcomes[baseline_among(list(outcomes))]
    return {name: paired_figures(own, baseline, executors) for name, own in outcomes.items()}


def paired_figures(outcomes: list[Outcome], baseline: list[Outcome], executors: int) -> Figures:
    jct_s = np.concatenate([_jct_s(each) for each in outcomes])
    makespans_ms = np.array([each.completion_ms.max() - each.arrival_ms[0] for each in outcomes], np.float64)
    differences_s = [
        _jct_s(own).mean() - _jct_s(other).mean() for own, other in zip(outcomes, baseline, strict=True)
    ]
    difference_s, interval_s = paired_difference(differences_s, [len(each.arrival_ms) for each in outcomes])
    return Figures(
        mean_jct_s=float(jct_s.mean()),
        median_jct_s=float(np.median(jct_s)),
        p99_jct_s=float(np.percentile(jct_s, 99)),
        makespan_s=float(makespans_ms.mean() / 1000),
        utilisation=float(sum(each.busy_ms for each in outcomes) / max(1.0, executors * makespans_ms.sum())),
        difference_s=difference_s,
        difference_interval_s=interval_s,
        keeps_up=not backlog_grows(outcomes),
    )


def _jct_s(outcome: Outcome) -> NDArray[np.float64]:
    return (outcome.completion_ms - outcome.arrival_ms) / 1000


def paired_difference(differences: Sequence[float], jobs: Sequence[int]) -> tuple[float, float | None]:
    """The mean over jobs of the episodes' differences, and the half-width of its 95% t interval.

    Jobs of one episode delay each other, so the episodes are the independent samples.
    """
    shares, count = np.divide(jobs, sum(jobs)), len(jobs)
    mean = float(np.sum(shares * differences))
    if count < 2:
        return mean, None
    variance = np.sum((shares * np.subtract(differences, mean)) ** 2) * count / (count - 1)
    return mean, float(stdtrit(count - 1, 0.975) * np.sqrt(variance))


def backlog_grows(outcomes: Sequence[Outcome]) -> bool:
    """Whether the last third of the streamed jobs meets a much fuller system than the thirds before it."""
    by_third = []
    for arrival_ms, completion_ms, *_ in outcomes:
        present = np.arange(len(arrival_ms)) - np.searchsorted(np.sort(completion_ms), arrival_ms)
        streamed = present[arrival_ms > arrival_ms[0]]
        if len(streamed) >= _FEWEST_JOBS_FOR_A_TREND:
            by_third.append([third.mean() for third in np.array_split(streamed, 3)])
    if not by_third:
        return False
    first, middle, last = np.mean(by_third, axis=0)
    return bool(first < middle < last and last > max(1.5 * first, first + 5))
