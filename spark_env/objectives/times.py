"""Objectives that add up times."""

from collections.abc import Sequence

import numpy as np

from spark_env.objectives.objective import Costs, Integers, Objective, Scores, SumOverJobs, departures_ms
from spark_env.objectives.outcome import Outcome


class MeanCompletionTime(SumOverJobs):
    """The jobs' total time in the system. A job of age a has cost a + age_penalty * a^2 / 2."""

    results_key, reads_job_attributes, baselines = "mean_jct_s", False, ()

    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        age = age_ms / self.time_unit_ms
        return age + self.age_penalty / 2 * age**2 if self.age_penalty else age


class WeightedCompletionTime(MeanCompletionTime):
    """The jobs' total time in the system, with each job's part multiplied by its weight."""

    results_key, needs_term, reads_job_attributes = "weighted_jct_s", "weight", True
    baselines = ("weighted_srpt",)  # type: ignore[assignment]

    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        return outcome.weight[job] * super().job_cost(outcome, job, age_ms)

    def size(self, outcome: Outcome) -> float:
        return float(outcome.weight.sum())


class Slowdown(SumOverJobs):
    """Each job's time in the system, over the time that it would take alone on the cluster."""

    results_key, baselines = "mean_slowdown", ("sptp",)

    def job_cost(self, outcome: Outcome, job: int | Integers, age_ms: Integers) -> Costs:
        return age_ms / outcome.time_alone_ms[job]


class Makespan(Objective):
    """The time for which any job is in the system. For one batch of jobs, that is until the last ends."""

    results_key, needs_whole_episodes, reads_job_attributes, baselines = "makespan_s", True, False, ()

    def accrued_cost(self, outcome: Outcome, times_ms: Integers) -> Costs:
        # Jobs are in arrival order, so each adds only the stretch by which it outlasts all before it.
        ends_ms = np.maximum.accumulate(departures_ms(outcome))
        starts_ms = np.maximum(outcome.arrival_ms, np.append(0, ends_ms[:-1]))
        latest = np.searchsorted(starts_ms, times_ms, side="right") - 1
        still_to_come_ms = np.maximum(ends_ms[latest] - times_ms, 0)
        busy_ms = np.cumsum(ends_ms - starts_ms)[latest] - still_to_come_ms
        return np.where(latest >= 0, busy_ms, 0) / self.time_unit_ms

    def scores(self, outcomes: Sequence[Outcome]) -> Scores:
        """Each episode's time from its first arrival to its last completion, with any idle time between."""
        times_ms = np.array([departures_ms(outcome).max() - outcome.arrival_ms[0] for outcome in outcomes])
        return Scores(times_ms / self.time_unit_ms, np.ones(len(outcomes)))
