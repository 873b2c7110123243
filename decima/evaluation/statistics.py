"""Each scheme's figures, and its paired differences from the baseline and from the best scheme."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from decima.evaluation.intervals import ROUNDING, Difference, difference_over_seeds, paired_difference, varies
from decima.support.text import decimals
from spark_env.heuristics.registry import BASELINE
from spark_env.objectives.objective import Objective, Scores
from spark_env.objectives.outcome import Outcome
from spark_env.objectives.registry import MEAN, OBJECTIVES
from spark_env.support.errors import InputError
from spark_env.support.users_code import call_users_code

_FEWEST_JOBS_FOR_A_TREND = 50
_IN_SECONDS = {name: kind(time_unit_ms=1000.0) for name, kind in OBJECTIVES.items()}
_NO_GROUPS: Mapping[str, Sequence[str]] = {}


class Timed(Protocol):
    """One episode's jobs, in arrival order."""

    @property
    def arrival_ms(self) -> NDArray[np.int64]: ...

    @property
    def completion_ms(self) -> NDArray[np.int64]: ...


class TimeFigures(NamedTuple):
    """The figures that follow from arrival and completion times alone."""

    mean_jct_s: float
    median_jct_s: float
    p99_jct_s: float
    makespan_s: float


class Figures(NamedTuple):
    mean_jct_s: float
    median_jct_s: float
    p99_jct_s: float
    makespan_s: float
    utilisation: float
    difference_s: float
    """Mean completion time less the baseline's."""
    difference_interval_s: float | None
    """Half the width of its 95% interval. None for one episode, and where nothing varied."""
    keeps_up: bool
    memory_fragmentation: float | None = None
    """The share of busy executors' memory that was not asked for. None without classes or requests."""
    behind_best: bool = False
    """Whether the episodes establish that the scheme with the lowest cost beats this one."""
    behind_best_interval_s: float | None = None
    """Half the width of the 95% interval of its difference from that scheme, in the cost's unit."""
    p95_jct_s: float | None = None
    weighted_jct_s: float | None = None
    mean_slowdown: float | None = None
    late_share: float | None = None
    """Of the jobs that have a deadline. None if none has."""
    cost: float | None = None
    """The figure of the evaluation's objective, which by default is the mean completion time."""
    cost_difference: float | None = None
    cost_difference_interval: float | None = None
    seeds: int | None = None
    """For a group of runs, whose figures are the means of its seeds' own."""

    @property
    def difference_in_cost(self) -> Difference:
        """Results from before there were objectives have only the mean's."""
        if self.cost_difference is None:
            return Difference(self.difference_s, self.difference_interval_s)
        return Difference(self.cost_difference, self.cost_difference_interval)


def baseline_among(names: Sequence[str]) -> str:
    return BASELINE if BASELINE in names else names[0]


