"""Parameters by name and by shorthand, and the caps that heuristics have when they are given none."""

import shlex

import gymnasium
import pytest

import decima
from decima.cli.flags import parse_flags
from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.schedulers.shorthands import parameter_flags
from spark_env.heuristics.registry import HEURISTICS
from tests.helpers import chain, scenario_of

ONE_JOB = decima.Workload([decima.Job("a", chain(2), arrival_ms=0)])
CAPPED = [name for name, heuristic in HEURISTICS.items() if "log_cap" in heuristic.ranges]
CONTESTED = {"workload": "tpch-local", "rules": "spark", "num_init_dags": 6, "num_stream_dags": 0}


def parameters(name, **settings):
    evaluation = decima.compare([name], ONE_JOB, num_exp=1, **settings)
    return tuple(evaluation.provenance.schedulers[name]["parameters"].values())


def test_a_named_parameter_changes_one_number_of_the_defaults_or_of_a_shorthand():
    assert parameters("srpt", parameters=["srpt.home_cap_bonus=2"]) == (3.73, 2, 0.52, -0.62, 0.3, 7, 1)
    assert parameters("srpt", parameters=["srpt.log_cap=2"], srpt_numbers=[1] * 7) == (2, 1, 1, 1, 1, 1, 1)
    assert parameters("weighted_fair", fair_alpha=-6) == (-6,)


def test_a_shorthand_may_reach_beyond_where_tuning_looks():
    numbers = (50, -50, 4, -4, 6, 40, 2)
    assert (
        parameters("srpt", srpt_numbers=numbers)
        == parameters("just_in_time", srpt_numbers=numbers)
        == numbers
    )
    assert parameters("graphene", graphene_numbers=[-8, 2, 8]) == (-8, 2, 8)


def test_just_in_time_takes_srpts_numbers_unless_it_has_some():
    assert parameters("just_in_time", srpt_numbers=[1] * 7) == (1,) * 7
    assert parameters("just_in_time", srpt_numbers=[1] * 7, just_in_time_numbers=[0] * 7) == (0,) * 7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parameters": ["srpt.cap=1"]}, "unknown parameter 'srpt.cap'.*srpt.log_cap"),
        ({"parameters": ["fair.alpha=1"]}, "unknown parameter"),
        ({"parameters": ["srpt.log_cap=99"]}, "from -20 to 20, not '99'"),
        ({"parameters": ["srpt.log_cap"]}, "must be a number"),
        ({"srpt_numbers": [51] * 7}, "srpt_numbers must be .*50"),
        ({"srpt_numbers": [1, 2]}, "srpt_numbers takes exactly 7 numbers"),
    ],
)
def test_a_bad_parameter_is_named(settings, message):
    with pytest.raises(decima.InputError, match=message):
        decima.compare(["srpt"], ONE_JOB, **settings)


@pytest.mark.parametrize("name", ["srpt", "oldest_first"])
def test_printed_flags_give_the_same_parameters(name):
    scheme = load_scheme(name, SchemeOptions()).with_parameters([3.73, 1, 0.52, -1, 0.3, 7, 0])
    flags = parse_flags("evaluate", shlex.split(" ".join(parameter_flags([scheme]))), "evaluate")
    assert parameters(name, rules="spark", **flags) == scheme.parameters


@pytest.mark.parametrize("name", CAPPED)
def test_under_sparks_rules_there_are_caps_only_if_they_are_given(name):
    def log_cap(rules, *given):
        return load_scheme(name, SchemeOptions(parameters=given)).under(rules).parameters.log_cap

    assert log_cap("decima") == log_cap("spark", f"{name}.log_cap=3.73") == 3.73
    assert log_cap("spark") == log_cap("spark", f"{name}.home_preference=1") == 20


def test_every_way_to_run_a_heuristic_drops_its_caps():
    def completions(*given):
        return decima.simulate("srpt", parameters=given, **CONTESTED).completion_ms.tolist()

    uncapped = completions("srpt.log_cap=20")
    assert completions() == uncapped != completions("srpt.log_cap=3.73")
    assert parameters("srpt", rules="spark")[0] == 20

    scenario = scenario_of(**CONTESTED)
    [episode] = scenario.episodes(scenario.arrivals(1))
    assert load_scheme("srpt", SchemeOptions())(episode).completion_ms.tolist() == uncapped

    env = gymnasium.make("SparkScheduling-v0", **CONTESTED)
    act = decima.env_agent("srpt", env)
    env.reset(seed=scenario.traffic.seed)
    while not env.step(act())[2]:
        pass
    assert env.unwrapped.completion_ms.tolist() == uncapped
