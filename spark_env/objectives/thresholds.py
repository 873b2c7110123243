"""Objectives that ask which jobs take longer than some time.

A count jumps when a job passes that time, which would tell a learner nothing about the jobs that came close.
So training follows a smooth step, with a slight slope that keeps every job worth finishing.
"""

from collections.abc import Sequence

import numpy as np

from spark_env.objectives.objective import Costs, Integers, Scores, SumOverJobs, stays_ms
from spark_env.objectives.outcome import Outcome

_SLOPE = 0.02
_DEADLINE_STEEPNESS, _TAIL_STEEPNESS = 10, 6
_TAIL_OF_REFERENCE = 0.85
"""Where a trained policy's p95 is expected, as a share of the reference heuristic's."""


def _smooth_step(share_of_threshold: Costs, steepness: int) -> Costs:
    """A curve that rises from 0, through a half at the threshold, to 1."""
    return 1 - 1 / (1 + np.minimum(share_of_threshold, 100) ** steepness)


class LateJobs(SumOverJobs):
    """The jobs that finish after their deadline. Tables show them as a share of those that have one."""

    results_key, needs_term, baselines = "late_share", "deadline_ms", ("edf", "least_slack")

    def cost(self, outcome: Outcome) -> float:
        return float(np.count_nonzero(stays_ms(outcome) > outcome.deadline_ms))

    def size(self, outcome: Outcome) -> float:
        return float(np.isfinite(outcome.deadline_ms).sum())

    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        step = _smooth_step(age_ms / np.maximum(outcome.deadline_ms[job], 1), _DEADLINE_STEEPNESS)
        return step + _SLOPE * np.log1p(age_ms / outcome.time_alone_ms[job])


class TailCompletionTime(SumOverJobs):
    """The 95th percentile of completion times. It falls when fewer jobs take longer than it does now."""

    results_key, baselines = "p95_jct_s", ("oldest_first",)

    def cost(self, outcome: Outcome) -> float:
        return float(np.percentile(stays_ms(outcome), 95)) / self.time_unit_ms

    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        share = age_ms / max(1.0, _TAIL_OF_REFERENCE * self.usual_cost * self.time_unit_ms)
        return _smooth_step(share, _TAIL_STEEPNESS) + _SLOPE * share

    def scores(self, outcomes: Sequence[Outcome]) -> Scores:
        """The p95 of all jobs together, moved for each episode by its share of the tail (Woodruff, 1952).

        With few jobs in the tail, the shares can be equal by luck. The episodes' own p95s then show more.
        """
        by_episode = [stays_ms(outcome) / self.time_unit_ms for outcome in outcomes]
        below, p95, above = np.percentile(np.concatenate(by_episode), (93, 95, 97))
        jobs = np.array(list(map(len, by_episode)), np.float64)
        by_share = (above - below) / 0.04 * np.array([np.mean(times > p95) for times in by_episode])
        moves = max(by_share, np.array(list(map(self.cost, outcomes))), key=np.std)
        return Scores(p95 + moves - np.average(moves, weights=jobs), jobs)
