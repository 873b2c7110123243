from unittest import mock

import numpy as np
import pytest
from scipy import stats

from decima.evaluation import statistics
from decima.evaluation.intervals import paired_difference
from decima.evaluation.statistics import (
    Figures,
    Share,
    backlog_grows,
    figures_by_scheme,
    jct_s,
    paired_share,
    present_on_arrival,
    share_of,
)
from spark_env.objectives.outcome import Outcome


def outcome(arrival_s, completion_s, busy_s=0):
    return Outcome(
        np.multiply(arrival_s, 1000), np.multiply(completion_s, 1000), 0, 0, busy_s * 1000, 0, None
    )


def test_figures_of_a_small_comparison():
    outcomes = {
        "other": [outcome([1, 2], [3, 6], 5), outcome([0, 0], [1, 5], 10)],
        "dynamic_partition": [outcome([1, 2], [5, 6]), outcome([0, 0], [6, 6])],
    }
    row = figures_by_scheme(outcomes, 2)["other"]
    assert row[:6] == pytest.approx((3, 3, 4.97, 5, 0.75, -2))
    assert row.difference_interval_s == pytest.approx(12.706, abs=1e-3)


def test_the_interval_is_students_when_episodes_are_equal_in_size():
    differences = np.random.default_rng(0).normal(size=9)
    mean, half = paired_difference(differences, [20] * 9)
    assert (mean - half, mean + half) == pytest.approx(
        tuple(stats.ttest_1samp(differences, 0).confidence_interval())
    )
    assert paired_difference([3.0], [20]) == (3.0, None)
    assert paired_difference([1.0, 5.0], [3, 1])[0] == 2.0


def test_a_growing_backlog_is_told_from_a_steady_one():
    arrivals = np.arange(200)
    assert backlog_grows([outcome(arrivals, 1.2 * arrivals + 1)])
    assert not backlog_grows([outcome(arrivals, arrivals + 8)])
    assert not backlog_grows([outcome(0 * arrivals, arrivals + 1)])


def test_a_share_has_an_interval_only_for_what_it_leaves_unexplained():
    baseline = [np.array([10.0, 30.0]), np.array([100.0, 60.0]), np.array([])]
    assert share_of([times / 2 for times in baseline], baseline) == (0.5, 0)
    # The episodes' means are off by +1 and -1, so the standard error is 1, and t is 12.706.
    assert share_of([baseline[0] / 2 + 1, baseline[1] / 2 - 1, baseline[2]], baseline) == pytest.approx(
        (0.5, 12.706 / 50), abs=1e-4
    )


def batches(*jct_s):
    """Episodes of one job each."""
    return [outcome([0], [time_s]) for time_s in jct_s]


def test_figures_pool_the_jobs_of_unequal_episodes():
    tested = [outcome([2], [12], 4), outcome([1, 1, 3], [3, 2, 6], 2)]
    tested = [
        episode._replace(held_memory_ms=held, used_memory_ms=1)
        for episode, held in zip(tested, (3, 5), strict=True)
    ]
    figures = figures_by_scheme(
        {"first": [outcome([2], [4]), outcome([1, 1, 3], [4, 4, 6])], "tested": tested}, 4
    )
    assert figures["tested"][:6] == pytest.approx((4, 2.5, 9.79, 7.5, 0.1, 1.25))
    # The differences 8 and -1 weigh 1/4 and 3/4, so each is 1.6875 off the mean once weighted.
    assert figures["tested"].difference_interval_s == pytest.approx(12.7062 * 2 * 1.6875, abs=1e-3)
    assert (figures["tested"].memory_fragmentation, figures["tested"].keeps_up) == (0.75, True)
    assert figures["first"][5:9] == (0, 0, True, None)


def test_jobs_that_take_no_time_and_ask_for_no_memory():
    figures = figures_by_scheme({"tested": [outcome([3], [3])._replace(held_memory_ms=5)] * 2}, 1)["tested"]
    assert figures[:11] == Figures(0, 0, 0, 0, 0, 0, None, True)[:11]


def test_identical_episodes_give_no_interval():
    figures = figures_by_scheme({"slow": batches(5, 5, 5), "fast": batches(3, 3, 3)}, 1)
    assert [row.difference_interval_s for row in figures.values()] == [None, None]
    assert [(row.behind_best, row.behind_best_interval_s) for row in figures.values()] == [
        (True, None),
        (False, None),
    ]


