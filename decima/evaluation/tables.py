"""The tables that compare schemes, and the lines that say how far to trust them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from decima.evaluation.series import SIZE, Series
from decima.evaluation.statistics import Figures, baseline_among
from decima.schedulers.labels import HEURISTIC_NAMES
from decima.schedulers.settings import TUNED_HEURISTIC, WITH_POLICY
from decima.support.text import aligned, decimals, seconds, visible
from spark_env.objectives.registry import MEAN, OBJECTIVES

_NOT_ESTABLISHED = "not established"
_STRONGEST_IS_MISSING = f"A heuristic may still do better: add {TUNED_HEURISTIC} to the schemes to see."


class Column(NamedTuple):
    """How a table shows one field of `Figures`."""

    field: str
    label: str
    unit: str = " s"

    def of(self, figures: Figures) -> float:
        return getattr(figures, self.field)

    def text(self, value: float, sign: str = "") -> str:
        if self.unit == "%":
            return f"{100 * value:{sign}.{decimals(100 * value, 1)}f}%"
        return seconds(value, sign)

    def cell(self, figures: Figures) -> str:
        return self.text(self.of(figures))


_MEAN, _, _P99, _ = _USUAL = (
    Column("mean_jct_s", "mean"),
    Column("median_jct_s", "median"),
    Column("p99_jct_s", "p99"),
    Column("makespan_s", "makespan"),
)
_WEIGHTED, _LATE = Column("weighted_jct_s", "weighted mean"), Column("late_share", "late", "%")
_COLUMNS = (*_USUAL, _WEIGHTED, _LATE, Column("p95_jct_s", "p95"), Column("mean_slowdown", "slowdown", ""))


def column_of(objective: str) -> Column:
    """The column of an objective's figure. A user's class is not imported: saved results must open alone."""
    field = OBJECTIVES[objective].results_key if objective in OBJECTIVES else None
    users = Column("cost", objective.rpartition(":")[2], "")
    return next((column for column in _COLUMNS if column.field == field), users)


def comparison_rows(figures: Mapping[str, Figures], objective: str = MEAN) -> list[list[str]]:
    """The header, and a row for each scheme."""
    baseline, judged = baseline_among(list(figures)), column_of(objective)
    reference, optional, use = figures[baseline], [], ["utilisation"]
    if any(
        not math.isclose(row.weighted_jct_s or row.mean_jct_s, row.mean_jct_s) for row in figures.values()
    ):
        optional.append(_WEIGHTED)
    if reference.late_share is not None:
        optional.append(_LATE)
    if reference.memory_fragmentation is not None:
        use.append("fragmentation")
    columns = list(dict.fromkeys([*_USUAL, *optional, judged]))
    rows = [["scheme", *(column.label for column in columns), *use, f"{judged.label} against {baseline}"]]
    for name, row in figures.items():
        difference = "" if name == baseline else _difference(row, reference, judged)
        shares = [
            f"{share:.0%}" for share in (row.utilisation, row.memory_fragmentation) if share is not None
        ]
        rows.append([_with_seeds(name, row), *(column.cell(row) for column in columns), *shares, difference])
    return rows


def _with_seeds(name: str, row: Figures) -> str:
    return name if row.seeds is None else f"{name} ({row.seeds} {'seeds' if row.seeds > 1 else 'seed'})"


def _difference(row: Figures, baseline: Figures, judged: Column) -> str:
    difference, interval = row.difference_in_cost
    text = judged.text(round(difference, 9), "+")  # Equal means may differ by rounding.
    text += "" if interval is None else f" ± {judged.text(interval)}"
    if judged.unit == "%":
        return _in_points(text)
    return f"{text} ({difference / judged.of(baseline):+.1%})" if judged.of(baseline) > 0 else text


def _in_points(difference: str) -> str:
    """Word a difference between two shares, which with a % sign would read as a share itself."""
    return f"{difference.replace('%', '')} points"


def comparison_table(
    figures: Mapping[str, Figures], episodes: int, objective: str = MEAN, verdict: Sequence[str] | None = None
) -> str:
    """The table and its closing lines. `verdict` replaces those that say where `learn` stands."""
    lines = [
        f"Job completion time in seconds, over {_episodes_and_key(figures, episodes)}.",
        aligned(comparison_rows(figures, objective)),
        *_missing_intervals(figures, episodes),
        *(_verdict(figures, column_of(objective)) if verdict is None else verdict),
    ]
    if behind := [name for name, row in figures.items() if not row.keeps_up]:
        lines.append(
            f"warning: the cluster does not keep up under {', '.join(behind)}: the backlog keeps growing"
        )
    return "\n".join(lines)


def _episodes_and_key(figures: Mapping[str, Figures], episodes: int) -> str:
    if episodes < 2:
        return "1 episode; an interval needs at least two that differ"
    text = f"{episodes:,} episodes"
    if any(row.difference_in_cost.interval for row in figures.values()):
        text += "; ± is the paired 95% interval"
    if any((row.seeds or 1) > 1 for row in figures.values()):
        text += ", over both episodes and seeds"
    return text


def _missing_intervals(figures: Mapping[str, Figures], episodes: int) -> list[str]:
    baseline = baseline_among(list(figures))
    lacking = [
        name for name, row in figures.items() if name != baseline and row.difference_in_cost.interval is None
    ]
    if episodes < 2 or not lacking:
        return []
    if all(row.difference_interval_s is None for row in figures.values()):
        return [
            "There is no interval, because nothing varied: the episodes are identical, as in a replay with "
            "fixed task durations."
        ]
    return [
        f"There is no interval for {visible(', '.join(lacking))}, because the difference from "
        f"{visible(baseline)} was the same in every episode."
    ]


def _verdict(figures: Mapping[str, Figures], judged: Column) -> list[str]:
    """Where the better of `learn` and `lookahead` stands against the best of the other rows."""
    others = [name for name in figures if name not in WITH_POLICY]
    if len(others) in (0, len(figures)):
        return []
    ours = min((name for name in figures if name in WITH_POLICY), key=lambda name: judged.of(figures[name]))
    rival = min(others, key=lambda name: judged.of(figures[name]))
    if math.isclose(judged.of(figures[ours]), judged.of(figures[rival]), rel_tol=1e-13):
        return [f"{ours} ties with {visible(rival)}."]
    if judged.of(figures[rival]) < judged.of(figures[ours]):
        kind = "A heuristic" if rival in HEURISTIC_NAMES else "Another scheduler"
        return [_lead(figures, judged, rival, ours, f"{kind} is best here")]
    if TUNED_HEURISTIC in figures:
        return [_lead(figures, judged, ours, rival, f"{ours} is best here")]
    return [_lead(figures, judged, ours, rival, f"{ours} leads these rows"), _STRONGEST_IS_MISSING]


def _lead(figures: Mapping[str, Figures], judged: Column, best: str, behind: str, claim: str) -> str:
    """How far the best row leads another. The claim is made only if that is established."""
    row = figures[behind]
    margin, interval = judged.of(row) - judged.of(figures[best]), row.behind_best_interval_s
    percent = 100 * margin / (abs(judged.of(row)) or margin)
    label = "share of late jobs" if judged is _LATE else judged.label
    lead = f"{visible(best)}'s {label} is {percent:.{decimals(percent, 1)}f}% below {visible(behind)}'s"
    if interval is None:
        if row.behind_best:
            amount = "time" if judged.unit == " s" else "amount"
            return f"{lead}, by the same {amount} in every episode. That holds for these arrivals only."
        return f"{lead}, but without an interval the difference is not established."
    gap = f"{judged.text(margin)} ± {judged.text(interval)}"
    lead += f" ({_in_points(gap) if judged.unit == '%' else gap + judged.unit})"
    if not row.behind_best:
        return f"{lead}, but the difference is not established: its interval includes zero."
    return f"{claim}: {lead}."


def series_columns(series: Series) -> tuple[Column, Column]:
    """The objective's figure, and one more."""
    judged = column_of(series.objective)
    return judged, _P99 if judged is _MEAN else _MEAN


