"""What an experiment hands to the report, and how a claim is judged."""

from enum import StrEnum
from typing import NamedTuple

from matplotlib.figure import Figure

from decima.evaluation.statistics import Share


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
    """Reproduced if we differ from 1 in the paper's direction, and our interval reaches its figure."""
    direction = 1 if paper > 1 else -1
    effect, claimed = direction * (ours.value - 1), direction * (paper - 1)
    if effect <= ours.interval:
        standing = Standing.NOT_REPRODUCED
    else:
        standing = Standing.REPRODUCED if effect + ours.interval >= claimed else Standing.SMALLER
    return Claim(subject, f"{paper:.2f}", str(ours), standing)


def plain_claim(subject: str, paper: str, ours: object, holds: bool) -> Claim:
    return Claim(subject, paper, str(ours), Standing.REPRODUCED if holds else Standing.NOT_REPRODUCED)