def test_rounding_is_not_variation_but_a_millisecond_is():
    base_s = np.array([0.1, 70_000.3, 1_234.7])
    later = batches(*(base_s + 0.001))
    assert len({float(jct_s(episode)[0] - base) for episode, base in zip(later, base_s, strict=True)}) > 1
    assert (
        figures_by_scheme({"base": batches(*base_s), "later": later}, 1)["later"].difference_interval_s
        is None
    )
    uneven = figures_by_scheme(
        {"base": batches(*base_s), "later": batches(*(base_s + np.array([0, 0.001, 0])))}, 1
    )
    assert uneven["later"].difference_interval_s == pytest.approx(4.3027 * 0.001 / 3, rel=1e-4)
    assert paired_difference([1, 1 + 2e-15], [1, 1])[1] is None
    assert paired_difference([-0.3, -0.1 - 0.2], [1, 1])[1] is None
    assert paired_difference([1e-15, 3e-15], [1, 1])[1] == pytest.approx(12.706e-15, rel=1e-4, abs=0)


def test_rounding_gives_a_share_no_interval():
    baseline = [np.array([time_s]) for time_s in (0.1, 70_000.3, 1_234.7, 98_765.4)]
    tested = [times / 7 for times in baseline]
    share = share_of(tested, baseline)
    assert any(times != share.value * other for times, other in zip(tested, baseline, strict=True))
    assert share.interval == 0


def test_the_baselines_own_interval_is_zero_if_its_episodes_differ():
    assert (
        figures_by_scheme({"base": batches(5, 7), "best": batches(1, 1)}, 1)["base"].difference_interval_s
        == 0
    )


def test_means_that_differ_by_rounding_put_nobody_behind():
    jct = [10_000.1, 10_000.2, 10_000.3]
    forwards, backwards = ([outcome([0] * 3, times)] * 2 for times in (jct, jct[::-1]))
    assert jct_s(forwards[0]).mean() != jct_s(backwards[0]).mean()
    figures = figures_by_scheme({"forwards": forwards, "backwards": backwards}, 1)
    assert not any(row.behind_best for row in figures.values())


def test_a_scheme_is_behind_by_its_interval_against_the_best_and_not_the_baseline():
    outcomes = {
        "baseline": batches(100, 20, 60),
        "best": batches(10, 50, 30),
        "steadily": batches(11, 51.1, 30.9),
        "by luck": batches(90.1, 10, 49.9),
    }
    figures = figures_by_scheme(outcomes, 1)
    assert [name for name, row in figures.items() if row.behind_best] == ["steadily"]
    assert figures["steadily"].behind_best_interval_s == pytest.approx(4.3027 * 0.1 / 3**0.5, rel=1e-4)


def test_one_episode_puts_nobody_behind_and_two_can():
    assert not figures_by_scheme({"slow": batches(9), "fast": batches(1)}, 1)["slow"].behind_best
    assert figures_by_scheme({"slow": batches(9, 9.1), "fast": batches(1, 1)}, 1)["slow"].behind_best
    assert figures_by_scheme({"slow": batches(900.001, 900.001), "fast": batches(900, 900)}, 1)[
        "slow"
    ].behind_best


def test_a_share_is_of_the_sums_and_prints_the_interval_that_it_has():
    tested, baseline = (
        [outcome([0], [1]), outcome([0] * 3, [3] * 3)],
        [outcome([0], [8]), outcome([0] * 3, [4] * 3)],
    )
    # A half leaves -3 and +1 unexplained, which weigh 1/4 and 3/4; the baseline's mean is 5.
    assert paired_share(tested, baseline) == pytest.approx((0.5, 12.7062 * 1.5 / 5), abs=1e-4)
    assert str(paired_share(tested[:1], baseline[:1])) == "0.125"
    assert [str(Share(0.98761, interval)) for interval in (0.0123, 0.0002)] == [
        "0.988 ± 0.012",
        "0.9876 ± 0.0002",
    ]


def test_a_job_finds_those_that_came_before_and_have_not_left():
    assert present_on_arrival(outcome([0, 1, 2, 5, 20], [10, 3, 4, 6, 21])).tolist() == [0, 1, 2, 1, 0]


@pytest.mark.parametrize(
    ("crowds", "grows"),
    [
        ((2, 4, 7), False),
        ((2, 4, 8), True),
        ((20, 25, 30), False),
        ((20, 25, 31), True),
        ((2, 2, 12), False),
        ((2, 12, 12), False),
        ((2, 20, 12), False),
        ((8, 2, 20), False),
    ],
)
def test_a_backlog_grows_if_each_third_is_fuller_and_the_last_much_fuller(crowds, grows):
    with mock.patch.object(statistics, "present_on_arrival", lambda _: np.repeat([99, *crowds], 20)):
        stream = outcome(np.maximum(0, np.arange(-19, 61)), np.arange(80) + 100)
        assert backlog_grows([stream, stream]) == grows


def test_a_trend_needs_fifty_streamed_jobs():
    for streamed, keeps_up in ((49, True), (50, False)):
        stream = outcome(np.arange(streamed + 1), np.arange(streamed + 1) + 1000)
        assert figures_by_scheme({"tested": [stream]}, 1)["tested"].keeps_up == keeps_up
