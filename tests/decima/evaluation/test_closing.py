import pytest

from decima.evaluation.closing import ClosingComparison, advice
from decima.evaluation.statistics import figures_by_scheme
from decima.training.settings import Recipe
from tests.helpers import outcome_of, scenario_of


def advised(**jct_s):
    """Each scheme's episodes have one job each."""
    outcomes = {name: [outcome_of([0], [1000 * time]) for time in times] for name, times in jct_s.items()}
    return advice(figures_by_scheme(outcomes, 1), {"tuned": "srpt --srpt_numbers 1"})


@pytest.mark.parametrize(
    ("learn", "expected"),
    [
        (
            [9, 18] * 3,
            "Use learn: its cost is 10.0% below that of the next best, which is srpt --srpt_numbers 1.",
        ),
        ([11, 22] * 3, "Use srpt --srpt_numbers 1: learn's cost is 10.0% higher."),
        ([5, 24] * 3, "Use srpt --srpt_numbers 1: learn has no established lead over it."),
        ([10, 20] * 3, "Use srpt --srpt_numbers 1: learn has no established lead over it."),
    ],
)
def test_a_policy_is_advised_only_if_it_clearly_beats_the_best_of_the_others(learn, expected):
    assert advised(fair=[30] * 6, tuned=[10, 20] * 3, learn=learn) == expected


def test_one_episode_establishes_nothing():
    assert advised(fair=[30], learn=[10]) == "Use fair: learn has no established lead over it."


def test_a_long_stream_still_gets_enough_episodes_to_establish_a_lead():
    closing = ClosingComparison(scenario_of(tpch_size="2g", num_stream_dags=3000), Recipe())
    assert len(closing.arrivals) == 6