def runs_by_row(runs: Iterable[str], groups: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """A table has a row for each group of seeds, and one for each other scheme."""
    row_of = {run: label for label, members in groups.items() for run in members}
    return {row_of.get(run, run): groups[row_of[run]] if run in row_of else [run] for run in runs}


def figures_by_scheme(
    outcomes: Mapping[str, list[Outcome]],
    executors: int,
    objective: Objective = _IN_SECONDS[MEAN],
    groups: Mapping[str, Sequence[str]] = _NO_GROUPS,
) -> dict[str, Figures]:
    rows = {row: [outcomes[run] for run in runs] for row, runs in runs_by_row(outcomes, groups).items()}
    means, costs = (
        {row: [scores_of(each, own) for own in rows[row]] for row in rows}
        for each in (_IN_SECONDS[MEAN], objective)
    )
    cost = {row: float(np.mean([each.figure for each in own])) for row, own in costs.items()}
    baseline, best = baseline_among(list(rows)), min(cost, key=cost.__getitem__)

    def figures(row: str) -> Figures:
        difference, cost_difference = (_from_baseline(each[row], each[baseline]) for each in (means, costs))
        lag, lag_interval = difference_over_seeds(costs[row], costs[best])
        # A lag that is the same in every episode is exact for these arrivals. One episode shows nothing.
        least_lag = lag_interval or ROUNDING * float(np.abs(costs[best][0].values).max())
        by_seed = [_own_figures(each, executors) for each in rows[row]]
        return Figures(
            **{name: _mean_or_none([each[name] for each in by_seed]) for name in by_seed[0]},  # type: ignore[arg-type]
            difference_s=difference.mean,
            difference_interval_s=difference.interval,
            keeps_up=not any(map(backlog_grows, rows[row])),
            behind_best=len(rows[row][0]) > 1 and lag > least_lag,
            behind_best_interval_s=lag_interval,
            cost=cost[row],
            cost_difference=cost_difference.mean,
            cost_difference_interval=cost_difference.interval,
            seeds=len(rows[row]) if row in groups else None,
        )

    return {row: figures(row) for row in rows}


def scores_of(objective: Objective, outcomes: Sequence[Outcome]) -> Scores:
    name = type(objective).__name__
    scores = call_users_code(
        f"{name}: on the finished episodes", objective.scores, outcomes, role="objective"
    )
    if not (np.isfinite(scores).all() and scores.weights.sum() > 0):
        raise InputError(f"{name}: these episodes have no finite cost, or no job that the objective counts")
    return scores


def _from_baseline(own: Sequence[Scores], baseline: Sequence[Scores]) -> Difference:
    # Programs that print every scheme's interval expect a number for the baseline too.
    is_varied_baseline = own is baseline and varies(own[0].values)
    return Difference(0.0, 0.0) if is_varied_baseline else difference_over_seeds(own, baseline)


def _own_figures(outcomes: list[Outcome], executors: int) -> dict[str, float | None]:
    """Those that need no other scheme."""
    held, used = sum(each.held_memory_ms for each in outcomes), sum(each.used_memory_ms for each in outcomes)
    fixed_ms = executors * _makespans_ms(outcomes)
    available_ms = sum(each.slot_ms or own_ms for each, own_ms in zip(outcomes, fixed_ms, strict=True))
    figures: dict[str, float | None] = time_figures(outcomes)._asdict() | {
        "utilisation": float(sum(each.busy_ms for each in outcomes) / max(1.0, available_ms)),
        "memory_fragmentation": 1 - used / held if held and used else None,
    }
    for objective in _IN_SECONDS.values():
        if objective.figure != Objective.figure and objective.figure not in figures:
            scores = objective.scores(outcomes)
            is_defined = scores.weights.sum() > 0 and np.isfinite(scores.values).all()
            figures[objective.figure] = scores.figure if is_defined else None
    return figures


def _mean_or_none(values: list[float | None]) -> float | None:
    return None if None in values else sum(filter(None, values)) / len(values)


def time_figures(episodes: Sequence[Timed]) -> TimeFigures:
    times_s = np.concatenate([jct_s(each) for each in episodes])
    return TimeFigures(
        mean_jct_s=float(times_s.mean()),
        median_jct_s=float(np.median(times_s)),
        p99_jct_s=float(np.percentile(times_s, 99)),
        makespan_s=float(_makespans_ms(episodes).mean() / 1000),
    )


def _makespans_ms(episodes: Sequence[Timed]) -> NDArray[np.float64]:
    return np.array([each.completion_ms.max() - each.arrival_ms[0] for each in episodes], np.float64)


class Share(NamedTuple):
    """One mean completion time over another, with half the width of its paired 95% interval."""

    value: float
    interval: float
    """0 if there is none: for one episode, and where nothing varied."""

    def __str__(self) -> str:
        places = decimals(self.interval, 3)
        return f"{self.value:.{places}f}" + f" ± {self.interval:.{places}f}" * (self.interval > 0)


def paired_share(outcomes: list[Outcome], baseline: list[Outcome]) -> Share:
    return share_of([jct_s(each) for each in outcomes], [jct_s(each) for each in baseline])


def share_of(times: Sequence[NDArray[np.float64]], baseline: Sequence[NDArray[np.float64]]) -> Share:
    """From the completion times of the same jobs, by episode."""
    pairs = [(own, other) for own, other in zip(times, baseline, strict=True) if len(own)]
    share = float(sum(own.sum() for own, _ in pairs) / sum(other.sum() for _, other in pairs))
    # What the share leaves unexplained in each episode gives its interval (the delta method).
    _, interval = paired_difference(
        [(own - share * other).mean() for own, other in pairs],
        [len(own) for own, _ in pairs],
        scale=max(own.mean() for own, _ in pairs),
    )
    return Share(share, (interval or 0) / float(np.concatenate(baseline).mean()))


def jct_s(outcome: Timed) -> NDArray[np.float64]:
    return (outcome.completion_ms - outcome.arrival_ms) / 1000


def present_on_arrival(outcome: Outcome) -> NDArray[np.int64]:
    """How many jobs each job finds in the system."""
    arrived_before = np.argsort(np.argsort(outcome.arrival_ms, kind="stable"))
    return arrived_before - np.searchsorted(np.sort(outcome.completion_ms), outcome.arrival_ms)


def backlog_grows(outcomes: Sequence[Outcome]) -> bool:
    """Whether the last third of the streamed jobs meets a much fuller system than the thirds before it."""
    by_third = []
    for each in outcomes:
        streamed = present_on_arrival(each)[each.arrival_ms > each.arrival_ms[0]]
        if len(streamed) >= _FEWEST_JOBS_FOR_A_TREND:
            by_third.append([third.mean() for third in np.array_split(streamed, 3)])
    if not by_third:
        return False
    first, middle, last = np.mean(by_third, axis=0)
    return bool(first < middle < last and last > max(1.5 * first, first + 5))
