"""The strongest heuristic, which default tables are judged against."""

import numpy as np
import pytest

import decima
from decima.evaluation.headings import scheme_notes
from decima.schedulers import strongest
from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import TUNED_HEURISTIC, SchemeOptions
from decima.schedulers.strongest import strongest_heuristic
from decima.schedulers.tuning_episodes import tuning_episodes
from spark_env.jit.heartbeat import listening
from spark_env.objectives.times import MeanCompletionTime
from tests.helpers import chain, scenario_of

Job, Stage = decima.Job, decima.Stage
TINY_BESIDE_LARGE = decima.Workload(
    [
        Job("two stages", [Stage(5, 1), Stage(3, 1, parents=[0])]),
        Job("one stage", [Stage(5, 1)]),
        Job("large", [Stage(30, 2000), Stage(20, 1000, parents=[0])]),
    ]
)
BUSY = {"exec_cap": 10, "load": 0.6, "num_init_dags": 1, "num_stream_dags": 29}


def best_untuned(figures):
    return min(row.cost for name, row in figures.items() if name not in (TUNED_HEURISTIC, "learn"))


@pytest.mark.usefixtures("whole_contest")
def test_the_default_table_judges_learn_against_it():
    evaluation = decima.compare(workload=TINY_BESIDE_LARGE, tuning_jobs=200, **BUSY)
    assert list(evaluation.figures)[-2:] == [TUNED_HEURISTIC, "learn"]
    assert evaluation.figures[TUNED_HEURISTIC].cost < 0.99 * best_untuned(evaluation.figures)
    assert TUNED_HEURISTIC in str(evaluation).splitlines()[-1]


@pytest.mark.usefixtures("whole_contest")
def test_it_follows_the_objective():
    scenario = scenario_of(workload="tpch-local", job_weights=[1, 100], num_init_dags=10, num_stream_dags=0)
    objective = SchemeOptions(learn_obj="weighted").objective
    assert strongest_heuristic(scenario, objective, tuning_jobs=100).name == "weighted_srpt"


def test_it_is_just_in_time_where_the_longest_path_is_not_the_one_with_most_work():
    job = Job("a", [Stage(2, 1000), Stage(30, 100, parents=[0]), Stage(2, 1000), Stage(1, 2900, parents=[2])])
    alone = {"num_init_dags": 1, "num_stream_dags": 0, "exec_cap": 2, "moving_delay": 0, "warmup_delay": 0}
    scenario = scenario_of(workload=decima.Workload([job]), **alone)
    figures = decima.compare([TUNED_HEURISTIC, "just_in_time", "srpt"], scenario.workload, **alone).figures
    assert figures[TUNED_HEURISTIC].cost <= figures["just_in_time"].cost < figures["srpt"].cost


def test_its_note_names_the_winner_under_any_label():
    winner = load_scheme("weighted_fair", SchemeOptions()).with_parameters([0.5])
    assert scheme_notes({"best": winner}) == "best: weighted_fair --fair_alpha 0.5\n"


def test_large_jobs_are_tried_in_short_episodes(monkeypatch):
    monkeypatch.setattr(strongest, "_SECONDS_FOR_A_TRY", 0.002)
    scenario = scenario_of(workload=decima.Workload([Job("deep", chain(*[2] * 200))]), num_stream_dags=5000)
    finished = []
    with listening(finished.append):
        strongest_heuristic(scenario, MeanCompletionTime())
    assert 0 < sum(finished) < scenario.traffic.jobs / 2


def test_it_cannot_run_where_there_are_no_jobs_to_tune_it_for():
    with pytest.raises(decima.InputError, match="no jobs to be tuned for"):
        load_scheme(TUNED_HEURISTIC, SchemeOptions()).under("spark")


def test_tuning_resembles_replayed_arrivals_but_never_runs_them():
    bursts = [Job(f"job {n}", chain(1 + n), arrival_ms=100_000 * (n // 10) + n % 10) for n in range(40)]
    scenario = scenario_of(workload=decima.Workload(bursts))
    [reported] = scenario.episodes(scenario.arrivals(1))
    episodes = tuning_episodes(scenario, "any", 400)
    assert len(episodes) == 10
    for episode in episodes:
        assert episode.key != reported.key
        assert not np.array_equal(episode.arrivals.job_in_workload, reported.arrivals.job_in_workload)
    gaps_ms = np.concatenate([np.diff(episode.arrivals.time_ms) for episode in episodes])
    assert set(gaps_ms) == {1, 99_991}
