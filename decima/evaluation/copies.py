"""Finds the episodes that are exact copies, as those of a recorded log are. They add no evidence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spark_env.cluster.settings import NO_ESTIMATES
from spark_env.objectives.outcome import Outcome
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.catalogue import Catalogue
from spark_env.simulator.episode import Episode
from spark_env.support.notices import notice_once
from spark_env.view.layout import NONE


def originals(episodes: Sequence[Episode]) -> list[int]:
    """For each episode of a scenario, the position of the first that is identical to it."""
    first_of: dict[tuple[bytes, ...], int] = {}
    firsts = [first_of.setdefault(_content(episode), position) for position, episode in enumerate(episodes)]
    if len(first_of) == len(episodes) or episodes[0].cluster.duration_noise not in (0, NO_ESTIMATES):
        return list(range(len(episodes)))
    is_drawn = _has_drawn_durations(episodes[0].catalogue)
    return [
        position if is_drawn[episodes[first].arrivals.job_in_workload].any() else first
        for position, first in enumerate(firsts)
    ]


def _content(episode: Episode) -> tuple[bytes, ...]:
    arrays = (*episode.arrivals, episode.job_attributes)
    return tuple(b"" if array is None else array.tobytes() for array in arrays)


def _has_drawn_durations(catalogue: Catalogue) -> NDArray[np.bool_]:
    """For each job, whether any of its tasks may take another time in another episode."""
    first_samples = catalogue.levels["first_sample"][catalogue.hidden_state["level_bounds"][:, :-1]]
    shortest, longest = (
        extreme.reduceat(catalogue.samples, first_samples.ravel()) for extreme in (np.minimum, np.maximum)
    )
    by_stage = (shortest < longest).reshape(first_samples.shape).any(axis=1)
    if catalogue.spark is not None:
        by_stage &= catalogue.spark.task_sets["first_task"] == NONE
    return np.logical_or.reduceat(by_stage, catalogue.jobs["first_stage"])


def positions_to_keep(
    scenario: Scenario, firsts: list[int], played: list[dict[str, Outcome]]
) -> Sequence[int]:
    """Copies count where a scheme varied among them, and where they are draws that are equal by chance."""
    distinct = list(dict.fromkeys(firsts))
    are_equal_by_chance = len(distinct) > 1 and scenario.spec.replay.arrivals is None
    has_varied = any(
        not np.array_equal(outcome.completion_ms, played[first][label].completion_ms)
        for first, outcomes in zip(firsts, played, strict=True)
        for label, outcome in outcomes.items()
    )
    if len(distinct) == len(firsts) or are_equal_by_chance or has_varied:
        return range(len(firsts))
    notice_once(
        f"{len(firsts) - len(distinct):,} of the {len(firsts):,} episodes are left out as exact copies, "
        "with the same arrivals and task times"
    )
    return distinct
