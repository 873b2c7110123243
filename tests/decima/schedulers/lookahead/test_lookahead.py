"""`lookahead` and `play_out`, as users meet them."""

import json

import numpy as np
import pytest

import decima
from decima.schedulers.schemes import load_scheme
from decima.schedulers.settings import SchemeOptions
from decima.spark.plugin.live_schedulers import live_scheduler
from examples.look_ahead import TryEachJob
from spark_env.simulator.episode import start
from spark_env.simulator.stepping import NO_ANSWER, step
from tests.helpers import ROOT, random_jobs_and_episode, scenario_of

BATCH = {"exec_cap": 20, "num_init_dags": 6, "num_stream_dags": 0}
STREAM = {"exec_cap": 20, "num_init_dags": 1, "num_stream_dags": 15, "load": 0.8}
THREE_KINDS = STREAM | {
    "workload": ROOT / "examples" / "three_kinds.json",
    "job_weights": [1, 16],
    "deadline_factors": [2, 4],
}
LOOKAHEAD = load_scheme("lookahead", SchemeOptions())


def test_it_improves_on_its_policy_and_is_that_policy_without_a_budget():
    figures = decima.compare(["learn", "lookahead"], num_exp=12, **THREE_KINDS).figures
    assert figures["lookahead"].mean_jct_s < 0.99 * figures["learn"].mean_jct_s
    without = decima.simulate("lookahead", parameters=["lookahead.budget=0"], **BATCH)
    assert without.completion_ms.tolist() == decima.simulate("learn", **BATCH).completion_ms.tolist()


@pytest.mark.parametrize("seed", [0, 1, 8])
def test_it_never_leaves_a_job_to_wait_for_the_next_arrival(seed):
    sparse = {"exec_cap": 10, "num_init_dags": 1, "num_stream_dags": 5, "stream_interval": 5e6, "seed": seed}
    ours, policys = (decima.simulate(name, **sparse) for name in ("lookahead", "learn"))
    assert (ours.completion_ms - ours.arrival_ms < 1.5 * (policys.completion_ms - policys.arrival_ms)).all()


def answers_until(episode, time_ms):
    sim, answers = start(episode), [NO_ANSWER]
    decide = LOOKAHEAD.decider(sim, episode)
    while step(sim, answers[-1]) and sim.visible.state["now_ms"] < time_ms:
        answers.append(decide())
        yield answers[-1], decide.trials


@pytest.mark.parametrize("cluster", [{}, {"rules": "spark"}, {"duration_noise": 0.5}], ids=str)
def test_later_arrivals_change_no_earlier_answer(cluster):
    episode = scenario_of(**STREAM, **cluster).episode(0, seed=0)
    change_ms, other = episode.arrivals.time_ms[8], episode.first_jobs(11)
    other = other._replace(arrivals=type(other.arrivals)(*(column.copy() for column in other.arrivals[:2])))
    other.arrivals.time_ms[8:] += 5000
    other.arrivals.job_in_workload[8:] = 0
    answers = list(answers_until(episode, change_ms))
    assert any(trials for _, trials in answers)
    assert answers == list(answers_until(other, change_ms))


@pytest.mark.parametrize("seed", range(20))
def test_it_finishes_any_jobs_with_legal_answers(seed):
    _, episode = random_jobs_and_episode(seed, with_classes=seed % 2)
    outcome = LOOKAHEAD(episode)
    assert (outcome.completion_ms >= outcome.arrival_ms).all()


class LongJobsFirst(decima.SumOverJobs):
    def job_cost(self, outcome, job, age_ms):
        return age_ms * outcome.time_alone_ms[job] ** 3


@pytest.mark.parametrize(
    ("objective", "first"),
    [("mean", 0), ("slowdown", 0), ("weighted", 1), ("deadline", 2), (f"{__name__}:LongJobsFirst", 2)],
)
def test_the_objective_decides_which_job_goes_first(objective, first):
    attributes = [{}, {"weight": 16}, {"deadline_ms": 3500}]
    jobs = [
        decima.Job(f"job {number}", [decima.Stage(1, 1000 * (number + 1))], arrival_ms=0, **stated)
        for number, stated in enumerate(attributes)
    ]
    cluster = {"exec_cap": 1, "moving_delay": 0, "warmup_delay": 0}
    schedule = decima.simulate("lookahead", decima.Workload(jobs), learn_obj=objective, **cluster)
    assert schedule.completion_ms.argmin() == first


