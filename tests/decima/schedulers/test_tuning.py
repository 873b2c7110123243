"""Tuning goes by the figure that a table shows, and its numbers can be given again."""

import re

import numpy as np
import pytest

import decima
from decima.cli import main
from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.schedulers.tuning import Tuner
from decima.schedulers.tuning_episodes import tuning_episodes
from tests.helpers import scenario_of


def test_a_try_is_judged_by_the_p95_of_all_its_jobs():
    scenario, options = scenario_of(tpch_size="2g", num_stream_dags=0), SchemeOptions(learn_obj="p95")
    scheme = load_scheme("srpt", options)
    outcomes = list(map(scheme, tuning_episodes(scenario, "any", 40)))
    times_s = np.array([outcome.completion_ms - outcome.arrival_ms for outcome in outcomes]) / 1000
    [figure] = Tuner(scenario, options.objective, 40).figures([scheme], "any")
    assert figure == pytest.approx(np.percentile(times_s, 95))
    assert figure != pytest.approx(np.percentile(times_s, 95, axis=1).mean())


def test_tuning_prints_flags_that_beat_the_untuned_heuristic(capsys):
    setting = "--exec_cap 200 --num_init_dags 5 --num_stream_dags 0 --tpch_size 2g 10g"
    assert main(f"tune --test_schemes srpt --tuning_jobs 40 {setting}".split()) == 0
    printed = re.search(r"--srpt_numbers ((?:\S+ ){7})", capsys.readouterr().out)[1].split()
    settings = {"exec_cap": 200, "num_init_dags": 5, "num_stream_dags": 0, "tpch_size": ["2g", "10g"]}
    tuned, untuned = (
        decima.compare(["srpt"], srpt_numbers=numbers, num_exp=50, **settings).figures["srpt"].mean_jct_s
        for numbers in (list(map(float, printed)), [])
    )
    assert tuned < untuned


def test_each_heuristic_is_tuned_for_itself_and_its_numbers_replay():
    settings = {"exec_cap": 8, "exec_mems": [0.5, 1], "num_init_dags": 3, "num_stream_dags": 0, "num_exp": 2}
    settings["tpch_size"] = ["2g"]
    tuned = decima.compare(["srpt", "just_in_time"], tune_srpt=True, tuning_jobs=6, **settings)
    numbers = {
        f"{name}_numbers": list(scheme["parameters"].values())
        for name, scheme in tuned.provenance.schedulers.items()
    }
    assert numbers["srpt_numbers"] != numbers["just_in_time_numbers"]
    assert decima.compare(["srpt", "just_in_time"], **numbers, **settings).figures == tuned.figures
