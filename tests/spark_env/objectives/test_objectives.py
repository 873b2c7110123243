import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_env.heuristics.registry import HEURISTICS
from spark_env.objectives.objective import Objective, Scores, SumOverJobs, relative_cost
from spark_env.objectives.outcome import JOB_ATTRIBUTES, UNFINISHED
from spark_env.objectives.registry import OBJECTIVES
from spark_env.objectives.times import Makespan, MeanCompletionTime
from spark_env.simulator.stepping import run_heuristic
from spark_env.support.errors import InputError
from tests.helpers import outcome_of, random_jobs_and_episode

WHOLE = outcome_of([0, 1000, 6000], [4000, 2000, 7000])
CUT_SHORT = outcome_of([0, 1000, 6000], [UNFINISHED, 2000, UNFINISHED], end_ms=5500)


@pytest.mark.parametrize(
    ("objective", "outcome", "expected"),
    [
        (MeanCompletionTime(1000), WHOLE, [0, 2, 5, 6]),
        (MeanCompletionTime(1000), CUT_SHORT, [0, 2, 6, 6.5]),
        # A job of age t has cost t + t^2.
        (MeanCompletionTime(1000, age_penalty=2), WHOLE, [0, 2 + 1.5**2 + 0.5**2, 5 + 17, 6 + 18]),
        (Makespan(1000), WHOLE, [0, 1.5, 4, 5]),
        (Makespan(1000), CUT_SHORT, [0, 1.5, 5, 5.5]),
    ],
)
def test_worked_examples(objective, outcome, expected):
    assert objective.accrued_cost(outcome, np.array([0, 1500, 5000, outcome.end_ms])).tolist() == expected
    assert objective.cost(outcome) == expected[-1]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 12)), min_size=1), st.integers(1, 45))
def test_costs_equal_a_count_of_the_jobs_present_in_each_millisecond(jobs, end_ms):
    arrival_ms, stay_ms = np.array(sorted(jobs)).T
    completion_ms = arrival_ms + stay_ms
    outcome = outcome_of(arrival_ms, np.where(completion_ms <= end_ms, completion_ms, UNFINISHED), end_ms)
    present = np.array([np.sum((arrival_ms <= now) & (now < completion_ms)) for now in range(end_ms)])
    for objective, rate in ((MeanCompletionTime(), present), (Makespan(), present > 0)):
        assert objective.accrued_cost(outcome, np.arange(end_ms + 1)).tolist() == [0, *np.cumsum(rate)]


@pytest.mark.parametrize("seed", range(3))
def test_the_mean_objective_is_exactly_the_simulators_time_in_the_system(seed):
    outcome = run_heuristic(random_jobs_and_episode(seed)[1], HEURISTICS["fair"])
    assert MeanCompletionTime().cost(outcome) == outcome.job_ms


def test_costing_nothing_is_a_tie():
    assert (relative_cost(3, 4), relative_cost(0, 0)) == (0.75, 1)


def test_a_relative_cost_is_a_ratio_unless_the_reference_costs_nothing():
    assert (relative_cost(0.1, 0.5), relative_cost(0, 0)) == (0.2, 1)


def test_a_cost_above_the_references_is_worse_whatever_its_sign():
    assert relative_cost(2, 0) > 1 > relative_cost(-3, -2)


def with_attributes(outcome, *job_attributes):
    return outcome._replace(job_attributes=np.array(list(job_attributes), JOB_ATTRIBUTES))


# The jobs stay for 4, 1 and 1 seconds, and then for 2.
EPISODES = [
    with_attributes(WHOLE, (1, 3999, 2000), (4, 1000, 1000), (1, np.inf, 250)),
    with_attributes(outcome_of([0], [2000]), (10, np.inf, 2000)),
]


@pytest.mark.parametrize(
    ("name", "figure"),
    [("mean", 2), ("makespan", 4.5), ("weighted", 29 / 16), ("slowdown", 2), ("p95", 3.7), ("deadline", 0.5)],
)
def test_a_figure_is_over_all_the_episodes_jobs(name, figure):
    assert OBJECTIVES[name](1000).figure_of(EPISODES) == pytest.approx(figure)


@pytest.mark.parametrize("name", OBJECTIVES)
def test_what_training_follows_starts_at_nothing_and_never_falls(name):
    accrued = OBJECTIVES[name](1000, usual_cost=3).accrued_cost(EPISODES[0], np.arange(0, 7001, 100))
    assert accrued[0] == 0 and accrued[-1] > 0 and (np.diff(accrued) >= -1e-12).all()


def test_the_surrogate_of_a_deadline_rises_most_steeply_there():
    ages_ms = np.arange(0, 3000, 50)
    costs = OBJECTIVES["deadline"]().job_cost(EPISODES[0], 1, ages_ms)
    assert ages_ms[np.diff(costs).argmax()] == 950


def test_a_cost_of_ones_own_is_not_shared_among_the_jobs():
    class Longest(MeanCompletionTime):
        def cost(self, outcome):
            return np.max(outcome.completion_ms - outcome.arrival_ms) / self.time_unit_ms

    assert Longest(1000).figure_of(EPISODES) == 3


def test_episodes_with_equal_shares_of_the_tail_still_show_their_spread():
    episodes = [outcome_of([0] * 20, [*[1000] * 19, slowest_ms]) for slowest_ms in (5000, 9000)]
    assert np.ptp(OBJECTIVES["p95"](1000).scores(episodes).values) == pytest.approx(0.2)


class CountsSpans:
    def job_cost(self, outcome, job, age_ms):
        return len(outcome.spans) * age_ms


class ByMixin(CountsSpans, SumOverJobs):
    pass


class ByAccrued(Objective):
    def accrued_cost(self, outcome, times_ms):
        return len(outcome.spans) * times_ms


class ByScores(ByAccrued):
    def scores(self, outcomes):
        return Scores(np.array([len(outcome.spans) for outcome in outcomes]), np.ones(len(outcomes)))


@pytest.mark.parametrize(
    "read",
    [
        lambda outcome: ByMixin().job_cost(outcome, 0, np.array([5])),
        lambda outcome: ByMixin().figure_of([outcome]),
        lambda outcome: ByAccrued().accrued_cost(outcome, np.array([5])),
        lambda outcome: ByAccrued().cost(outcome),
        lambda outcome: ByScores().figure_of([outcome]),
    ],
)
@pytest.mark.parametrize("spans", [0, 3])
def test_no_objective_can_read_spans_whether_or_not_they_were_recorded(read, spans):
    with pytest.raises(InputError, match=r"cannot read outcome\.spans"):
        read(WHOLE._replace(spans=np.zeros(spans)))


def test_a_time_alone_that_was_not_measured_is_an_error():
    with pytest.raises(InputError, match="needs reads_job_attributes"):
        OBJECTIVES["slowdown"]().cost(WHOLE)
