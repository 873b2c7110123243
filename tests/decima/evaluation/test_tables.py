"""A table claims no more than its intervals show."""

import numpy as np
import pytest

from decima.evaluation.series import SIZE, Series
from decima.evaluation.statistics import figures_by_scheme
from decima.evaluation.tables import comparison_table, series_table
from spark_env.objectives.outcome import JOB_ATTRIBUTES, Outcome
from spark_env.objectives.registry import OBJECTIVES


def figures(**jct_s):
    """Each scheme's episodes have one job each."""
    outcomes = {
        name: [Outcome(np.array([0]), np.array([1000 * time_s]), 0, 0, 0, 0, None) for time_s in times]
        for name, times in jct_s.items()
    }
    return figures_by_scheme(outcomes, 1)


def table(**jct_s):
    return comparison_table(figures(**jct_s), len(jct_s["srpt"]))


def test_identical_episodes_give_a_reason_in_place_of_an_interval():
    text = table(fair=[5, 5, 5], srpt=[4, 4, 4])
    assert "±" not in text and "-1.00 (-20.0%)" in text
    assert text.endswith(
        "nothing varied: the episodes are identical, as in a replay with fixed task durations."
    )


def test_only_the_scheme_whose_difference_is_constant_lacks_an_interval():
    text = table(fair=[5, 7, 9], sjf_cp=[5, 7, 9], srpt=[4, 5, 6])
    assert "+0.000 (+0.0%)" in text and "-2.00 ± 2.48" in text
    assert text.endswith(
        "no interval for sjf_cp, because the difference from fair was the same in every episode."
    )


def test_a_tiny_interval_is_not_printed_as_zero():
    assert "± 0.0002 " in table(fair=[5] * 10, srpt=[4] * 9 + [4.001])


@pytest.mark.parametrize(
    ("srpt", "learn", "ending"),
    [
        (
            [9, 19, 29],
            [10, 20.1, 29.9],
            "A heuristic is best here: srpt's mean is 5.0% below learn's (1.00 ± 0.25 s).",
        ),
        (
            [9, 19, 29],
            [30, 20, 10],
            "(1.00 ± 49.7 s), but the difference is not established: its interval includes zero.",
        ),
        (
            [9],
            [10],
            "srpt's mean is 10.0% below learn's, but without an interval the difference is not established.",
        ),
        ([9, 9], [10, 10], "by the same time in every episode. That holds for these arrivals only."),
    ],
)
def test_a_winner_is_named_only_if_its_interval_excludes_zero(srpt, learn, ending):
    text = table(fair=[100, 300, 50][: len(srpt)], srpt=srpt, learn=learn)
    assert text.endswith(ending)
    assert ("is best" in text) == ("is best" in ending)


def test_a_lead_in_the_share_of_late_jobs_is_given_in_points():
    attributes = np.array([(1, 5, 1)] * 10, JOB_ATTRIBUTES)

    def with_late_jobs(late):
        completion_ms = np.where(np.arange(10) < late, 9, 1)
        return Outcome(np.zeros(10, int), completion_ms, 9, 0, 0, 0, None, job_attributes=attributes)

    late_jobs = {"edf": [1, 1, 1, 1], "learn": [4, 5, 5, 6]}
    outcomes = {name: list(map(with_late_jobs, counts)) for name, counts in late_jobs.items()}
    text = comparison_table(figures_by_scheme(outcomes, 1, OBJECTIVES["deadline"]()), 4, "deadline")
    assert text.endswith("edf's share of late jobs is 80.0% below learn's (40.0 ± 13.0 points).")


def test_learn_is_called_best_only_beside_the_tuned_heuristic():
    untuned = {"srpt": [20, 30, 41], "learn": [10, 20.1, 29.9]}
    *_, lead, caution = table(**untuned).splitlines()
    assert lead.startswith("learn leads these rows: learn's mean is 34.1% below srpt's")
    assert "add tuned_heuristic" in caution
    assert table(**untuned, tuned_heuristic=[11, 21, 31]).endswith(
        "learn is best here: learn's mean is 4.8% below tuned_heuristic's (1.00 ± 0.25 s)."
    )
    assert table(**untuned, tuned_heuristic=[30, 21, 10]).endswith("its interval includes zero.")
    assert table(srpt=[5, 6], learn=[5, 6]).endswith("learn ties with srpt.")


def test_the_capacity_table_names_a_scheme_that_beats_every_other():
    capacity = {
        1: figures(fair=[20, 30, 41], srpt=[9, 19, 29], learn=[10, 20.1, 29.9]),
        2: figures(fair=[20, 30, 41], srpt=[9, 19, 29], learn=[30, 20, 10]),
        3: figures(fair=[20, 30, 41], srpt=[9, 19, 29], learn=[9, 19, 29]),
        4: figures(fair=[3], srpt=[2], learn=[1]),
        5: figures(fair=[3, 3], srpt=[2, 2], learn=[1, 1]),
    }
    _, _, *rows, why_not, exact, caution = series_table(Series(SIZE, capacity)).splitlines()
    winners = [row.rpartition(")")[2].strip() for row in rows]
    assert winners == ["srpt", "not established", "2 tie", "not established", "learn"]
    assert "excludes zero" in why_not and "these arrivals only" in exact
    assert "add tuned_heuristic" in caution
