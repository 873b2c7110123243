"""The tables that compare schemes, and the lines that say how far to trust them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from decima.evaluation.series import SIZE, Series
from decima.evaluation.statistics import Figures, baseline_among
from decima.schedulers.settings import LEARNED
from decima.support.text import aligned, decimals, seconds, visible
from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.registry import MEAN, OBJECTIVES

_NOT_ESTABLISHED = "not established"


class Column(NamedTuple):
    field: str
    """Of `Figures`."""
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
    """A user's own class is not imported for this, as saved results must open without it."""
    field = OBJECTIVES[objective].figure if objective in OBJECTIVES else None
    own = Column("cost", objective.rpartition(":")[2], "")
    return next((each for each in _COLUMNS if each.field == field), own)


def comparison_rows(figures: Mapping[str, Figures], objective: str = MEAN) -> list[list[str]]:
    """The header, and a row for each scheme."""
    baseline, judged = baseline_among(list(figures)), column_of(objective)
    first = figures[baseline]
    has_weights = any(
        not math.isclose(each.weighted_jct_s or each.mean_jct_s, each.mean_jct_s) for each in figures.values()
    )
    optional = [*[_WEIGHTED] * has_weights, *[_LATE] * (first.late_share is not None)]
    columns = list(dict.fromkeys([*_USUAL, *optional, judged]))
    use = ["utilisation", *["fragmentation"] * (first.memory_fragmentation is not None)]
    rows = [["scheme", *(each.label for each in columns), *use, f"{judged.label} against {baseline}"]]
    for name, own in figures.items():
        difference = "" if name == baseline else _difference(own, first, judged)
        shares = [f"{each:.0%}" for each in (own.utilisation, own.memory_fragmentation) if each is not None]
        rows.append([_with_seeds(name, own), *(each.cell(own) for each in columns), *shares, difference])
    return rows


def _with_seeds(name: str, own: Figures) -> str:
    return name if own.seeds is None else f"{name} ({own.seeds} seed{'s' * (own.seeds > 1)})"


def _difference(own: Figures, baseline: Figures, judged: Column) -> str:
    difference, interval = own.difference_in_cost
    text = judged.text(round(difference, 9), "+")  # Equal means may differ by rounding.
    text += "" if interval is None else f" ± {judged.text(interval)}"
    if judged.unit == "%":
        return f"{text.replace('%', '')} points"
    return f"{text} ({difference / judged.of(baseline):+.1%})" if judged.of(baseline) > 0 else text


def comparison_table(
    figures: Mapping[str, Figures], episodes: int, objective: str = MEAN, *, with_lead: bool = True
) -> str:
    lines = [
        f"Job completion time in seconds, over {episodes:,} episode{'s' * (episodes > 1)}"
        f"{_interval_key(figures, episodes)}.",
        aligned(comparison_rows(figures, objective)),
        *_missing_intervals(figures, episodes),
        *_lead_over_learned(figures, column_of(objective)) * with_lead,
    ]
    if behind := [name for name, own in figures.items() if not own.keeps_up]:
        lines.append(
            f"warning: the cluster does not keep up under {', '.join(behind)}: the backlog keeps growing"
        )
    return "\n".join(lines)


def _interval_key(figures: Mapping[str, Figures], episodes: int) -> str:
    if episodes < 2:
        return "; an interval needs at least two"
    key = "; ± is the paired 95% interval" * any(own.difference_in_cost.interval for own in figures.values())
    return key + ", over both episodes and seeds" * any((own.seeds or 1) > 1 for own in figures.values())


def _missing_intervals(figures: Mapping[str, Figures], episodes: int) -> list[str]:
    baseline = baseline_among(list(figures))
    lacking = [
        name for name, own in figures.items() if name != baseline and own.difference_in_cost.interval is None
    ]
    if episodes < 2 or not lacking:
        return []
    if all(own.difference_interval_s is None for own in figures.values()):
        return [
            "There is no interval, because nothing varied: the episodes are identical, as in a replay with "
            "fixed task durations."
        ]
    return [
        f"There is no interval for {visible(', '.join(lacking))}, because the difference from "
        f"{visible(baseline)} was the same in every episode."
    ]


def _lead_over_learned(figures: Mapping[str, Figures], judged: Column) -> list[str]:
    best = min(figures, key=lambda name: judged.of(figures[name]))
    learned = figures.get(LEARNED)
    if learned is None or math.isclose(judged.of(learned), judged.of(figures[best]), rel_tol=1e-13):
        return []
    margin, interval = judged.of(learned) - judged.of(figures[best]), learned.behind_best_interval_s
    percent = 100 * margin / (abs(judged.of(learned)) or margin)
    label = "share of late jobs" if judged is _LATE else judged.label
    lead = f"{visible(best)}'s {label} is {percent:.{decimals(percent, 1)}f}% below {LEARNED}'s"
    if interval is None:
        if learned.behind_best:
            amount = "time" if judged.unit == " s" else "amount"
            return [f"{lead}, by the same {amount} in every episode. That holds for these arrivals only."]
        return [f"{lead}, but without an interval the difference is not established."]
    lead += f" ({judged.text(margin)} ± {judged.text(interval)}{judged.unit.strip('%')})"
    if not learned.behind_best:
        return [f"{lead}, but the difference is not established: its interval includes zero."]
    return [f"{'A heuristic' if best in HEURISTICS else 'Another scheduler'} is best here: {lead}."]


def sweep_columns(sweep: Series) -> tuple[Column, Column]:
    """The objective's figure, and one more."""
    judged = column_of(sweep.objective)
    return judged, _P99 if judged is _MEAN else _MEAN


def sweep_rows(sweep: Series) -> list[list[str]]:
    judged, second = sweep_columns(sweep)

    def cell(own: Figures) -> str:
        return f"{judged.cell(own)} ({second.cell(own)}){'' if own.keeps_up else '*'}"

    names = [_with_seeds(*each) for each in next(iter(sweep.figures.values())).items()]
    return [[sweep.axis.column, *names, f"lowest {judged.label}"]] + [
        [sweep.axis.text(value), *map(cell, figures.values()), _winner(figures, judged)]
        for value, figures in sweep.figures.items()
    ]


def sweep_table(sweep: Series) -> str:
    rows, (judged, second) = sweep_rows(sweep), sweep_columns(sweep)
    every = [own for figures in sweep.figures.values() for own in figures.values()]
    key = "; * the backlog keeps growing" * any(not own.keeps_up for own in every)
    title = "Capacity" if sweep.axis is SIZE else "Load"
    what = "completion time in seconds" if judged.unit == " s" else "with the mean in seconds"
    lines = [f"{title}: {judged.label} ({second.label}) {what}{key}", aligned(rows)]
    if any(row[-1] == _NOT_ESTABLISHED for row in rows):
        lines.append(
            "A scheme is named only where its paired 95% interval against each other one excludes zero."
        )
    if any(own.behind_best and own.behind_best_interval_s is None for own in every):
        lines.append(
            "A lead that was the same in every episode has no interval, and holds for these arrivals only."
        )
    return "\n".join(lines)


def _winner(figures: Mapping[str, Figures], judged: Column) -> str:
    unbeaten = {name: own for name, own in figures.items() if not own.behind_best}
    if len(unbeaten) == 1:
        return next(iter(unbeaten))
    is_tie = len({judged.of(own) for own in unbeaten.values()}) == 1
    return f"{len(unbeaten)} tie" if is_tie else _NOT_ESTABLISHED