def series_rows(series: Series) -> list[list[str]]:
    """The header, and a row for each size or load."""
    judged, second = series_columns(series)

    def cell(row: Figures) -> str:
        return f"{judged.cell(row)} ({second.cell(row)}){'' if row.keeps_up else '*'}"

    names = [_with_seeds(name, row) for name, row in next(iter(series.figures.values())).items()]
    return [[series.axis.column, *names, f"lowest {judged.label}"]] + [
        [series.axis.text(value), *map(cell, figures.values()), _winner(figures, judged)]
        for value, figures in series.figures.items()
    ]


def series_table(series: Series) -> str:
    rows, (judged, second) = series_rows(series), series_columns(series)
    every = [row for figures in series.figures.values() for row in figures.values()]
    key = "" if all(row.keeps_up for row in every) else "; * the backlog keeps growing"
    title = "Capacity" if series.axis is SIZE else "Load"
    what = "completion time in seconds" if judged.unit == " s" else "with the mean in seconds"
    lines = [f"{title}: {judged.label} ({second.label}) {what}{key}", aligned(rows)]
    winners, names = {row[-1] for row in rows}, next(iter(series.figures.values())).keys()
    if _NOT_ESTABLISHED in winners:
        lines.append(
            "A scheme is named only where its paired 95% interval against each other one excludes zero."
        )
    if any(row.behind_best and row.behind_best_interval_s is None for row in every):
        lines.append(
            "A lead that was the same in every episode has no interval, and holds for these arrivals only."
        )
    if TUNED_HEURISTIC not in names and winners & (names - HEURISTIC_NAMES):
        lines.append(_STRONGEST_IS_MISSING)
    return "\n".join(lines)


def _winner(figures: Mapping[str, Figures], judged: Column) -> str:
    unbeaten = {name: row for name, row in figures.items() if not row.behind_best}
    if len(unbeaten) == 1:
        return next(iter(unbeaten))
    is_tie = len({judged.of(row) for row in unbeaten.values()}) == 1
    return f"{len(unbeaten)} tie" if is_tie else _NOT_ESTABLISHED
