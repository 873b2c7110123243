"""Each scheme's figures, and its paired differences from the baseline and from the best scheme."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from decima.evaluation.intervals import (
    Difference,
    difference_over_seeds,
    is_established,
    paired_difference,
    varies,
)
from decima.support.text import decimals
from spark_env.heuristics.registry import BASELINE
from spark_env.objectives.objective import Objective, Scores
from spark_env.objectives.outcome import Outcome
from spark_env.objectives.registry import MEAN, OBJECTIVES
from spark_env.objectives.times import Slowdown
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
    """One row of a table. Its fields are the keys of a scheme in results.json."""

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
    """The share that are late, of the jobs that have a deadline. It is None if none has."""
    cost: float | None = None
    """The figure of the evaluation's objective, which by default is the mean completion time."""
    cost_difference: float | None = None
    cost_difference_interval: float | None = None
    seeds: int | None = None
    """The size of a group of runs, whose figures are the means over its seeds."""

    @property
    def difference_in_cost(self) -> Difference:
        """The objective's difference from the baseline. Results that name no objective have the mean's."""
        if self.cost_difference is None:
            return Difference(self.difference_s, self.difference_interval_s)
        return Difference(self.cost_difference, self.cost_difference_interval)


def baseline_among(names: Sequence[str]) -> str:
    return BASELINE if BASELINE in names else names[0]


def runs_by_row(runs: Iterable[str], groups: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """The runs behind each row of a table, which is a group of seeds or any other scheme."""
    row_of = {run: label for label, members in groups.items() for run in members}
    return {row_of.get(run, run): groups[row_of[run]] if run in row_of else [run] for run in runs}


def figures_by_scheme(
    outcomes: Mapping[str, list[Outcome]],
    executors: int,
    objective: Objective = _IN_SECONDS[MEAN],
    groups: Mapping[str, Sequence[str]] = _NO_GROUPS,
) -> dict[str, Figures]:
    """The figures of each row of a table."""
    rows = {row: [outcomes[run] for run in runs] for row, runs in runs_by_row(outcomes, groups).items()}
    means, costs = (
        {row: [scores_of(measure, run) for run in runs] for row, runs in rows.items()}
        for measure in (_IN_SECONDS[MEAN], objective)
    )
    cost = {row: float(np.mean([scores.figure for scores in runs])) for row, runs in costs.items()}
    baseline, best = baseline_among(list(rows)), min(cost, key=cost.__getitem__)

    def figures(row: str) -> Figures:
        difference, cost_difference = (
            _from_baseline(scores[row], scores[baseline]) for scores in (means, costs)
        )
        lag = difference_over_seeds(costs[row], costs[best])
        by_seed = [_figures_alone(run, executors) for run in rows[row]]
        return Figures(
            **{name: _mean_or_none([seed[name] for seed in by_seed]) for name in by_seed[0]},  # type: ignore[arg-type]
            difference_s=difference.mean,
            difference_interval_s=difference.interval,
            keeps_up=not any(map(backlog_grows, rows[row])),
            behind_best=is_established(lag, costs[best][0]),
            behind_best_interval_s=lag.interval,
            cost=cost[row],
            cost_difference=cost_difference.mean,
            cost_difference_interval=cost_difference.interval,
            seeds=len(rows[row]) if row in groups else None,
        )

    return {row: figures(row) for row in rows}


def scores_of(objective: Objective, outcomes: Sequence[Outcome]) -> Scores:
    """The objective's scores, checked, as it may be a user's own."""
    name = type(objective).__name__
    scores = call_users_code(
        f"{name}: on the finished episodes", objective.scores, outcomes, role="objective"
    )
    if not (np.isfinite(scores).all() and scores.weights.sum() > 0):
        raise InputError(f"{name}: these episodes have no finite cost, or no job that the objective counts")
    return scores


def _from_baseline(scores: Sequence[Scores], baseline: Sequence[Scores]) -> Difference:
    # Programs that print every scheme's interval expect a number for the baseline too.
    is_varied_baseline = scores is baseline and varies(scores[0].values)
    return Difference(0.0, 0.0) if is_varied_baseline else difference_over_seeds(scores, baseline)


def _figures_alone(outcomes: list[Outcome], executors: int) -> dict[str, float | None]:
    """The figures of one run that need no other scheme."""
    held = sum(outcome.held_memory_ms for outcome in outcomes)
    used = sum(outcome.used_memory_ms for outcome in outcomes)
    available_ms = sum(outcome.slot_ms or executors * _makespan_ms(outcome) for outcome in outcomes)
    figures: dict[str, float | None] = time_figures(outcomes)._asdict() | {
        "utilisation": float(sum(outcome.busy_ms for outcome in outcomes) / max(1.0, available_ms)),
        "memory_fragmentation": 1 - used / held if held and used else None,
    }
    has_times_alone = not np.isnan(outcomes[0].time_alone_ms[0])
    for objective in _IN_SECONDS.values():
        if objective.results_key not in figures and (has_times_alone or not isinstance(objective, Slowdown)):
            scores = objective.scores(outcomes)
            figures[objective.results_key] = scores.figure if scores.weights.any() else None
    return figures


def _mean_or_none(values: list[float | None]) -> float | None:
    return None if None in values else sum(filter(None, values)) / len(values)


def time_figures(episodes: Sequence[Timed]) -> TimeFigures:
    times_s = np.concatenate(list(map(jct_s, episodes)))
    return TimeFigures(
        mean_jct_s=float(times_s.mean()),
        median_jct_s=float(np.median(times_s)),
        p99_jct_s=float(np.percentile(times_s, 99)),
        makespan_s=float(np.mean(list(map(_makespan_ms, episodes))) / 1000),
    )


def _makespan_ms(episode: Timed) -> float:
    return float(episode.completion_ms.max() - episode.arrival_ms[0])


class Share(NamedTuple):
    """One mean completion time over another, with half the width of its paired 95% interval."""

    value: float
    interval: float
    """It is 0 for one episode, and where nothing varied."""

    def __str__(self) -> str:
        places = decimals(self.interval, 3)
        interval = f" ± {self.interval:.{places}f}" if self.interval > 0 else ""
        return f"{self.value:.{places}f}{interval}"


def paired_share(outcomes: list[Outcome], baseline: list[Outcome]) -> Share:
    return share_of(list(map(jct_s, outcomes)), list(map(jct_s, baseline)))


def share_of(times: Sequence[NDArray[np.float64]], baseline: Sequence[NDArray[np.float64]]) -> Share:
    """The share that one scheme's completion times are of another's. Both list the same jobs, by episode."""
    pairs = [(jcts, others) for jcts, others in zip(times, baseline, strict=True) if len(jcts)]
    share = float(sum(jcts.sum() for jcts, _ in pairs) / sum(others.sum() for _, others in pairs))
    # What the share leaves unexplained in each episode gives its interval (the delta method).
    _, interval = paired_difference(
        [(jcts - share * others).mean() for jcts, others in pairs],
        [len(jcts) for jcts, _ in pairs],
        scale=max(jcts.mean() for jcts, _ in pairs),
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
    for outcome in outcomes:
        streamed = present_on_arrival(outcome)[outcome.arrival_ms > outcome.arrival_ms[0]]
        if len(streamed) >= _FEWEST_JOBS_FOR_A_TREND:
            by_third.append([third.mean() for third in np.array_split(streamed, 3)])
    if not by_third:
        return False
    first, middle, last = np.mean(by_third, axis=0)
    return bool(first < middle < last and last > max(1.5 * first, first + 5))