def test_it_shortens_a_makespan():
    figures = decima.compare(["learn", "lookahead"], learn_obj="makespan", num_exp=4, **BATCH).figures
    assert figures["lookahead"].cost < 0.97 * figures["learn"].cost


def test_a_trace_shows_what_was_tried_and_the_same_schedule(tmp_path):
    trace = decima.trace("lookahead", **BATCH)
    log, _ = trace.save(tmp_path)
    searched = [entry for entry in map(json.loads, log.read_text().splitlines()) if "tried" in entry]
    assert searched and "expected cost" in repr(trace) and trace.to_frame()["expected_cost"].notna().any()
    for entry in searched:
        own, chosen = entry["tried"][0], (entry["chosen"], entry["executors"], entry["exec_class"])
        [winner] = (tried for tried in entry["tried"] if tuple(tried.values())[:3] == chosen)
        assert winner is own or winner["expected_cost"] < own["expected_cost"]


def test_the_verdict_sets_it_against_the_heuristics():
    table = repr(decima.compare(["fair", "learn", "lookahead"], num_exp=4, **BATCH))
    assert "lookahead leads these rows: lookahead's mean is" in table and "below fair's" in table


def test_the_plug_in_refuses_it():
    with pytest.raises(decima.InputError, match="only in the simulator"):
        live_scheduler(LOOKAHEAD)


def test_the_example_beats_the_scheduler_that_it_plays_out():
    figures = decima.compare({"srpt": "srpt", "mine": TryEachJob}, num_exp=4, **BATCH).figures
    assert figures["mine"].mean_jct_s < figures["srpt"].mean_jct_s


def first_call(call, jobs):
    """What `call(snapshot)` gives at the first decision, on one executor."""
    results = []

    class Probe:
        def schedule(self, snapshot):
            results.append(None if results else call(snapshot))
            return snapshot.candidates[0], 1

    workload = decima.Workload(
        [decima.Job(f"job {task_ms}", [decima.Stage(1, task_ms)], arrival_ms=0) for task_ms in jobs]
    )
    decima.simulate(Probe, workload, exec_cap=1, moving_delay=0, warmup_delay=0)
    return results[0]


@pytest.mark.parametrize("scheduler", ["srpt", "learn"])
def test_play_out_gives_each_choice_its_cost_in_seconds(scheduler):
    def both_orders(snapshot):
        return decima.play_out(snapshot, [(stage, 1) for stage in snapshot.candidates], scheduler, futures=3)

    assert np.array_equal(first_call(both_orders, [1000, 2000]), [[1 + 3] * 3, [2 + 3] * 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda snapshot: decima.play_out(snapshot, (snapshot.candidates[0], 1)), "a list of one or more"),
        (lambda snapshot: decima.play_out(snapshot, [(snapshot.candidates[0], 2)]), "cannot give 2"),
        (lambda snapshot: decima.play_out(snapshot._replace(now_ms=5), [None]), "not an earlier one"),
        (lambda snapshot: decima.play_out(snapshot, [None], "lookahead"), "name of a heuristic"),
        (lambda snapshot: decima.play_out(snapshot, [None], "tuned_heuristic"), "no jobs to be tuned for"),
        (lambda snapshot: decima.play_out(snapshot._replace(stalled=True), [None]), "cannot decline"),
        (lambda snapshot: decima.play_out(snapshot, [None], futures=0), "futures must be"),
    ],
)
def test_play_out_names_what_is_wrong(call, message):
    with pytest.raises(decima.InputError, match=message):
        first_call(call, [1000])


def test_play_out_needs_a_simulation_that_is_waiting():
    with pytest.raises(decima.InputError, match="only within"):
        decima.play_out(first_call(lambda snapshot: snapshot, [1000]), [None])
