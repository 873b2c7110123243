import pytest

from decima.evaluation.closing import ClosingComparison, advice
from decima.schedulers.tuning import Tuner
from decima.training.settings import Recipe
from tests.helpers import scenario_of

FLAGS = {"srpt, tuned": ["--srpt_numbers", "1"]}


@pytest.mark.parametrize(
    ("learn", "expected"),
    [
        (
            [9, 18, 9, 18, 9, 18],
            "Use learn: its cost is 10.0% below that of the next best, which is srpt, tuned.",
        ),
        ([11, 22, 11, 22, 11, 22], "Use srpt, tuned (--srpt_numbers 1): learn's cost is 10.0% higher."),
        ([5, 24, 5, 24, 5, 24], "Use srpt, tuned (--srpt_numbers 1): learn has no established lead over it."),
    ],
)
def test_a_policy_is_advised_only_if_it_clearly_beats_the_best_of_the_others(learn, expected):
    assert advice({"fair": [30] * 6, "srpt, tuned": [10, 20] * 3, "learn": learn}, FLAGS) == expected


def test_fine_tuning_that_gains_nothing_advises_its_start():
    costs = {"fair": [30, 30], "start": [10, 20], "learn": [10, 20]}
    assert advice(costs, {}).startswith("Use the checkpoint that this run started from: learn has no")


def test_one_episode_establishes_nothing():
    assert advice({"fair": [30], "learn": [10]}, {}) == "Use fair: learn has no established lead over it."


def test_a_long_stream_still_gets_enough_episodes_to_establish_a_lead():
    closing = ClosingComparison(scenario_of(tpch_size="2g", num_stream_dags=3000), Recipe())
    assert len(closing.arrivals) == 6


def test_a_heuristic_whose_defaults_beat_its_guesses_can_be_the_strongest(monkeypatch):
    def costs(_tuner, heuristic, tries, *_):
        return [0 if heuristic.for_classes and each == heuristic.parameters else 1 for each in tries]

    monkeypatch.setattr(Tuner, "_costs", costs)
    monkeypatch.setattr(Tuner, "tuned", lambda _tuner, heuristic, _name: heuristic.parameters)
    assert Tuner(scenario_of(tpch_size="2g"), 1).strongest()[0] == "just_in_time"
