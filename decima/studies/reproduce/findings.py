"""What an experiment hands to the report, and how a claim is judged."""

from enum import StrEnum
from typing import NamedTuple

from matplotlib.figure import Figure

from decima.evaluation.evaluating import Evaluation
from decima.evaluation.statistics import Share, paired_share
from decima.support.text import seconds

TUNED_FAIR = "weighted_fair"


class Standing(StrEnum):
    REPRODUCED = "reproduced"
    SMALLER = "smaller effect"
    NOT_REPRODUCED = "not reproduced"
    NOT_RUN = "not run"


class Claim(NamedTuple):
    subject: str
    paper: str
    ours: str
    standing: Standing


class Section(NamedTuple):
    title: str
    method: str
    claims: list[Claim]
    tables: list[list[list[str]]]
    pictures: list[Figure]


def share_claim(subject: str, paper: float, ours: Share) -> Claim:
    """Judge a share: reproduced if ours lies on the paper's side of 1, and its interval reaches theirs."""
    direction = 1 if paper > 1 else -1
    effect, claimed = direction * (ours.value - 1), direction * (paper - 1)
    if effect <= ours.interval:
        standing = Standing.NOT_REPRODUCED
    else:
        standing = Standing.REPRODUCED if effect + ours.interval >= claimed else Standing.SMALLER
    return Claim(subject, f"{paper:.2f}", str(ours), standing)


def yes_or_no_claim(subject: str, paper: str, ours: object, holds: bool) -> Claim:
    return Claim(subject, paper, str(ours), Standing.REPRODUCED if holds else Standing.NOT_REPRODUCED)


def share(evaluation: Evaluation, scheme: str, baseline: str = TUNED_FAIR) -> Share:
    outcomes = evaluation.comparison.outcomes
    return paired_share(outcomes[scheme], outcomes[baseline])


def table(evaluation: Evaluation, baseline: str = TUNED_FAIR, heading: str = "Scheme") -> list[list[str]]:
    has_classes = evaluation.figures[baseline].memory_fragmentation is not None
    rows = [[heading, "Mean (s)", "p99 (s)", f"Mean over {baseline}'s"]]
    if has_classes:
        rows[0].append("Memory fragmentation")
    for name, row in evaluation.figures.items():
        against = "1" if name == baseline else str(share(evaluation, name, baseline))
        label = name if row.keeps_up else f"{name} (falls behind)"
        fragmentation = [f"{row.memory_fragmentation:.0%}"] if has_classes else []
        rows.append([label, seconds(row.mean_jct_s), seconds(row.p99_jct_s), against, *fragmentation])
    return rows
